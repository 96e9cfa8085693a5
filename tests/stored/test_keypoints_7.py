"""A recording of format 5, of a simulated worker whose 2D keypoints came to a `zmq` source."""

from pathlib import Path

import pytest

import edge
from nodes.storage.recordings.format import read_entries, read_recorded_events, read_recorded_work
from tests.support.pipeline import stories

RECORDING = Path(__file__).with_name("7") / "keypoints.mcap"


def test_its_joints_are_lifted_and_keep_their_pixels():
    frames = [entry.poses for entry in read_entries(RECORDING) if entry.poses]
    assert sum(map(len, frames)) == 200
    assert all(p.lifted and p.image_size == (1280, 720) and p.pixels.all() for p in frames)


@pytest.mark.slow
def test_its_replay_gives_what_was_recorded_and_says_that_depth_is_estimated():
    result = edge.analyze(RECORDING, runtime="numba")
    replayed = [event.to_message() for event in result.events]
    assert stories(replayed) == stories(read_recorded_events(RECORDING))
    for records in (result.records, read_recorded_work(RECORDING)):
        found = [(record["type"], record["depth"]) for record in records]
        assert found == [(kind, "estimated") for kind in ("lift", "reach", "posture")]
