"""Lays out the report's charts, which templates/charts.html draws. Positions are from 0 to 1."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge.report.figures import Figures
from edge.report.page import text
from edge.report.page.columns import OUTCOMES, TIME_USES, bent_heading
from edge.report.rows import HOUR, Elapsed, Row, local
from edge.report.summary import WELL_COVERED, Summary, seconds_of
from edge.report.summary.intervals import Times
from edge.report.summary.output import Output, output_rows
from edge.report.summary.periods import Periods
from edge.report.summary.station_time import StationTime
from edge.view.words import as_words

MAX_HISTOGRAM_BARS = 30
MAX_GRID_LINES = 4
MAX_LABELS = {"narrow": 5, "wide": 10}  # along a chart, by its width
MAX_ACTIONS = 7  # that have a share of their own; the rest are added up
MAX_TRENDS, MAX_TREND_SHIFTS = 4, 42
MIN_TREND_PERIOD_S = 60
MIN_TREND_RANGE = 0.2  # of its greatest value, so that a small change looks small

Formatter = Callable[[float], str]


class Label(NamedTuple):
    """A label along a chart."""

    text: str
    shown: str  # the widths at which there is room for it


class Bar(NamedTuple):
    """One period of a chart of counts."""

    label: Label
    tip: str
    total: int
    parts: Mapping[str, float]  # from the bottom up, by their class
    target: float = 0
    unseen: float = 0  # the share of the period with no signal, or a degraded one
    outside: float = 0  # the share that the report does not cover


class BarChart(NamedTuple):
    """Counts over time or over a scale."""

    name: str
    bars: Sequence[Bar]
    grid: Mapping[int, float]  # each line's count and height
    takts: Sequence[float] = ()


class Share(NamedTuple):
    """One part of a stacked bar of time."""

    name: str
    seconds: float
    share: float
    kind: str = ""  # its class
    colour: str = ""  # for one with no class


class Point(NamedTuple):
    """One period of a trend."""

    x: float
    y: float
    text: str
    tip: str
    is_partial: bool


class Trends(NamedTuple):
    """Some figures across shifts, or across shorter periods where there is only one shift."""

    unit: str
    labels: Sequence[Label]
    lines: Mapping[str, Sequence[Point]]


def output_charts(summary: Summary) -> list[BarChart]:
    """Returns the overview's chart, and then one for each procedure at each station.

    With no procedure, it counts picks, or else the items that were taken.
    """
    if not (outputs := summary.charted_outputs):
        return _count_charts(summary)
    is_one_job = len({output.procedure for output in outputs}) == 1
    charts = [
        _output_chart(summary, one.station.source + f": {one.procedure}" * (not is_one_job), [one])
        for one in outputs
    ]
    name = "All stations" if summary.main_outputs == outputs else "All that have a takt"
    return [_output_chart(summary, name, summary.main_outputs), *charts] if charts[1:] else charts


def _output_chart(summary: Summary, name: str, outputs: Sequence[Output]) -> BarChart:
    rows = output_rows(outputs, summary.periods)
    stations = list(dict.fromkeys(output.station for output in outputs))
    counts = [{outcome: row[outcome] for outcome in OUTCOMES} for row in rows]
    chart = _bar_chart(summary, name, "cycle", stations, counts, [row["target"] for row in rows])
    return chart._replace(takts=sorted({output.takt for output in outputs if output.takt}))


def _count_charts(summary: Summary) -> list[BarChart]:
    figures, times = summary.figures, dict[str, Times]()
    for source in summary.charted:
        if figures.total["picks"]:
            times[source] = figures.pick_times(source)
        elif (taken := figures.work.handling.timeline().get((source, "taken"))) is not None:
            times[source] = taken

    def chart(name: str, sources: Sequence[str]) -> BarChart:
        counts = summary.periods.counts(np.concatenate([times[source] for source in sources]))
        stations = [summary.charted[source] for source in sources]
        noun = "pick" if figures.total["picks"] else "item"
        parts = [{"counted": count} for count in counts.tolist()]
        return _bar_chart(summary, name, noun, stations, parts, [None] * len(parts))

    charts = [chart(source, [source]) for source in times]
    return [chart("All stations", list(times)), *charts] if charts[1:] else charts


def _bar_chart(
    summary: Summary,
    name: str,
    noun: str,
    stations: Sequence[StationTime],
    counts: Sequence[Mapping[str, int]],
    targets: Sequence[float | None],
) -> BarChart:
    periods, totals = summary.periods, [sum(parts.values()) for parts in counts]
    whole = periods.lengths * len(stations)
    outside = 1 - seconds_of(stations, "watched", periods) / whole
    unseen = sum(seconds_of(stations, what, periods) for what in ("no_signal", "degraded")) / whole
    top, grid = _scale(max(*totals, *filter(None, targets), 1))
    starts, bars = periods.edges[:-1].tolist(), []
    for n, label in enumerate(_labels(summary, periods, starts)):
        tip = _bar_tip(noun, counts[n], targets[n], unseen[n], outside[n])
        parts = {key: count / top for key, count in counts[n].items() if count}
        target = (targets[n] or 0) / top
        shares = (round(float(part[n]), 3) for part in (unseen, outside))
        tip = f"{_start(summary, starts[n])}\n{tip}"
        bars.append(Bar(label, tip, totals[n], parts, target, *shares))
    return BarChart(name, bars, grid)


def _bar_tip(
    noun: str, counts: Mapping[str, int], target: float | None, unseen: float, outside: float
) -> str:
    against = "" if target is None else f" of a target of {text.number(target)}"
    lines = [text.counted(sum(counts.values()), noun) + against]
    flawed = (key for key in ("with_skips", "partly_seen") if counts.get(key))
    lines += [f"{counts[key]:,} {OUTCOMES[key].lower()}" for key in flawed]
    remarks = {"had no clear signal": unseen, "is outside the report": outside}
    lines += [f"{part:.0%} of this time {why}" for why, part in remarks.items() if part >= 0.005]
    return "\n".join(lines)


def histogram(figures: Figures) -> BarChart | None:
    """Bins the pick-to-place times. The last bar holds the outliers, which would flatten it."""
    cycles = figures.spans.rows["cycle"][figures.spans.rows["cycle"] >= 0]
    if not len(cycles):
        return None
    usual = max(np.percentile(cycles, 98, method="higher"), 1)
    width = _round_step(usual / (MAX_HISTOGRAM_BARS - 2))
    counts = np.bincount(np.minimum(cycles / width + 1e-6, usual // width + 1).astype(int)).tolist()
    (top, grid), bars = _scale(max(counts)), []
    for n, label in enumerate(_thinned([f"{n * width:g} s" for n in range(len(counts))])):
        until = "up" if n > usual // width else f"to {(n + 1) * width:g} s"
        tip = f"{counts[n]:,} from {label.text} {until}"
        bars.append(Bar(label, tip, counts[n], {"counted": counts[n] / top}))
    return BarChart("Pick to place", bars, grid)


def time_shares(rows: Sequence[Row]) -> list[Share]:
    """Returns the uses of some stations' time, from their rows of `station_time`."""
    whole = sum(row["seconds"] for row in rows)
    uses = {use: sum(row[f"{use}_seconds"] for row in rows) for use in TIME_USES}
    return [Share(TIME_USES[use], s, s / whole, use) for use, s in uses.items() if s >= 0.05]


