"""8/console has a simulated worker's joints, with a fingerprint, an edit and a sample's answers.

Of a model that was taught from them, only the summary is kept here.
"""

import json
import shutil
from pathlib import Path

from edge.console.files import file_stamp
from edge.console.review.take import Take
from engines.dest.model import Model
from tests.support.console import serving, write_config

STORED = Path(__file__).with_name("8") / "console"


def restore(folder):
    """Copies the folder as if it had always been there, and returns its take's id."""
    shutil.copytree(STORED, folder)
    (cached,), path = (folder / "cache").iterdir(), folder / "uploads/take.csv"
    info = json.loads((cached / "about.json").read_text())
    take = Take.from_info(info | {"path": path}, folder / "cache")
    moved = {cached.name: take.id, info["path"]: str(path), info["stamp"]: file_stamp(path)}
    for file in (*folder.glob("*.json"), *cached.rename(take.folder).glob("*.json")):
        for old, new in moved.items():
            file.write_text(file.read_text().replace(old, new))
    return take.id


def test_its_answers_and_edits_are_kept_and_its_model_knows_the_take_by_content(tmp_path):
    config, key = write_config(tmp_path), restore(tmp_path / "site.console")
    with serving(config) as console:
        take = console.prepare(key)
        sample = console.get("/api/queue")["sample"]
        assert [sample[name] for name in ("right", "count", "skipped")] == [9, 12, 1]
        assert (len(sample["waiting"]), sample["covered"]) == (7, ["take.csv"])

        made = {"id": "8a", "person": "1", "old": [[1.0, 3.8, "wave", True]], "new": []}
        console.call("PATCH", f"/api/takes/{key}/labels", made)  # which is not made again
        assert console.lanes(take)["1"][1] == [1.0, 3.8, "wave", True]

        model = console.folder / "models/site-1"
        shutil.copytree(Model.open("warehouse").folder, model, dirs_exist_ok=True)
        config.write_text(f"model: {model}\n{config.read_text()}")
        teach = console.get("/api/teach")
        assert (teach["learned"], teach["takes"][0]["worker"]) == ([key], "A")
        assert console.get("/api/queue")["sample"]["left_out"] == 12
