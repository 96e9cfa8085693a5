"""The data that timeline.js draws."""

import math
import time
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from edge.report.figures import HOUR, Figures
from edge.report.page.tables import MAX_ROWS
from edge.view.palette import CHANGE_COLOURS, USUAL
from engines.dest.card import UNKNOWN

TICKS_PER_S = 100
HANDLED = [  # the parts of a bar of items, from the bottom up
    {"what": "taken", "name": "taken", "colour": CHANGE_COLOURS["taken"]},
    {"what": "put", "name": "put down", "colour": CHANGE_COLOURS["put"]},
    {"what": "empty", "name": "empty reaches", "colour": USUAL[UNKNOWN]},
]


def timeline(figures: Figures, palette: Mapping[str, str]) -> dict[str, Any]:
    """Returns the data, with spans as columns of differences that compress to two bytes each."""
    spans, rows = figures.spans, figures.spans.rows
    seconds = np.array([rows["start"], rows["end"]]) - figures.since
    start, end = np.rint(seconds * TICKS_PER_S).astype(int)
    lengths = np.bincount(rows["track"], minlength=len(spans.tracks)).tolist()
    return {
        "since": figures.since,
        "until": figures.until,
        "ticks": TICKS_PER_S,
        "offsets": _offsets(figures) if figures.dates else [(0.0, -figures.since)],
        "dated": bool(figures.dates),
        "undated": list(figures.undated.items()),
        "actions": [{"name": action, "colour": palette[action]} for action in spans.actions],
        "order": list(map(spans.actions.index, palette)),
        "zones": spans.zones,
        "wait": (start - np.append(0, end)[:-1]).tolist(),
        "length": (end - start).tolist(),
        "action": rows["action"].tolist(),
        "zone": rows["zone"].tolist(),
        "pick": (rows["counted"] & spans.playing("pick")).astype(int).tolist(),
        "lanes": [
            {"source": lane.source, "person": lane.person, "spans": length}
            for lane, length in zip(spans.tracks, lengths, strict=True)
        ],
        "handling": [
            {"source": source, "what": what, "waits": np.diff(ticks, prepend=0).tolist()}
            for (source, what), times in figures.work.handling.timeline().items()
            for ticks in [np.rint((times - figures.since) * TICKS_PER_S).astype(int)]
        ],
        "handled": HANDLED,
        "gaps": [
            {"source": gap["source"], "why": gap["why"], "start": at, "end": at + gap["seconds"]}
            for gap in figures.gaps
            for at in [gap["since"].timestamp()]
        ],
        "degraded": [
            {"source": span["source"], "why": f"degraded, {span['why']}", "start": at}
            | {"end": at + span["seconds"]}
            for span in islice(figures.degraded, MAX_ROWS)
            for at in [span["since"].timestamp()]
        ],
        "alerts": [
            {"source": alert["source"], "why": f"{alert['rule']}, {alert['text']}", "start": at}
            | {"end": alert["cleared"].timestamp() if alert["cleared"] else figures.until}
            for alert in islice(figures.work.alerts.each(), MAX_ROWS)
            for at in [alert["raised"].timestamp()]
        ],
    }


def _offsets(figures: Figures) -> list[tuple[float, int]]:
    """Lists the local clock's offsets from UTC, so that every reader sees the same times."""
    changes = [(0.0, time.localtime(figures.since).tm_gmtoff)]
    for unix in range(math.ceil(figures.since / HOUR) * HOUR, int(figures.until) + 1, HOUR):
        if (offset := time.localtime(unix).tm_gmtoff) != changes[-1][1]:
            changes.append((unix, offset))
    return changes