def action_shares(figures: Figures, palette: Mapping[str, str]) -> list[Share]:
    """Returns the actions that took the most time, and then the rest as one."""
    shares = [
        Share(
            as_words(row["action"]),
            row["seconds"],
            row["share"],
            colour=palette[row["action"]],
        )
        for row in figures.actions
        if row["share"]
    ]
    if len(rest := shares[MAX_ACTIONS:]) > 1:
        seconds, share = sum(one.seconds for one in rest), sum(one.share for one in rest)
        shares[MAX_ACTIONS:] = [Share(f"{len(rest)} more", seconds, share, "outside")]
    return shares


def trends(summary: Summary) -> Trends | None:
    """Returns None if there are not two periods that are long enough to compare."""
    periods, rows = summary.shifts, summary.each_shift[-MAX_TREND_SHIFTS:]
    if not periods or len(rows) < 2:
        periods, rows = summary.periods, summary.rates(summary.periods)
    starts, lines = [row["start"].timestamp() for row in rows], dict[str, list[Point]]()
    for name, key, formatter in _trend_figures(summary, rows):
        if any(row[key] for row in rows) and len(lines) < MAX_TRENDS:
            lines[name] = _points(summary, rows, key, formatter)
    if len(rows) < 2 or not lines or periods.lengths[0] < MIN_TREND_PERIOD_S:
        return None
    return Trends(periods.unit, _labels(summary, periods, starts), lines)


