import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edge
from calibration.poses import Poses
from edge.api.evaluation import evaluate
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.errors import InputError
from engines.spans import Span
from engines.stages.packet import RESTART, SILENCE, Packet
from nodes.files.labels.writer import write_labels
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, pack_entry
from tests.support.pipeline import work, write_take


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("takes") / "p1.csv", *work(0, 40))


def test_the_scores_are_those_of_the_command_which_needs_no_pytorch_or_pandas(take, capfd):
    script = "import sys; sys.modules.update(torch=None, pandas=None); import edge.__main__"
    command = [sys.executable, "-c", script, "eval", take, "--ignore", "stand", "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    with ThreadPoolExecutor(1) as thread:
        scores = thread.submit(evaluate, str(take), ignore="stand").result()
    assert list(scores.items()) == list(printed.items())
    assert scores.f1_50 == printed["f1_50"] > 0
    assert capfd.readouterr() == ("", "")


def test_the_counts_are_a_table_with_a_row_for_each_action(take, tmp_path):
    t, xyz, actions = work(0, 40)
    other = write_take(tmp_path / "p2.csv", t, xyz, [a.replace("walk", "go") for a in actions])
    scores = evaluate([other])
    table = scores.actions
    assert list(table.index) == list(scores.counts)
    assert table.loc["go", ["found", "count_error"]].tolist() == [0, -100]
    assert table.loc["walk", "found"] > 0 and np.isnan(table.loc["walk", "count_error"])
    assert evaluate([take, other]).recordings == 2


def record(path, shift, mark=""):
    """A live tracker's recording. After 20 s its clock jumps by `shift`, or `mark` is noted."""
    t, xyz, _ = work(0, 40)
    header = Header(model=identify(Model.open("warehouse")), sources={"bench": 1.0}, config={})
    recording, clock = RecordingFile(path, header), 1000 + t + shift * (t >= 20)
    poses = Poses(clock, ["1"] * len(t), xyz)
    packets = [Packet("bench", 0, 1e9 + t[n], poses=poses[n : n + 1]) for n in range(len(t))]
    packets[200:200] = [Packet("bench", 0, 1e9 + 20, mark)] if mark else []
    for packet in packets:
        recording.write("joints/bench/", packet.unix, pack_entry(packet))
    recording.finish()
    return path


@pytest.mark.parametrize(
    ("shift", "mark"), [(500, ""), (-500, ""), (0, RESTART), (2, SILENCE), (-500, RESTART)]
)
def test_a_recording_is_scored_as_it_is_replayed_through_jumps_and_restarts(tmp_path, shift, mark):
    recording = record(tmp_path / "shift.mcap", shift, mark)
    events = edge.analyze(recording).events
    assert {"lost", "restart"} & {event.reason for event in events}
    spans = [
        Span(start.t, end.t + 0.01 * (end.reason != "boundary"), start.action)
        for start, end in zip(events[::2], events[1::2], strict=True)
    ]
    write_labels(tmp_path / "shift.labels.csv", spans)
    scores = evaluate(recording)
    assert (scores.accuracy, scores.f1_50) == (100, 100)


def test_a_clock_that_repeats_its_times_has_each_frame_scored_against_its_own_answer(tmp_path):
    def score(shift):
        recording = record(tmp_path / f"{shift}.mcap", shift)
        write_labels(recording.with_suffix(".labels.csv"), [Span(0, 2000, "stand")])
        return evaluate(recording)

    repeated, apart = score(-15), score(-500)
    assert (repeated.accuracy, repeated.counts) == (apart.accuracy, apart.counts)
    assert len(apart.counts) > 3


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"model": "nowhere"}, "there is no nowhere/card.json"),
        ({"model": "ddskel"}, "not the card of an action model"),
        ({"model": 3}, "model"),
        ({"delay": "soon"}, "delay"),
        ({"delay": 9}, "not possible"),
        ({"ignore": [1]}, "ignore"),
        ({"rename": "nowhere.csv"}, "nowhere.csv"),
        ({"runtime": "fast"}, "none of auto"),
        ({"up": "w"}, "up='w'"),
        ({"unit": "m"}, "did you mean 'units'"),
    ],
)
def test_a_bad_argument_is_refused_by_name(take, keywords, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(take, **keywords)
