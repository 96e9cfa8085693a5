import signal

import pytest

from edge.display import describe
from engines.work.zones import Zone
from tests.support.pipeline import Tracker, replay, until, work

L_SHAPE = [[0, 0], [4, 0], [4, 1], [1, 1], [1, 3], [0, 3]]


@pytest.mark.parametrize("corners", [L_SHAPE, L_SHAPE[::-1], [*L_SHAPE, L_SHAPE[0]]])
def test_a_polygon_holds_its_inside_whichever_way_round_it_is_given(corners):
    zone = Zone(name="aisle", polygon=corners)
    assert all(zone.contains(*point) for point in [(0.5, 2.9), (3.9, 0.5), (0.5, 1)])
    assert not any(zone.contains(*point) for point in [(2, 2), (-1, 1), (5, 1), (0.5, 3.1)])


def test_a_point_between_two_zones_is_in_one():
    left = Zone(name="left", rectangle=[[0, 0], [1, 1]])
    right = Zone(name="right", rectangle=[[2, 1], [1, 0]])
    assert left.contains(1, 0.5) + right.contains(1, 0.5) == 1


def test_events_say_where_they_took_place_live_after_a_crash_and_in_a_replay(pipeline):
    tracker, (times, xyz, _) = Tracker(), work(0, 120)
    middle = round(float(xyz[:, 0, 0].mean()), 2)

    def shift(name):
        zones = [
            {"name": "elsewhere", "source": "other", "rectangle": [[-99, -99], [99, 99]]},
            {"name": name, "source": "tracker", "rectangle": [[middle, -99], [99, 99]]},
        ]
        sources = tracker.source | {"lost_after": 60}, Tracker("other").source
        pipeline.start(*sources, zones=zones, record={"path": "shift.mcap"})
        tracker.send(times, xyz)
        pipeline.until(lambda status: status["nodes"]["sink"]["frames"] == len(times))

    shift("shelf")
    first = len(pipeline.stop())
    shift("rack")
    second = pipeline.stop()
    for name, events in (("shelf", second[:first]), ("rack", second[first:])):
        starts, ends = events[::2], events[1::2]
        expected = [name if start["position"][0] >= middle else None for start in starts]
        assert [e["zone"] for e in starts] == [e["zone"] for e in ends] == expected
        assert set(expected) == {name, None}
    assert "in shelf" in describe(next(event for event in second if event["zone"]))

    replayed = replay(*pipeline.folder.glob("*.mcap"))
    assert [(e["zone"], e["time"]) for e in replayed] == [(e["zone"], e["time"]) for e in second]

    pipeline.start(tracker.source, zones=[{"name": "hall", "rectangle": [[-99, -99], [99, 99]]}])
    with tracker.streaming(people=1):
        until(lambda: len(pipeline.printed) > len(second))
        pipeline.process.send_signal(signal.SIGKILL)
        pipeline.process.wait()
    last = pipeline.start(tracker.source).stop()
    assert [e["zone"] for e in last if e["reason"] == "restart"] == ["hall"]
