"""Models keep their events: a folder of format 2, and the first that was bundled as `warehouse`.

The take is a simulated worker before a tilted sensor, which loses the hips and then the hands.
The recording was made while `warehouse-1` had the name `warehouse`.
"""

from pathlib import Path

import pytest

from nodes.storage.recordings.format import read_header, read_recorded_events
from tests.support.pipeline import edge, json_lines, replay, stories

STORED = Path(__file__).with_name("2")


@pytest.mark.parametrize("runtime", ["numba", "onnxruntime"])
def test_the_stored_model_gives_its_events(runtime):
    events = json_lines((STORED / "model-events.jsonl").read_text())
    replayed = replay(STORED / "model-take.csv", "--model", STORED / "model", "--runtime", runtime)
    assert [*stories(replayed).values()] == [*stories(events).values()]
    confidence = [event["confidence"] for event in events]
    assert [event["confidence"] for event in replayed] == pytest.approx(confidence, abs=2e-3)


def test_a_recording_replays_with_the_model_that_had_the_name_then():
    recording = STORED / "first-warehouse.mcap"
    assert read_header(recording).model.name == "warehouse"
    done = edge("replay", recording, "--json")
    assert stories(json_lines(done.stdout)) == stories(read_recorded_events(recording))
    assert "has changed" not in done.stderr
