"""Degraded time becomes spans and log lines, and is kept as long as the events are."""

import logging
import time
from contextlib import closing

import numpy as np
import pytest

from calibration.poses import STANDARD, Poses
from engines.stages.packet import STOP, Packet
from nodes.capture.sources.simulated import SimulatedSource
from nodes.sink.health.log import HealthLog
from nodes.sink.health.source import DROPPED
from nodes.station import Station
from nodes.storage.journal import Degradation, Journal, JournalReader, Replay, Retention
from nodes.storage.journal.salvage import salvage
from nodes.transport.board import NodeStats

FRAME = Poses(np.zeros(1), ["a"], np.zeros((1, len(STANDARD), 3), np.float32))
UNIX = 1e9  # less the monotonic clock


class Watched:
    """The source `bench`, or the station of that name, with a clock that moves when told to."""

    def __init__(self, monkeypatch, *sensors):
        self.now = 1000.0
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        sources = {name: SimulatedSource(name=name) for name in sensors or ["bench"]}
        self.captures = {name: NodeStats(up=True) for name in sources}
        bench = sources.get("bench") or Station(name="bench", sources=sensors).among(sources)
        self.log = HealthLog({"bench": bench}, self.captures, {}, UNIX + self.now)
        self.health, self.sensors = self.log.sources["bench"], self.log.sensors

    def run(self, seconds, why="", **dropped):
        """Each source gives 10 frames a second, of which some are `dropped`."""
        for _ in range(seconds):
            self.now += 1
            for name, capture in self.captures.items():
                capture.frames += 10
                capture.dropped += dropped.get(name, 0)
            for name, sensor in self.sensors.items():
                sensor.note(Packet(name, 0, UNIX + self.now, poses=FRAME))
            self.health.note(Packet("bench", 0, UNIX + self.now, "", why, poses=FRAME))
            self.log.review(UNIX + self.now)

    def spans(self, source="bench"):
        """When each began, its length, the seconds lost, and its reasons."""
        return [
            (span.since - UNIX - 1000, span.until - span.since, round(span.lost, 6), span.why)
            for span in self.log.degradations.values()
            if span.source == source
        ]


@pytest.fixture
def bench(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    return Watched(monkeypatch)


def test_dropped_frames_lose_their_share_and_any_other_fault_loses_all(bench, caplog):
    bench.run(10)
    bench.run(20, bench=6)
    bench.run(30)
    bench.run(6, "it is dark")
    bench.run(5)
    assert bench.spans() == [(10, 24, 12, DROPPED), (60, 6, 6, "it is dark")]
    assert caplog.messages == [
        f"bench: degraded: {DROPPED}",
        "bench: no longer degraded, after 24 s",
        "bench: degraded: it is dark",
        "bench: no longer degraded, after 6 s",
    ]


def test_a_capture_nodes_trouble_and_refused_input_count_too(bench):
    bench.captures["bench"].trouble, bench.captures["bench"].trouble_at = b"`t` is stuck", bench.now
    bench.run(10)
    bench.captures["bench"].malformed += 1
    bench.run(10)
    assert [(*span[:3], span[3][:12]) for span in bench.spans()] == [
        (0, 4, 4, "`t` is stuck"),
        (10, 5, 5, "some input i"),
    ]


def test_a_fault_between_two_reviews_is_not_missed(bench, caplog):
    bench.run(3)
    bench.health.note(Packet("bench", 0, UNIX + bench.now, "", "it is dark", poses=FRAME))
    bench.run(3)
    assert bench.spans() == [(3, 1, 1, "it is dark")] and "degraded: it is dark" in caplog.text


def test_a_span_lasts_up_to_the_last_frame(bench):
    bench.run(3, "it is dark")
    bench.health.note(Packet("bench", 0, UNIX + bench.now + 0.5, "", "it is dark", poses=FRAME))
    bench.health.note(Packet("bench", 0, UNIX + bench.now + 0.6, STOP))
    bench.now += 1
    bench.log.review(UNIX + bench.now)
    assert bench.spans() == [(0, 3.5, 3.5, "it is dark")]


def test_a_fault_that_lasts_or_keeps_changing_floods_neither_the_journal_nor_the_log(bench, caplog):
    bench.run(1800, "it is dark")
    assert ([span[1] for span in bench.spans()], len(caplog.messages)) == ([600] * 3, 1)
    for second in range(600):
        bench.run(1, f"frame {second:03} is broken")
    assert len(bench.spans()) == 4 and bench.spans()[-1][3].count("broken") == 4
    assert len(caplog.messages) <= 1 + 30


def test_a_source_that_flaps_is_logged_once_a_minute_and_no_second_is_missed(bench, caplog):
    for _ in range(60):
        bench.run(1, "it is dark")
        bench.run(1)
    assert sum(span[2] for span in bench.spans()) == 60
    assert len(caplog.messages) == 4 and "and 29 times since" in caplog.messages[2]


def test_a_stations_sensor_has_spans_of_its_own(monkeypatch):
    station = Watched(monkeypatch, "left", "right")
    station.run(10, left=6)
    assert station.spans("left") == [(0, 10, 6, DROPPED)] and not station.spans("right")
    assert station.spans() == [(0, 10, 3, f"left: {DROPPED}")]
    assert {span.station for span in station.log.degradations.values()} == {None, "bench"}

    station.captures["right"].up = False
    station.run(10, left=6)
    assert station.spans() == [(0, 20, 13, f"left: {DROPPED}; right: no signal")]


def test_spans_and_replays_outlast_a_restart_and_a_salvage_but_not_retention(tmp_path, monkeypatch):
    def kept():
        with closing(JournalReader(tmp_path)) as journal:
            return journal.degradations(), journal.replays()

    span, replay = (
        Degradation("left", 5, 6, "dark", 1, "b"),
        Replay("e", "s", "t", None, 1, 1, 0, 9),
    )
    with closing(Journal(tmp_path, Retention(), durable=False)) as journal:
        journal.commit([], replays=[replay])
        for grown in (span, span := span.extended(9, 1)):
            journal.checkpoint([], [], [], degradations=[grown])
    salvage(tmp_path)
    with closing(Journal(tmp_path, Retention(max_days=1), durable=False)) as journal:
        journal.checkpoint([], [], [])
        assert kept() == ([span], [replay])
        uptime = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: uptime() + 86401)
        journal.checkpoint([], [], [], degradations=[later := span._replace(since=7)])
        assert kept() == ([later], [])
