import shutil

from engines.dest.model import Model
from engines.model_folder import CARD
from research.synthetic.filming import film, write_folder
from tests.support.pipeline import analyzed, edge, work, write_take


def test_a_source_that_lacks_a_joint_of_its_model_is_bad_input(tmp_path):
    model = shutil.copytree(Model.open("warehouse").folder, tmp_path / "model")
    (model / CARD).write_text((model / CARD).read_text().replace("left_wrist", "tool"))
    take = write_take(tmp_path / "take.csv", *work(0, 3))
    camera = write_folder(tmp_path / "film", [film(colour=False)])
    for path in (take, camera):
        done = edge("replay", path, "--model", model, status=2)
        assert f"source {path.stem} lacks tool" in done.stderr
        assert not done.stdout

    header, *rows = take.read_text().splitlines()
    take.write_text(f"{header},tool_x,tool_y,tool_z\n" + "".join(f"{r},0,0,1\n" for r in rows))
    assert analyzed(take, model=model)
