"""Draws a Result's timeline with matplotlib."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from edge.api.tables import Period
from edge.history.pairing import PairedAction
from edge.view.palette import colours
from engines.records import Record

WIDTH_IN, LANE_IN, MARGIN_IN = 11.0, 0.4, 1.8
MAX_LANE_NAMES = 30  # with more lanes, they get thinner and only some are named
BAR_HEIGHT = 0.7  # of a lane
DAY_S = 86_400
MARKERS = {  # each kind of record's shape, colour and place within its lane
    "alert raised": ("v", "red", -BAR_HEIGHT / 2),
    "item taken": ("^", "black", BAR_HEIGHT / 2),
    "item put": ("s", "black", BAR_HEIGHT / 2),
}

Lane = tuple[str, str | None]  # a source and a person


def draw_timeline(
    actions: Sequence[PairedAction],
    records: Sequence[Record],
    period: Period | None,
    ax: Axes | None,
) -> Axes:
    """Draw along the local time of day if there is a `period`, and otherwise along `t`."""
    origin = dates.date2num(datetime.fromtimestamp(0).astimezone())

    def along(t: float, time: float) -> float:
        return t if period is None else origin + max(time, period.since) / DAY_S

    lanes: dict[Lane, int] = {}
    bars = defaultdict[tuple[int, str], list[tuple[float, float]]](list)
    for action in actions:
        event = action.event
        lane = lanes.setdefault((event["source"], event["person"]), len(lanes))
        width = (
            period.seconds_of(action.time, action.duration) / DAY_S if period else action.duration
        )
        bars[lane, event["action"]].append((along(action.t, action.time), width))
    marks: dict[str, list[tuple[float, int]]] = {kind: [] for kind in MARKERS}
    for record in records:
        if (kind := _kind_of(record)) in marks:
            lane = lanes.setdefault((record["source"], record["person"]), len(lanes))
            marks[kind].append((along(record["t"], record["time"]), lane))

    ax = ax or _new_axes(len(lanes))
    palette = colours(name for _, name in bars)
    for (lane, name), spans in bars.items():
        ax.broken_barh(spans, (lane - BAR_HEIGHT / 2, BAR_HEIGHT), facecolors=palette[name])
    legend: dict[str, Artist] = {name: Patch(color=colour) for name, colour in palette.items()}
    for kind, (marker, colour, shift) in MARKERS.items():
        if marks[kind]:
            x, y = [x for x, _ in marks[kind]], [lane + shift for _, lane in marks[kind]]
            legend[kind] = ax.scatter(x, y, marker=marker, color=colour, edgecolors="white")
    _label(ax, list(lanes), legend)
    ax.set_xlabel("local time" if period else "t (seconds)")
    if period:
        _show_local_time(ax)
    return ax


def _kind_of(record: Record) -> str:
    if record["type"] == "alert":
        return f"alert {record['state']}"
    return f"item {record['change']}" if record["type"] == "item" else record["type"]


def _new_axes(lanes: int) -> Axes:
    from matplotlib import pyplot

    height = MARGIN_IN + LANE_IN * min(lanes, MAX_LANE_NAMES)
    return pyplot.subplots(figsize=(WIDTH_IN, height), layout="constrained")[1]


def _label(ax: Axes, lanes: Sequence[Lane], legend: dict[str, Artist]) -> None:
    """Name the lanes and the colours. A `$` in a name is text, and no formula."""
    named = range(0, len(lanes), math.ceil(len(lanes) / MAX_LANE_NAMES) or 1)
    ax.set_yticks(named, ["/".join(filter(None, lanes[i])) for i in named], parse_math=False)
    ax.set_ylim(max(len(lanes), 1) - 0.5, -0.5)
    if legend:
        columns = math.ceil(len(legend) / (6 + min(len(lanes), MAX_LANE_NAMES)))
        box = ax.legend(
            legend.values(), legend, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns
        )
        for text in box.get_texts():
            text.set_parse_math(False)


def _show_local_time(ax: Axes) -> None:
    from dateutil.tz import tzlocal  # which matplotlib depends on

    locator = dates.AutoDateLocator(tzlocal())
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tzlocal()))
