"""The job that tries zones, bins, procedures and rules on a recording, before they are saved."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from calibration.skeleton import PELVIS, WRISTS
from edge.config import load_with_model
from edge.console.files import read_json
from edge.console.review.take import BODIES, INFO
from edge.console.task import Task
from engines.records import Record
from engines.work.site import Site

MAX_LISTED_RECORDS = 200  # cycles and alerts
MAX_TRAIL_POINTS = 1500


def run_trial(
    task: Task, config: str, folder: str, source: str, sites: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """Replays the cached take as `source` with each of some Sites, and summarises each result."""
    from edge.console.review.guess import replay_take

    model, cache = load_with_model(Path(config))[1], Path(folder)
    found = {"trail": _trail(cache), "start": read_json(cache / INFO)["start"]}
    for name, site in sites.items():
        text, zones, records = f"Trying the {name} config", Counter[str](), list[Any]()
        for output in replay_take(task, text, model, cache, source, Site.of(site)):
            zones.update(e.zone for e in output.events if e.kind == "start" and e.zone)
            records += output.records
        found[name] = _summary(records, zones)
    return found


def _summary(records: list[Record], zones: Counter[str]) -> dict[str, Any]:
    cycles = [record for record in records if record["type"] == "cycle"]
    alerts = [r for r in records if r["type"] == "alert" and r["state"] == "raised"]
    times: dict[str, list[float]] = {}
    for cycle in (cycle for cycle in cycles if cycle["complete"]):
        times.setdefault(cycle["procedure"], []).append(cycle["duration"])
    return {
        "zones": zones,
        "reaches": Counter(record["bin"] for record in records if record["type"] == "reach"),
        "cycles": Counter(cycle["procedure"] for cycle in cycles if cycle["complete"]),
        "incomplete": Counter(
            cycle["procedure"]
            for cycle in cycles
            if not (cycle["complete"] or cycle["partly_seen"])
        ),
        "partly_seen": Counter(cycle["procedure"] for cycle in cycles if cycle["partly_seen"]),
        "usual": {name: round(median(own), 1) for name, own in times.items()},
        "alerts": Counter(alert["rule"] for alert in alerts),
        "records": sorted([*cycles, *alerts], key=lambda record: record["t"])[:MAX_LISTED_RECORDS],
    }


def _trail(folder: Path) -> dict[str, list[list[float]]]:
    """Returns where people stood and where their hands were, to draw zones and bins around."""
    bodies = np.load(folder / BODIES, mmap_mode="r")["values"]
    bodies = np.array(bodies[:: len(bodies) // MAX_TRAIL_POINTS + 1], float)
    points = {"pelvis": bodies[:, PELVIS], "wrists": bodies[:, WRISTS].reshape(-1, 3)}
    return {name: p[np.isfinite(p).all(axis=1)].round(2).tolist() for name, p in points.items()}