def _trend_figures(summary: Summary, rows: Sequence[Row]) -> list[tuple[str, str, Formatter]]:
    has_target = any(row["attainment"] is not None for row in rows)
    return [
        ("Output, of target", "attainment", text.percent)
        if has_target
        else ("Cycles an hour", "output_per_hour", text.number),
        ("Median cycle", "median_seconds", text.duration),
        ("With skips", "skipped_share", text.share),
        (bent_heading(summary.figures), "bent_share", text.share),
        ("Picks an hour", "picks_per_hour", text.number),
        ("Alerts an hour", "alerts_per_hour", text.decimal),
        ("No signal", "no_signal_share", text.share),
    ]


def _points(summary: Summary, rows: Sequence[Row], key: str, formatter: Formatter) -> list[Point]:
    values = {n: row[key] for n, row in enumerate(rows) if row[key] is not None}
    low, high = min(values.values()), max(values.values())
    extent, points = max(high - low, MIN_TREND_RANGE * high), []
    for n, value in values.items():
        seen = rows[n]["watched_share"] * (1 - rows[n]["no_signal_share"])
        tip = f"From {_start(summary, rows[n]['start'].timestamp())}\n{formatter(value)}"
        tip += f"\nOnly {seen:.0%} of it was seen" * (seen < WELL_COVERED)
        x, y = (n + 0.5) / len(rows), 0.5 + (value - (low + high) / 2) / extent
        points.append(Point(x, y, formatter(value), tip, seen < WELL_COVERED))
    return points


def _start(summary: Summary, unix: float) -> str:
    figures = summary.figures
    return text.moment(local(unix) if figures.dates else Elapsed(round(unix - figures.since), 0))


def _labels(summary: Summary, periods: Periods, starts: Sequence[float]) -> list[Label]:
    """Names each period by its start. A line break parts the day from the time."""

    def name(unix: float) -> str:
        if not summary.figures.dates:
            return _start(summary, unix)
        at = local(unix)
        if "day" in periods.unit:
            return f"{at.day} {at:%b}"
        has_days = periods.unit == "shift" or starts[-1] - starts[0] >= 24 * HOUR
        time = f"{at:%H:%M:%S}" if periods.lengths[0] < 60 else f"{at:%H:%M}"
        return f"{at.day} {at:%b}\n" * has_days + time

    return _thinned(list(map(name, starts)))


def _thinned(texts: Sequence[str]) -> list[Label]:
    steps = {width: math.ceil(len(texts) / most) for width, most in MAX_LABELS.items()}
    return [
        Label(one, " ".join(width for width, step in steps.items() if n % step == 0))
        for n, one in enumerate(texts)
    ]


def _scale(most: float) -> tuple[float, dict[int, float]]:
    """Returns the count at the top of a chart that must show `most`, and its grid."""
    top, step = 1.12 * most, round(_round_step(max(most / MAX_GRID_LINES, 1)))
    return top, {count: count / top for count in range(0, math.floor(top) + 1, step)}


def _round_step(least: float) -> float:
    """Returns the first of 0.1, 0.2, 0.5, 1, 2, 5 and so on that is at least so great."""
    steps = (step * 10.0**power for power in range(-1, 12) for step in (1, 2, 5))
    return next(step for step in steps if step >= least)
