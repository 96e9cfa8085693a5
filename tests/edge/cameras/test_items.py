"""A drawn box that is taken and put down, from the pictures to each way of reading the work."""

import json
import math
from contextlib import closing
from itertools import islice

import pytest

import edge
from tests.support.cameras.handling import LEFT, PUT_AT, RATE, RIGHT, TAKEN_AT, WIDTH, frames
from tests.support.cameras.videos import write_video
from tests.support.pipeline import Pipeline, Tracker, until
from tests.support.work_stream import essence, journalled, of

pytestmark = pytest.mark.slow

# Two cameras look down on the bench. Each sees all but SHIFT_PX of it, and `right` starts late.
SHIFT_PX, LATE_FRAMES, HEIGHT_M, FOV = 120, 3, 1.2, 60
VIEW_PX = WIDTH - SHIFT_PX
M_PER_PX = 2 * HEIGHT_M * math.tan(math.radians(FOV / 2)) / VIEW_PX
LOOKS_DOWN = {"tilt": 90, "fov": FOV}
SENSORS = {
    "left": LOOKS_DOWN | {"position": [0, 0, HEIGHT_M]},
    "right": LOOKS_DOWN
    | {"position": [SHIFT_PX * M_PER_PX, 0, HEIGHT_M], "offset": LATE_FRAMES / RATE},
}
BINS = [
    {"name": "parts", "camera": "left", "picture": [[0.25, 0.45], [0.5, 0.8]]},
    {"name": "tray", "camera": "right", "picture": [[0.5, 0.45], [0.75, 0.8]]},
]


@pytest.fixture(scope="module")
def pictures():
    return [colour for _, colour, _, _ in islice(frames(), 50)]


@pytest.fixture(scope="module")
def station(tmp_path_factory, pictures):
    """A pipeline that has recorded both views with their pictures, and the work caught up."""
    folder = tmp_path_factory.mktemp("station")
    write_video(folder / "left.mp4", (one[:, :VIEW_PX] for one in pictures), rate=RATE)
    late = pictures[LATE_FRAMES:]
    write_video(folder / "right.mp4", (one[:, SHIFT_PX:] for one in late), rate=RATE)
    (folder / "bench.json").write_text(json.dumps({"sensors": SENSORS}))
    cameras = [{"name": n, "kind": "video", "path": f"{n}.mp4", "speed": None} for n in SENSORS]
    with closing(Pipeline(folder)) as pipeline:
        pipeline.start(
            *cameras,
            Tracker().source,  # which keeps the pipeline running after the files
            stations=[{"name": "bench", "sources": list(SENSORS), "calibration": "bench.json"}],
            bins=[one | {"source": "bench"} for one in BINS],
            record={"path": "shift.mcap", "images": True},
        )
        until(lambda: len(of("item", pipeline.messages("work/bench/"))) >= 2)
        with edge.subscribe(pipeline.endpoint, since=0, stream="work") as records:
            caught_up = list(islice((one for one in records if one["type"] == "item"), 2))
        pipeline.stop()
    return folder, journalled(pipeline), caught_up


def test_two_cameras_give_one_record_for_each_change(station):
    _, records, caught_up = station
    assert caught_up == of("item", records)
    assert [(r["source"], r["person"], r["change"], r["bin"]) for r in caught_up] == [
        ("bench", None, "taken", "parts"),
        ("bench", None, "put", "tray"),
    ]
    for record, t, (u, v) in zip(caught_up, (TAKEN_AT, PUT_AT), (LEFT, RIGHT), strict=True):
        column = u * WIDTH - SHIFT_PX * (record["camera"] == "right")
        assert record["t"] == pytest.approx(t, abs=0.3)
        assert record["pixel"] == pytest.approx([column / VIEW_PX, v], abs=0.05)
    on_the_bench = [(RIGHT[0] * WIDTH - VIEW_PX / 2) * M_PER_PX, -0.12, 0]
    assert caught_up[1]["position"] == pytest.approx(on_the_bench, abs=0.2)


def test_a_recording_with_pictures_gives_each_record_once_as_it_was_live(station):
    folder, records, _ = station
    assert of("reach", records)
    for result in (edge.analyze(folder / "shift.mcap"), edge.read(folder / "shift.mcap")):
        assert essence(result.records) == essence(records)
        assert list(result.work("item").time) == [one["time"] for one in of("item", records)]


def test_a_processor_gives_what_was_put_down_just_before_its_frames_end(pictures):
    with edge.Processor() as processor:
        pushed = [processor.push_frame(n / RATE, one) for n, one in enumerate(pictures[:40])]
        before = [record for settled in pushed for record in settled.records]
        last = processor.push_silence().records
    assert [[one["change"] for one in records] for records in (before, last)] == [
        ["taken"],
        ["put"],
    ]
