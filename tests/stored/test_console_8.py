"""8/console has a simulated worker's joints, with a fingerprint, an edit and a sample's answers.

Of a model that was taught from them, only the summary is kept here.
"""

import shutil
from pathlib import Path

from engines.dest.model import Model
from tests.support.console import restore_take, serving, write_config

STORED = Path(__file__).with_name("8") / "console"


def test_its_answers_and_edits_are_kept_and_its_model_knows_the_take_by_content(tmp_path):
    config, key = write_config(tmp_path), restore_take(STORED, tmp_path / "site.console").id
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
