"""What the commands show of a camera that sees only arms, and how `edge eval` scores its items."""

import json
from itertools import count

import av
import msgpack
import numpy as np
import pytest
import zmq

from edge.api.evaluation import evaluate
from edge.commands.files.convert import convert
from edge.commands.models.eval import describe as describe_scores
from edge.display import describe
from edge.view.palette import BIN_COLOUR, CHANGE_COLOURS, SIDE_COLOURS, rgb
from engines.errors import InputError
from tests.support.arms_recording import (
    GUESSED,
    MEASURED,
    PUT,
    STARTED,
    TAKEN,
    record_of,
    write_recording,
)
from tests.support.cameras.handling import LEFT, PUT_AT, TAKEN_AT, write_clip
from tests.support.people.shifts import record, visit
from tests.support.pipeline import edge, until, work, write_take
from tests.support.ports import free_endpoint
from tests.support.viewing import running, timed

LINES = [
    "     0.50  desk  item   taken         90%  left hand, from tray, "
    "at (0.40, 0.70) in the picture",
    "     3.00  desk  item   put           70%  right hand, at (0.70, 0.70) in the picture",
]


@pytest.fixture
def arms(tmp_path):
    return write_recording(tmp_path / "arms.mcap")


@pytest.mark.slow
def test_a_replay_prints_items_among_the_actions_but_not_among_their_json(arms, tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 5))
    lines = edge("replay", arms, take).stdout.splitlines()
    assert [line for line in lines if " item " in line] == LINES
    events = edge("replay", arms, take, "--json").stdout.splitlines()
    assert events
    assert [line for line in lines if line not in LINES] == [
        describe(json.loads(e)) for e in events
    ]


