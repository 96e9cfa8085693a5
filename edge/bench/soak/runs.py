"""Follows a pipeline through a known number of visits, and checks its memory and both streams."""

import logging
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from edge.bench.harness import Harness, Row, running
from edge.bench.load import packing_site
from edge.bench.soak.visits import EMPTY_S, IN_VIEW_S, Shifts, VideoVisits, arrivals
from edge.bench.station import station_of
from edge.bench.video import write_clip
from edge.client import subscribe
from engines.dest.model import Model
from nodes.source import Source
from nodes.storage.journal import Retention

log = logging.getLogger(__name__)

MEMORY_SAMPLES = 24  # growth is counted from the first
KEEP_ALL = Retention(max_days=1e6, max_mb=1e6)


def soak_joints(hours: float, model: Model, runtime: str) -> Row:
    source, visits = Shifts(name="soak", seconds=3600 * hours), len(arrivals(3600 * hours))
    return {"hours": hours} | _soak([source], visits, model, runtime)


def soak_station(hours: float, model: Model, runtime: str, scratch: Path) -> Row:
    views: list[Source] = [Shifts(name=f"view-{n}", seconds=3600 * hours, sensor=n) for n in (0, 1)]
    stations, visits = (station_of(views, scratch),), len(arrivals(3600 * hours))
    return {"hours": hours} | _soak(views, visits, model, runtime, stations=stations)


def soak_video(hours: float, model: Model, runtime: str, scratch: Path) -> Row:
    visits = max(round(3600 * hours / (IN_VIEW_S + EMPTY_S)), 1)
    source = VideoVisits(name="soak", path=write_clip(scratch / "worker.mp4"), visits=visits)
    return {"hours": hours} | _soak([source], visits, model, runtime)


def _soak(sources: Sequence[Source], visits: int, model: Model, runtime: str, **keys: Any) -> Row:
    began, memory, doing = time.monotonic(), list[float](), dict[str, str]()
    received, faults, gone, files = 0, 0, 0, 0.0
    with (
        running(sources, model, runtime, journal=KEEP_ALL, **packing_site(), **keys) as harness,
        subscribe(harness.endpoint, since=0) as events,
    ):
        harness.status()
        for received, event in enumerate(events, 1):
            faults += event.seq != received
            if event.kind == "start":
                faults += event.person in doing
                doing[event.person] = event.action
            else:
                faults += doing.pop(event.person, None) != event.action
                gone += event.reason != "boundary"
            if gone * min(MEMORY_SAMPLES, visits) >= visits * (len(memory) + 1):
                memory.append(_allocated(harness))
                files = files or harness.memory() - memory[0]
                total = files + memory[-1]
                log.info("%d of %d people, %d events: %.0f MB", gone, visits, received, total)
            if gone == visits or event.reason == "restart":
                break
        memory = [files + mb for mb in (*memory, _allocated(harness))]
        status = harness.status()
        faults += _work_faults(harness, status["work_last_seq"])
    return {
        "people": gone,
        "events": received,
        "work_records": status["work_last_seq"],
        "missing": status["last_seq"] - received + faults + len(doing),
        "restarts": sum(node["restarts"] for node in status["nodes"].values()),
        "first_hour_mb": round(memory[0], 1),
        "last_mb": round(memory[-1], 1),
        "growth_percent": round(100 * (memory[-1] / memory[0] - 1), 2),
        "seconds": round(time.monotonic() - began, 1),
    }


def _allocated(harness: Harness) -> float:
    """Megabytes less libraries and other files, whose share changes as other programs map them."""
    return harness.memory("Pss_Anon") + harness.memory("Pss_Shmem")


def _work_faults(harness: Harness, last_seq: int) -> int:
    """Counts gaps in the work stream, and alerts that are cleared without having been raised."""
    faults, raised = 0, 0
    with subscribe(harness.endpoint, since=0, stream="work") as records:
        for seq, record in enumerate(islice(records, last_seq), 1):
            if record.type == "alert":
                raised += 1 if record.state == "raised" else -1
            faults += record.seq != seq or raised < 0
    return faults
