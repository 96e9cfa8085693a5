"""5/items.mcap has recording format 4, and no pictures.

It is from a station of two cameras above a drawn bench, at which an arm takes a box and puts it
down. Each camera has a bin in its picture.
"""

from pathlib import Path

import edge
from engines.items.item import Item
from nodes.storage.recordings.format import read_entries, read_header, read_recorded_work

SAMPLE = Path(__file__).with_name("5") / "items.mcap"


def test_its_items_and_each_cameras_hands_are_read():
    assert read_header(SAMPLE).format == 4
    frames = [entry for entry in read_entries(SAMPLE) if entry.poses]
    assert all(entry.items is not None for entry in frames)
    taken, put = (item for entry in frames for item in entry.items)
    pixels = {"right": (0.1405, 0.6163), "left": (0.3688, 0.6154)}
    assert taken == Item(
        "taken", 2.2, 3.0, "right", None, pixels, (-0.1824, -0.1137, -0.0131), 0.9988
    )
    assert (put.change, put.camera) == ("put", "right")
    rows = (row for entry in frames for row in entry.poses.cameras)
    first = next(shown for row in rows for shown in row if shown.hands)
    assert (first.camera, first.size, first.hands[0].pixels[0].tolist()) == (
        "left",
        (520, 360),
        [209.5, 65.75],
    )


def test_it_replays_to_the_work_that_it_holds():
    keys = "type", "change", "t", "time", "bin", "pixel", "camera", "position", "empty"
    held, replayed = (
        [[record.get(key) for key in keys] for record in records]
        for records in (read_recorded_work(SAMPLE), edge.analyze(SAMPLE, runtime="numba").records)
    )
    assert replayed == held
    assert [row[0] for row in held] == ["item", "reach"] * 2
