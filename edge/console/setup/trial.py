"""The job that tries zones, bins, procedures and rules on a recording, before they are saved."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from calibration.poses import JOINT
from edge.config import load_with_model
from edge.console.files import read_json
from edge.console.review.take import ABOUT, BODIES
from edge.console.task import Task
from engines.work.records import Record
from engines.work.site import Site

LISTED = 200  # cycles and alerts
TRAIL = 1500  # points


def try_out(
    task: Task, config: str, folder: str, source: str, setups: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """Each of the `setups` is a Site. The take stands for `source`."""
    from edge.console.review.guess import recognise
    from engines.work.monitor import WorkMonitor

    chosen, monitors, areas = load_with_model(Path(config))[1], {}, {}
    for name, setup in setups.items():
        areas[name] = (site := Site.of(setup)).zones_of(source)
        monitors[name] = WorkMonitor(source, "replay", chosen.card, site, areas[name])
    places = []
    for poses, steps, updates in recognise(task, chosen, Path(folder), "Trying it"):
        places += [c.position for *_, changes in updates for c in changes if c.kind == "start"]
        for monitor in monitors.values():
            monitor.take(poses, steps, updates)

    found = {"trail": _trail(Path(folder)), "start": read_json(Path(folder, ABOUT))["start"]}
    for name, monitor in monitors.items():
        monitor.close()
        where = (
            next((z.name for z in areas[name] if at and z.holds(*at[:2])), "") for at in places
        )
        found[name] = _summary(monitor.drain(), Counter(filter(None, where)))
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
        "records": sorted([*cycles, *alerts], key=lambda record: record["t"])[:LISTED],
    }


def _trail(folder: Path) -> dict[str, list[list[float]]]:
    """Where people stood and where their hands were, to draw zones and bins around."""
    bodies = np.load(folder / BODIES, mmap_mode="r")["values"]
    bodies = np.array(bodies[:: len(bodies) // TRAIL + 1], float)
    parts = {"pelvis": ["pelvis"], "wrists": ["left_wrist", "right_wrist"]}
    points = {
        name: bodies[:, [JOINT[j] for j in own]].reshape(-1, 3) for name, own in parts.items()
    }
    return {name: p[np.isfinite(p).all(axis=1)].round(2).tolist() for name, p in points.items()}
