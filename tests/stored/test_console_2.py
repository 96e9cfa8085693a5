"""2/console is a console's folder, in which 2/work/shift.mcap was labelled and then deleted.

Its cache has the recording's joints alone. Of a taught model, only the summary is kept here.
"""

import json
import shutil
from pathlib import Path

from tests.support.console import restore_take, serving, write_config

STORED = Path(__file__).with_name("2")
(CACHED,) = (STORED / "console/cache").iterdir()


def test_its_labels_sample_and_model_open_and_its_joints_give_the_same_guesses(tmp_path):
    config, folder = write_config(tmp_path), tmp_path / "site.console"
    take = restore_take(STORED / "console", folder)
    shutil.copytree(STORED / "model", folder / "models/site-1", dirs_exist_ok=True)
    (guesses,) = CACHED.glob("guesses-*")
    (take.folder / guesses.name).unlink()
    with serving(config) as console:
        opened = console.prepare(take.id)
        assert opened["guesses"] == json.loads(guesses.read_text())["people"]
        assert console.lanes(opened)["a"][2:5] == [
            [18.1, 19.2, "wave", True],
            [19.2, 20.0, "pick_low", False],
            [20.0, 20.8, "pick_low", False],
        ]
        assert console.get(f"/api/takes/{take.id}/frames", start=16, end=17)["bodies"]
        assert len(console.get("/api/queue")["sample"]["waiting"]) > 10
        teach = console.get("/api/teach")
        assert [one["examples"] for one in teach["takes"]] == [{"wave": 1}]
        assert [(one["name"], one["added"]) for one in teach["models"]] == [("site-1", ["wave"])]
