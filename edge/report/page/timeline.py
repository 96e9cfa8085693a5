"""The data that scripts/timeline.js draws. Gaps and alerts it takes from their tables."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.report.figures import Figures
from edge.report.page.columns import lane_name
from edge.report.page.tables import TICKS_PER_S
from edge.report.rows import HOUR
from edge.view.palette import CHANGE_COLOURS, USUAL
from edge.view.words import as_words
from engines.dest.card import UNKNOWN

HANDLED = [  # the parts of a bar of items, from the bottom up
    {"what": "taken", "name": "taken", "colour": CHANGE_COLOURS["taken"]},
    {"what": "put", "name": "put down", "colour": CHANGE_COLOURS["put"]},
    {"what": "empty", "name": "empty reaches", "colour": USUAL[UNKNOWN]},
]


def timeline(figures: Figures, palette: Mapping[str, str]) -> dict[str, Any]:
    """Returns the data, with spans as columns of differences that compress to two bytes each."""
    spans, (lanes, lane_of) = figures.spans, figures.lanes
    order = np.lexsort((spans.rows["start"], lane_of))
    rows = spans.rows[order]
    seconds = np.array([rows["start"], rows["end"]]) - figures.since
    start, end = np.rint(seconds * TICKS_PER_S).astype(int)
    lengths = np.bincount(lane_of, minlength=len(lanes)).tolist()
    return {
        "since": figures.since,
        "until": figures.until,
        "ticks": TICKS_PER_S,
        "offsets": _offsets(figures) if figures.dates else [(0.0, -figures.since)],
        "dated": bool(figures.dates),
        "undated": list(figures.undated.items()),
        "actions": [{"name": as_words(name), "colour": palette[name]} for name in spans.actions],
        "order": list(map(spans.actions.index, palette)),
        "zones": spans.zones,
        "wait": (start - np.append(0, end)[:-1]).tolist(),
        "length": (end - start).tolist(),
        "action": rows["action"].tolist(),
        "zone": rows["zone"].tolist(),
        "pick": (spans.rows["counted"] & spans.playing("pick"))[order].astype(int).tolist(),
        "stations": [
            {"source": row["source"], "coverage": row["coverage"], "since": since, "until": until}
            for row, (since, until) in zip(figures.sources, figures.extents.values(), strict=True)
        ],
        "lanes": [
            lane._asdict() | {"name": lane_name(lane._asdict()), "spans": length}
            for lane, length in zip(lanes, lengths, strict=True)
        ],
        "handling": [
            {"source": source, "what": what, "waits": np.diff(ticks, prepend=0).tolist()}
            for (source, what), times in figures.work.handling.timeline().items()
            for ticks in [np.rint((times - figures.since) * TICKS_PER_S).astype(int)]
        ],
        "handled": HANDLED,
    }


def _offsets(figures: Figures) -> list[tuple[float, int]]:
    """Lists the local clock's offsets from UTC, so that every reader sees the same times.

    They reach back to the start of a gap that began before the period.
    """
    since = min([figures.since, *(gap["began"].timestamp() for gap in figures.gaps)])
    changes = [(0.0, time.localtime(since).tm_gmtoff)]
    for unix in range(math.ceil(since / HOUR) * HOUR, int(figures.until) + 1, HOUR):
        if (offset := time.localtime(unix).tm_gmtoff) != changes[-1][1]:
            changes.append((unix, offset))
    return changes
