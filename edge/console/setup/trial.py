"""The job that tries zones, bins, procedures and rules on a recording, before they are saved."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from calibration.skeleton import PELVIS, WRISTS
from edge.config import load_with_model
from edge.console.files import read_json
from edge.console.review.take import BODIES, HANDS, INFO, ITEMS
from edge.console.task import Task
from engines.records import Record
from engines.work.reaches.pictures import grip
from engines.work.site import Site

MAX_LISTED_RECORDS = 200  # of cycles and alerts, and as many of items and empty reaches
MAX_TRAIL_POINTS = 1500


def run_trial(
    task: Task, config: str, folder: str, sites: dict[str, tuple[str, dict[str, Any]]]
) -> dict[str, Any]:
    """Replays the cached take with each pair of a source's name and a Site, and sums each up."""
    from edge.console.review.guess import replay_take

    model, cache = load_with_model(Path(config))[1], Path(folder)
    info, has_looked = read_json(cache / INFO), read_json(cache / ITEMS) is not None
    trail = _trail(cache) | {"grips": _grips(cache, info.get("cameras", []))}
    found = {"trail": trail, "start": info["start"], "looked_for_items": has_looked}
    for name, (source, site) in sites.items():
        text, zones, records = f"Trying the {name} config", Counter[str](), list[Any]()
        for output in replay_take(task, text, model, cache, source, Site.of(site)):
            zones.update(e.zone for e in output.events if e.kind == "start" and e.zone)
            records += output.records
        found[name] = _summary(records, zones)
    return found


def _summary(records: list[Record], zones: Counter[str]) -> dict[str, Any]:
    cycles = [record for record in records if record["type"] == "cycle"]
    alerts = [r for r in records if r["type"] == "alert" and r["state"] == "raised"]
    items = [record for record in records if record["type"] == "item"]
    empty = [record for record in records if record["type"] == "reach" and record.get("empty")]
    listed = [*_earliest([*cycles, *alerts]), *_earliest([*items, *empty])]
    times: dict[str, list[float]] = {}
    for cycle in (cycle for cycle in cycles if cycle["complete"]):
        times.setdefault(cycle["procedure"], []).append(cycle["duration"])
    return {
        "zones": zones,
        "reaches": Counter(record["bin"] for record in records if record["type"] == "reach"),
        "empty": Counter(reach["bin"] for reach in empty),
        "taken": Counter(item["bin"] or "" for item in items if item["change"] == "taken"),
        "put": Counter(item["bin"] or "" for item in items if item["change"] == "put"),
        "cycles": Counter(cycle["procedure"] for cycle in cycles if cycle["complete"]),
        "incomplete": Counter(
            cycle["procedure"]
            for cycle in cycles
            if not (cycle["complete"] or cycle["partly_seen"])
        ),
        "partly_seen": Counter(cycle["procedure"] for cycle in cycles if cycle["partly_seen"]),
        "usual": {name: round(median(own), 1) for name, own in times.items()},
        "alerts": Counter(alert["rule"] for alert in alerts),
        "records": sorted(listed, key=lambda record: record["t"]),
    }


def _earliest(records: list[Record]) -> list[Record]:
    return sorted(records, key=lambda record: record["t"])[:MAX_LISTED_RECORDS]


def _trail(folder: Path) -> dict[str, list[list[float]]]:
    """Returns where people stood and where their hands were, to draw zones and bins around."""
    bodies = np.load(folder / BODIES, mmap_mode="r")["values"]
    bodies = np.array(bodies[:: len(bodies) // MAX_TRAIL_POINTS + 1], float)
    points = {"pelvis": bodies[:, PELVIS], "wrists": bodies[:, WRISTS].reshape(-1, 3)}
    return {name: p[np.isfinite(p).all(axis=1)].round(2).tolist() for name, p in points.items()}


def _grips(folder: Path, cameras: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns where hands were in the cameras' pictures, to draw bins around."""
    if not cameras:
        return []
    hands = np.load(folder / HANDS, mmap_mode="r")
    return [
        {"camera": cameras[hand["camera"]]["name"], "pixel": pixel.astype(float).round(3).tolist()}
        for hand in hands[:: len(hands) // MAX_TRAIL_POINTS + 1]
        if np.isfinite(pixel := grip(hand["pixels"])).all()
    ]
