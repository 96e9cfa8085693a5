"""The example clients against a real pipeline, through their own restart and the pipeline's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.pipeline import Tracker, until, work

EXAMPLES = Path(__file__).parents[2] / "examples"
CLIENTS = {
    "python": [sys.executable, EXAMPLES / "python/count_picks.py"],
    "node": ["node", EXAMPLES / "node/count-picks.js"],
}


@pytest.mark.parametrize("language", CLIENTS)
def test_a_client_counts_each_pick_once(pipeline, language):
    if language == "node" and not (shutil.which("node") and any(EXAMPLES.glob("*/node_modules"))):
        pytest.skip("needs Node.js, and `npm ci --prefix examples/node`")
    tracker, file = Tracker(), pipeline.folder / "picks.json"
    command = [*CLIENTS[language], pipeline.endpoint, file]

    def work_a_while(number):
        """Many people, so that some are first seen in the middle of a pick."""
        steps = len(pipeline.messages("state/"))
        for person in range(12):
            tracker.send(*work(number, 8, start=60 * number + 5 * person)[:2], f"p{person}")
            until(lambda n=person + 1: len(pipeline.messages("state/")) >= steps + 80 * n)
        before = pipeline.status()  # which may be from before they came
        pipeline.until(lambda now: now is not before and not now["sources"]["tracker"]["people"])

    def caught_up():
        assert client.poll() is None
        tally = json.loads(file.read_text()) if file.exists() else {"seq": 0}
        return 0 < tally["seq"] == pipeline.status()["last_seq"] and tally

    pipeline.start(tracker.source)
    client = subprocess.Popen(command)
    try:
        work_a_while(0)
        until(caught_up)
        client.kill()
        work_a_while(1)
        client = subprocess.Popen(command)
        until(caught_up)
        pipeline.stop()
        pipeline.start()
        work_a_while(2)
        tally = until(caught_up)
    finally:
        client.kill()

    starts = [e for e in pipeline.stop() if e["kind"] == "start" and e["action"].startswith("pick")]
    assert tally["picks"] == sum(event["reason"] == "boundary" for event in starts) > 5

    file.write_text(json.dumps(tally | {"journal": "another"}))
    pipeline.start()
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refused.returncode == 1 and "not another" in refused.stderr

    file.write_text(json.dumps(tally | {"seq": tally["seq"] - 1, "epoch": "lost with a backup"}))
    refused = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert refused.returncode == 1 and "gone back in time" in refused.stderr
