from pathlib import Path

from edge.config import load_config
from tests.support.pipeline import edge

DEPLOY = Path(__file__).parents[4] / "deploy"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_it_writes_all_that_is_ready_and_overwrites_nothing(tmp_path):
    edge("init", cwd=tmp_path)
    folder = tmp_path / "deploy"
    assert contents(folder) == contents(DEPLOY)
    assert load_config(folder / "warehouse.yaml").sources[0].kind == "simulated"

    (folder / "warehouse.yaml").write_text("mine")
    (folder / "zmq.yaml").unlink()
    again = edge("init", cwd=tmp_path)
    assert (folder / "warehouse.yaml").read_text() == "mine"
    assert again.stdout == "deploy/zmq.yaml\n" and "kept deploy/warehouse.yaml" in again.stderr


def test_a_file_in_the_way_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    assert "name another folder" in edge("init", tmp_path / "file", status=2).stderr
