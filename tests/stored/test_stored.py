"""What a release stored opens whole in this one. A folder here is never written again.

1/ has format 1 of everything. It is from a pipeline that recorded a simulated worker and a camera,
was stopped, was started again with no recording, and was killed in the middle of an action.
"""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from calibration.camera import Mounting
from engines.ddskel.card import graph_of
from engines.ddskel.edge_network import EdgeDDSkel
from engines.ddskel.training.export import restored
from engines.ddskel.window import CHANNELS, SIDE
from engines.runtimes.graph import open_graph
from nodes.files.camera_calibration import read_mounting
from nodes.storage.journal import JournalReader
from nodes.storage.recordings.format import read_header, read_images, read_recorded_events
from tests.support.pipeline import assert_whole, edge, json_lines, replay, stories, work, write_take


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "stored")


@pytest.fixture
def events(stored):
    return json_lines((stored / "events.jsonl").read_text())


def test_the_journal_gives_its_events_and_outages_and_goes_on_counting(stored, events, pipeline):
    with closing(JournalReader(stored / "journal")) as journal:
        assert list(journal.events()) == events
        assert "tracker" in {outage.source for outage in journal.outages().values()}
    pipeline.start({"name": "new", "kind": "simulated"}, state_dir=str(stored / "journal"))
    pipeline.until(lambda status: status["last_seq"] > len(events))
    later = pipeline.stop()
    assert (later[0]["reason"], later[0]["journal"]) == ("restart", events[0]["journal"])
    assert_whole(events + later)


@pytest.mark.parametrize("runtime", ["numba", "onnxruntime"])
def test_the_recording_replays_as_it_was_on_the_stored_model(stored, events, runtime):
    recorded = list(read_recorded_events(stored / "shift.mcap"))
    assert len(recorded) > 20
    assert recorded == events[: len(recorded)]
    replayed = replay(stored / "shift.mcap", "--model", stored / "model", "--runtime", runtime)
    assert stories(replayed) == stories(recorded)


def test_the_recording_has_its_images_and_the_calibration_its_mounting(stored):
    mounting = read_mounting(stored / "camera.calibration.json")
    assert mounting == Mounting(2.2, 22, 1.5)
    assert read_header(stored / "shift.mcap").mountings == {"camera": mounting}
    _, frame = next(read_images(stored / "shift.mcap"))
    np.testing.assert_array_equal(frame.depth, 2000 + np.arange(24 * 32).reshape(24, 32))
    assert frame.camera.fx == 23


def test_the_action_model_can_be_taught_further(stored):
    takes = [write_take(stored / f"p{n}.csv", *work(n, 20)) for n in (1, 2)]
    edge("train", "dest", *takes, "--from", stored / "model", "--steps", 1, "--out", stored / "new")
    assert replay(takes[0], "--model", stored / "new")


def test_the_ddskel_model_has_weights_and_a_graph_that_agree(stored):
    """Its weights are a repeating pattern, so that they pack small."""
    shutil.unpack_archive(stored / "ddskel.tar.xz", stored)
    planes = torch.rand(1, CHANNELS, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        axis = restored(EdgeDDSkel(), stored / "ddskel").eval()(planes).maps[:, 0].sigmoid()
    graph = open_graph(graph_of(stored / "ddskel"), "onnxruntime")
    assert axis.std() > 0.01
    np.testing.assert_allclose(graph.run({"planes": planes.numpy()})["axis"], axis, atol=2e-3)