@pytest.mark.slow
def test_a_subscriber_prints_items_among_the_actions_and_no_other_record(tmp_path):
    endpoint, printed, seqs = free_endpoint(), tmp_path / "printed", count(2, 2)
    start, reach = visit("1", 0, [("walk", 1)])[0], record("reach", 0, bin="tray")

    def publish():
        seq, stream = next(seqs), {"v": 1, "journal": "j", "epoch": "e"}
        messages = [("action", seq // 2, start), ("work", seq, reach)]
        for topic, number, message in [*messages, ("work", seq + 1, record_of(PUT))]:
            body = msgpack.packb(message | stream | {"seq": number})
            socket.send_multipart([f"{topic}/desk/".encode(), body])
        return {describe(start), LINES[1]} <= set(printed.read_text().splitlines())

    with zmq.Context.instance().socket(zmq.PUB) as socket, printed.open("w") as out:
        socket.bind(endpoint)
        with running("events", "--endpoint", endpoint, stdout=out) as subscriber:
            until(lambda: publish() or subscriber.poll())
    assert "reach" not in printed.read_text()


@pytest.mark.parametrize(
    ("keys", "ending"),
    [
        ({}, "1.5 s"),
        ({"empty": None, "taken": 0, "put": 0}, "1.5 s"),
        ({"empty": True, "taken": 0, "put": 0}, "1.5 s, empty"),
        ({"empty": False, "taken": 2, "put": 1}, "1.5 s, 2 taken, 1 put"),
    ],
)
def test_a_reach_is_called_empty_only_if_that_was_seen(keys, ending):
    reach = record("reach", 2, None, bin="tray", hand="left", duration=1.5, **keys)
    assert describe(reach) == f"     2.00  bench  reach    tray, left hand, {ending}"


def test_a_stations_item_names_its_person_bin_and_camera():
    item = record_of(PUT) | {"source": "bench", "person": "2", "bin": "box\x1b", "worker": "Ann"}
    assert describe(item).endswith(
        "bench/2  item   put           70%  "
        "right hand, in box\\x1b, at (0.70, 0.70) in the picture of desk, Ann"
    )


def frames_of(path):
    with av.open(path) as video:
        return {round(f.time, 2): f.to_ndarray(format="rgb24") for f in video.decode(video=0)}


def inked(frame, colour, centre, radius):
    """How many pixels near a place in the picture have about that colour."""
    column, row = np.multiply(centre, frame.shape[1::-1]).astype(int)
    near = frame[row - radius : row + radius, column - radius : column + radius].astype(int)
    return np.count_nonzero(np.abs(near - rgb(colour)).max(axis=2) < 60)


def test_a_recording_with_no_pictures_is_drawn_with_its_hands_bins_and_items(arms, tmp_path):
    convert([arms], tmp_path / "arms.mp4")
    frames = frames_of(tmp_path / "arms.mp4")
    for item in (TAKEN, PUT):
        tint = CHANGE_COLOURS[item.change]
        shown = [t for t, frame in frames.items() if inked(frame, tint, item.pixel, 45) > 200]
        assert shown == [round(item.t + n / 10, 2) for n in range(20)]
    assert inked(frames[0], SIDE_COLOURS["left"], MEASURED, 15) > 20
    assert inked(frames[0], SIDE_COLOURS["right"], GUESSED, 80) > 100
    assert inked(frames[0], SIDE_COLOURS["right"], GUESSED, 30) == 0  # a ring, with no fingers
    assert inked(frames[0], BIN_COLOUR, (0.3, 0.7), 10) > 10


@pytest.mark.slow
def test_the_take_in_a_video_of_an_arm_is_drawn_and_scored(tmp_path, caplog):
    convert([clip := write_clip(tmp_path / "clip.mp4")], tmp_path / "seen.mp4")
    assert "nobody" not in caplog.text
    frames, tint = frames_of(tmp_path / "seen.mp4"), CHANGE_COLOURS["taken"]
    before, after, later = (inked(frames[t], tint, LEFT, 70) for t in (0.5, PUT_AT, 5.5))
    assert (before, later) == (0, 0) and after > 200  # the blue glove is elsewhere at all three

    (tmp_path / "clip.items.csv").write_text("t,event,u,v\n{},taken,{},{}".format(TAKEN_AT, *LEFT))
    assert evaluate(clip).item["changes"]["taken"]["f1"] == 100


def test_a_configs_bins_are_drawn_in_place_of_the_recorded_ones(arms, tmp_path):
    config = tmp_path / "site.yaml"
    config.write_text("bins: [{name: box, picture: [[0.9, 0.9], [0.6, 0.6]]}]")
    convert([arms], tmp_path / "arms.mp4", config=config)
    frame = frames_of(tmp_path / "arms.mp4")[0]
    assert inked(frame, BIN_COLOUR, (0.3, 0.7), 10) == 0 < inked(frame, BIN_COLOUR, (0.9, 0.7), 10)
    with pytest.raises(InputError, match="--config draws bins"):
        convert([arms], tmp_path / "arms.csv", config=config)


@pytest.mark.slow
def test_a_view_has_the_hands_the_bins_and_each_item_from_its_own_time(arms, tmp_path):
    edge("view", arms, "--save", tmp_path / "arms.rrd")
    view = timed(tmp_path / "arms.rrd")
    hands = view["/colour/desk/hands", "LineStrips2D:strips"]
    assert [t - STARTED for t, _ in hands] == pytest.approx(np.arange(50) / 10, abs=2e-3)
    assert view["/colour/desk/bins", "Boxes2D:labels"][0][1] == ["tray"]
    ((at, (pixel,)),) = view["/colour/desk/items/0", "Points2D:positions"]
    assert [at - STARTED, *pixel] == pytest.approx([TAKEN.t, 0.4 * 640, 0.7 * 360], abs=2e-3)
    ((_, (position,)),) = view["/room/desk/items/0", "Points3D:positions"]
    assert position == pytest.approx(TAKEN.position)
    ((gone, _),) = view["/colour/desk/items/0", "Clear:is_recursive"]
    assert gone - at == pytest.approx(2.05, abs=0.06)
    told = [text.partition(",")[0] for _, (text,) in view["/events", "TextLog:text"]]
    assert told == ["item taken", "item put"]


def test_items_are_scored_from_a_labels_file_above_the_folder(tmp_path, caplog):
    for name in ("train/a/clip.mcap", "train/b/clip.mcap"):
        (tmp_path / name).parent.mkdir(parents=True)
        write_recording(tmp_path / name)
    (tmp_path / "labels.csv").write_text(
        "file,t,event,u,v\ntrain/a/clip.mcap,0.75,pick,0.45,0.7\n"
        "train/a/clip.mcap,90,place,0.7,0.7\ntrain/b/clip.mcap,,none,,\n"
    )
    scores = evaluate(tmp_path / "train")
    assert list(scores) == ["recordings", "item"] and np.isnan(scores.f1_50)
    assert describe_scores(scores) == [
        "items                     hits  misses  false  precision  recall     f1",
        "all                          1       1      3       25.0    50.0   33.3",
        "taken                        1       0      1       50.0   100.0   66.7",
        "put                          0       1      2        0.0     0.0    0.0",
        "an item is known 0.75 s after its labelled time (median; p95 0.75 s, at most 0.75 s)",
        "clips with nothing taken that got an item: 1 of 1 (b/clip.mcap)",
        "",
        "clip                      hits  misses  false  precision  recall     f1",
        "a/clip.mcap                  1       1      1       50.0    50.0   50.0",
        "b/clip.mcap                  0       0      2        0.0       -    0.0",
    ]
    assert "1 of its item labels lie past the end" in caplog.text


def test_items_are_scored_beside_the_actions_whose_scores_do_not_change(arms, tmp_path):
    take = write_take(tmp_path / "take.csv", *work(0, 20))
    (tmp_path / "arms.items.csv").write_text("t,event,u,v\n0.5,taken,0.4,0.7\n3,put,0.7,0.7\n")
    alone, both = evaluate(take), evaluate(tmp_path)
    assert "item" not in alone
    assert dict(both) == {**alone, "recordings": 2, "item": both.item}
    assert both.item["f1"] == 100
    assert describe_scores(both)[: len(describe_scores(alone))] == describe_scores(alone)
