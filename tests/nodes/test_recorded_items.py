"""A recording with no pictures replays to the items and reaches that were found live."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import edge
from calibration.poses import HAND_POINTS, STANDARD, Hand, Poses
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.items.item import Item
from engines.processor import PacketProcessor
from engines.stages.packet import RESTART, SILENCE, STOP, Packet
from engines.stages.spec import SourceSpec
from engines.work.site import Site
from nodes.storage.recordings.format import Header
from nodes.storage.recordings.recorder import Record, Recorder
from tests.support.pipeline import replay
from tests.support.work_stream import essence, of

BEGAN = 1.8e9  # Unix time
SIZE, IN_TRAY, AWAY = (640, 480), (0.7, 0.6), (0.2, 0.6)
CONFIG = {"bins": [{"name": "tray", "picture": [[0.6, 0.5], [0.8, 0.7]]}]}
NOBODY = np.full((1, len(STANDARD), 3), np.nan, np.float32)


def arms(t, at):
    """A frame with nobody in it but one hand."""
    pixels = np.tile(np.float32(at) * np.float32(SIZE), (HAND_POINTS, 1))
    hand = Hand("left", 1, False, 0.9, pixels, np.full((HAND_POINTS, 3), np.nan, np.float32))
    seen = {"pixels": NOBODY[..., :2], "hands": [(hand,)], "image_size": SIZE}
    return Poses(np.array([t]), ["1"], NOBODY, **seen)


def reach(start, unix, change=None, looks=True, ends_with=None):
    """The packets of 5 s, in the second of which a hand is in the tray. A signal cuts them to 3."""
    seen = start + 2.9
    items = (Item(change, start + 1.5, seen, "left", None, {"top": IN_TRAY}, None, 0.9),)
    for frame in range(30 if ends_with else 50):
        poses = arms(start + frame / 10, IN_TRAY if 10 <= frame < 20 else AWAY)
        now = items if change and frame == 29 and not ends_with else ()
        yield Packet("top", 0, unix + frame / 10, poses=poses, items=now if looks else None)
    if ends_with:
        yield Packet("top", 0, unix + 4, ends_with, items=items)


def shift():
    yield from reach(0, BEGAN, "taken")
    yield from reach(5, BEGAN + 5)
    yield from reach(10, BEGAN + 10, looks=False)
    yield from reach(15, BEGAN + 15, "put", ends_with=SILENCE)
    yield Packet("top", 0, BEGAN + 59, RESTART)  # and the camera's clock starts again
    yield from reach(0, BEGAN + 60, "taken")
    yield from reach(5, BEGAN + 65, "put", ends_with=STOP)


def recording(path):
    header = Header(model=identify(Model.open("warehouse")), sources={"top": 1.0}, config=CONFIG)
    return closing(Recorder(Record(path=path), header))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The recording's path, and the records that were made as it was written."""
    path, model = tmp_path_factory.mktemp("items") / "shift.mcap", Model.open("warehouse")
    live = SourceSpec("top", "live", dated=True)
    processor, records = PacketProcessor([live], model, Site(**CONFIG), runtime="numba"), []
    with recording(path) as recorder:
        for packet in shift():
            recorder.record(replace(packet))
            records += processor.push([packet]).records
            if packet.kind:
                recorder.flush(wait=60)
    return path, records


def dated(records):
    return [(record["time"], one) for record, one in zip(records, essence(records), strict=True)]


def test_each_item_of_bare_arms_is_dated_by_the_clock_that_the_camera_had_then(recorded):
    items = [
        (r["change"], r["person"], r["bin"], r["time"] - BEGAN) for r in of("item", recorded[1])
    ]
    changes = zip(["taken", "put"] * 2, [1.5, 16.5, 61.5, 66.5], strict=True)
    assert items == [(change, None, "tray", pytest.approx(at)) for change, at in changes]


@pytest.mark.slow
def test_a_replay_gives_the_same_records_whole_or_frame_by_frame(recorded):
    path, live = recorded
    assert [one.get("empty") for one in of("reach", live)][:3] == [False, True, None]
    assert dated(edge.analyze(path, runtime="numba").records) == dated(live)
    assert dated(replay(path, "--stream", "work", "--speed", 200)) == dated(live)


def test_a_cut_off_recording_gives_the_items_before_the_cut(recorded, tmp_path):
    path, live = recorded
    whole = path.read_bytes()
    (cut := tmp_path / "cut.mcap").write_bytes(whole[: len(whole) * 2 // 3])
    items = edge.analyze(cut, runtime="numba").work("item")
    assert list(items.time) == [record["time"] for record in of("item", live)][:2]


def test_a_span_has_only_the_items_that_were_decided_in_it(recorded):
    items = edge.analyze(recorded[0], start=6, end=12, runtime="numba").work("item")
    assert items[["change", "t"]].to_numpy().tolist() == [["put", 6.5]]


def test_two_fused_views_give_each_item_once_up_to_their_last(tmp_path):
    views = tmp_path / "a.mcap", tmp_path / "b.mcap"
    for path in views:
        with recording(path) as recorder:
            for packet in (*reach(0, BEGAN, "taken"), *reach(5, BEGAN + 5, "put", ends_with=STOP)):
                recorder.record(packet)
    (rig := tmp_path / "rig.json").write_text('{"sensors": {"a": {}, "b": {}}}')
    items = edge.analyze(views, fuse=True, calibration=rig, runtime="numba").work("item")
    assert items[["source", "change", "t"]].to_numpy().tolist() == [
        ["fused", "taken", 1.5],
        ["fused", "put", 6.5],
    ]
