"""Lays out the page's charts. Places and sizes are shares of a chart, from 0 to 1."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from edge.studies.figures.comparison import ComparisonRow
from edge.studies.figures.cycles import CycleRow
from edge.studies.figures.hands import BODY_STATES
from edge.studies.figures.tables import StudyFigures
from edge.studies.figures.yamazumi import station_totals
from edge.studies.text import duration
from engines.study.tracks import RATE

MAX_BARS = 200  # more cycles are drawn as dots
MAX_HISTOGRAM_BARS, MIN_HISTOGRAM_CYCLES = 14, 4
MAX_OVER_MEDIAN = 3  # times the median, at which a chart cuts a longer cycle off
HEADROOM = 1.08


class ChartBox(NamedTuple):
    """A bar, a block or a band along one axis. `kind` is a class of page.css."""

    start: float
    size: float
    kind: str
    label: str = ""
    tip: str = ""
    height: float = 1.0


class ChartAxis(NamedTuple):
    """A scale of seconds."""

    low: float
    high: float

    def place(self, seconds: float) -> float:
        return min(max((seconds - self.low) / (self.high - self.low), 0), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = _round_step((self.high - self.low) / 6)
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.place(number * step), f"{number * step:g}") for number in numbers]


def of(figures: StudyFigures) -> dict[str, Any]:
    longest = max((step.max or 0 for step in figures.steps), default=0)
    return {
        "run_chart": _run_chart(figures),
        "histogram": _histogram(figures),
        "step_axis": ChartAxis(0, max(longest, 1 / RATE)),
        "yamazumi": _yamazumi(figures),
        "hand_chart": _hand_chart(figures),
        "time_bars": _time_bars(figures),
        "pairs": list(_pairs(figures.comparison)),
    }


def _round_step(least: float) -> float:
    """The smallest of 0.1, 0.2, 0.5, 1, 2 and so on that is at least so much."""
    steps = (digit * 10.0**power for power in range(-1, 16) for digit in (1, 2, 5))
    return next(step for step in steps if step >= least)


def _run_chart(figures: StudyFigures) -> dict[str, Any]:
    """Each worker's time in turn, with a bar as wide and as high as each cycle is long."""
    rows: list[Any] = [*figures.cycles, *(row for row in figures.set_apart if row.duration)]
    spans = dict[str, tuple[float, float]]()
    for row in rows:
        first, last = spans.get(row.worker, (math.inf, -math.inf))
        spans[row.worker] = min(first, row.t), max(last, row.t + row.duration)
    whole = sum(last - first for first, last in spans.values()) or 1
    workers, offsets, used = [], dict[str, float](), 0.0
    for worker, (first, last) in spans.items():
        workers.append(ChartBox(used / whole, (last - first) / whole, "", worker))
        offsets[worker], used = used - first, used + last - first
    times = [row.duration for row in figures.timed or figures.cycles]
    top = max(min(max(times), MAX_OVER_MEDIAN * float(np.median(times))), figures.takt or 0)
    axis = ChartAxis(0, HEADROOM * max(top, 1 / RATE))

    def box(row: Any, kind: str, label: str, tip: str, height: float) -> ChartBox:
        start = (row.t + offsets[row.worker]) / whole
        return ChartBox(start, row.duration / whole, kind, label, tip, height)

    bars = [
        box(row, _kind_of(row), str(row.cycle), _tip_of(row), axis.place(row.duration))
        for row in figures.cycles
    ]
    bands = [
        box(row, row.kind.replace(" ", "-"), row.kind, f"{row.kind}: {duration(row.duration)}", 1)
        for row in rows[len(bars) :]
    ]
    dots = defaultdict[str, str](str)  # as the paths of an SVG whose sides are 1000
    for bar in bars if len(bars) > MAX_BARS else ():
        dots[bar.kind] += f"M{1000 * bar.start:.1f} {1000 * (1 - bar.height):.0f}h0"
    return {
        "axis": axis,
        "bars": [] if dots else bars,
        "dots": dots,
        "bands": bands,
        "workers": workers,
        "kinds": {one.kind for one in (*bars, *bands)},
        "seconds": whole,
    }


def _kind_of(row: CycleRow) -> str:
    return "untimed" if row.status != "timed" else "over" if (row.over_takt or 0) > 0 else "timed"


def _tip_of(row: CycleRow) -> str:
    return f"Cycle {row.cycle}: {duration(row.duration)}, {row.status}"


def _histogram(figures: StudyFigures) -> dict[str, Any] | None:
    """Takt is on an edge, and a bar includes its upper one. The last has the outliers too."""
    times = np.array([row.duration for row in figures.timed])
    if len(times) < MIN_HISTOGRAM_CYCLES:
        return None
    usual = float(np.percentile(times, 99, method="higher"))
    width = _round_step((usual - times.min()) / (MAX_HISTOGRAM_BARS - 1))
    origin = figures.takt or 0
    numbers = np.ceil((np.minimum(times, usual + width) - origin) / width - 1e-6).astype(int) - 1
    counts = np.bincount(numbers - numbers.min())
    axis = ChartAxis(origin + (numbers.min() - 1) * width, origin + (numbers.max() + 2) * width)
    bars = []
    for number, count in enumerate(counts.tolist(), numbers.min()):
        low, high = origin + number * width, origin + (number + 1) * width
        span = f"over {low:g} s" if low >= usual else f"{low:g} to {high:g} s"
        kind = "over" if figures.takt and number >= 0 else "timed"
        size, height = 1 / (len(counts) + 2), count / counts.max()
        bars += [ChartBox(axis.place(low), size, kind, f"{count}", span, height)] * bool(count)
    return {"axis": axis, "bars": bars, "shows_takt": axis.low < (figures.takt or -1) < axis.high}


def _yamazumi(figures: StudyFigures) -> dict[str, Any] | None:
    if not (totals := station_totals(figures.yamazumi)):
        return None
    axis = ChartAxis(0, HEADROOM * max(*totals.values(), figures.takt or 0, 1 / RATE))
    stacks, below = defaultdict(list), defaultdict[str, float](float)
    for row in figures.yamazumi:
        kind = {True: "value", False: "no-value", None: "unmarked"}[row.adds_value]
        start, size = axis.place(below[row.station]), axis.place(row.seconds)
        stacks[row.station].append(ChartBox(start, size, kind, row.step, duration(row.seconds)))
        below[row.station] += row.seconds
    return {
        "axis": axis,
        "stacks": [(station, totals[station], blocks) for station, blocks in stacks.items()],
        "kinds": {block.kind for blocks in stacks.values() for block in blocks},
    }


def _hand_chart(figures: StudyFigures) -> dict[str, Any]:
    """The typical cycle: a lane for its steps, for each hand, and for the whole worker."""
    cycle = figures.typical
    assert cycle
    axis = ChartAxis(0, max(cycle.record["duration"], 1 / RATE))

    def box(t: float, seconds: float, kind: str, label: str) -> ChartBox:
        start, end = (axis.place(at - cycle.start) for at in (t, t + seconds))
        return ChartBox(start, end - start, kind, label, f"{label}: {duration(seconds)}")

    lanes = {lane: list[ChartBox]() for lane in ("step", "left", "right", "body")}
    lanes["step"] = [box(v["t"], v["duration"], "step", v["name"]) for v in cycle.record["steps"]]
    for row in figures.hand_chart:
        lanes[row.lane].append(box(row.t, row.duration, row.state, row.state))
    return {"axis": axis, "lanes": lanes, "numbers": [index + 1 for index in cycle.step_numbers]}


def _time_bars(figures: StudyFigures) -> list[list[ChartBox]]:
    """For each row of the hands' table, its working, walking and waiting time."""
    axis, bars = ChartAxis(0, max([1 / RATE, *(row.seconds for row in figures.hands)])), []
    for row in figures.hands:
        seconds = [getattr(row, state) or 0 for state in BODY_STATES]
        spans = zip(np.cumsum([0, *seconds]), seconds, BODY_STATES, strict=False)
        bars.append([ChartBox(axis.place(at), axis.place(s), kind) for at, s, kind in spans if s])
    return bars


def _pairs(rows: Sequence[ComparisonRow]) -> Iterator[dict[str, Any]]:
    for _, group in groupby(rows, lambda row: (row.a, row.b)):
        whole, *steps = own = list(group)
        ends = [abs(end) for row in own for end in (row.difference, row.low, row.high) if end]
        means = [mean for row in steps for mean in (row.mean_a, row.mean_b) if mean]
        reach = HEADROOM * max([1 / RATE, *ends])
        yield {
            "whole": whole,
            "rows": [*steps, whole],
            "means": ChartAxis(0, max([1 / RATE, *means])),
            "differences": ChartAxis(-reach, reach),
        }
