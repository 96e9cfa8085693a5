"""Chooses and formats the columns that the page shows of each table."""

from collections.abc import Callable, Mapping
from typing import Any

from markupsafe import Markup

from edge.report.figures import HOUR, Figures
from edge.report.page.tables import Column, TableLayout
from edge.report.page.text import clock, decimal, duration, number, share, words
from edge.report.rows import Row
from engines.records import NORMAL_ENDINGS

_LINK = Markup(
    '<a href="#timeline" data-start="{}" data-seconds="{}" data-source="{}" data-person="{}">{}</a>'
)
_LANE = Markup('<button data-lane="{}">{}</button>')
_BAR = Markup('<i style="width: {}; background: {}"></i>')
_SPREAD = Markup('<div><i style="left: {}; width: {}"></i><b style="left: {}"></b></div>')


def layouts(figures: Figures, palette: Mapping[str, str]) -> dict[str, TableLayout]:
    work = _study_layouts(figures) | _strain_layouts() | _handling_layouts(figures)
    return _action_layouts(figures, palette) | work


def _action_layouts(figures: Figures, palette: Mapping[str, str]) -> dict[str, TableLayout]:
    lanes = {lane: index for index, lane in enumerate(figures.spans.tracks)}
    longest = max((row["seconds"] for row in figures.actions), default=0)

    def lane(row: Row) -> str:
        who = row["source"], row["origin"], row["person"]
        return _LANE.format(lanes[who], "/".join(filter(None, who[::2])))  # type: ignore[index]

    def bar(row: Row) -> str:
        return _BAR.format(share(row["seconds"], longest or 1), palette[row["action"]])

    totals = [
        _figure("seconds", "In view", duration),
        _figure("picks", "Picks"),
        _figure("picks_per_hour", "Picks an hour"),
        _figure("places", "Places"),
        _figure("cycle_median", "Pick to place", duration),
        _figure("bent_seconds", "Bent" if figures.by_angle else "Low actions", duration),
        _figure("high_seconds", "Reaching high", duration),
    ]
    stations = figures.work.by_station
    people = [
        Column(*("source", "Station") if stations else ("person", "Person"), lane, "name"),
        Column(
            "first_seen", "First seen", lambda _: Markup('<canvas height="20"></canvas>'), "lane"
        ),
        *(column for column in totals if column.key != "places"),
    ]
    actions = [
        _name("action"),
        _figure("count", "Count"),
        _figure("median_seconds", "Median", duration),
        _figure("seconds", "Time", duration),
        _figure("share", "Share", share),
        Column("", "", bar, "bar"),
    ]
    zone = Column("zone", "Zone", lambda row: row["zone"] or Markup("<em>in no zone</em>"), "name")
    coverage = [
        _figure("gaps", "Gaps"),
        _figure("degraded_seconds", "Degraded", duration),
        _figure("coverage", "Coverage", share),
    ]
    span = [_name("source"), _name("why", style="text"), _when("since", "From")]
    degraded = [
        *span,
        _figure("seconds", "Length", duration),
        _figure("lost_share", "Counted as lost", share),
    ]
    gaps = [
        *span,
        Column(
            "until", "To", lambda row: clock(row["until"]) if row["until"] else "not ended", "when"
        ),
        Column(
            "seconds", "Length", lambda r: "at least " * (not r["until"]) + duration(r["seconds"])
        ),
    ]
    return {
        "people": TableLayout("Stations" if stations else "People", people, whole=True),
        "actions": TableLayout("Actions", actions),
        "zones": TableLayout("Zones", [zone, _name("source"), *totals]),
        "sources": TableLayout("Sources", [_name("source"), _name("origin"), *totals, *coverage]),
        "hours": TableLayout("Hours", [_hour(), _name("source"), *totals]),
        "gaps": TableLayout("Gaps", gaps),
        "degraded": TableLayout("Degraded", degraded),
    }


def _study_layouts(figures: Figures) -> dict[str, TableLayout]:
    longest = max((step["p90_seconds"] or 0 for step in figures.work.study.steps()), default=0)

    def spread(row: Row) -> str:
        low, middle, high = (row[f"{key}_seconds"] for key in ("p10", "median", "p90"))
        parts = () if low is None else (low, high - low, middle)
        return _SPREAD.format(*(share(part, longest or 1) for part in parts)) if parts else ""

    def outcome(row: Row) -> str:
        broken = [] if row["reason"] in NORMAL_ENDINGS else [f"broken off ({row['reason']})"]
        remarks = [f"{key} {row[key]}" for key in ("skipped", "repeated", "unseen") if row[key]]
        if row["partly_seen"] and not row["unseen"]:
            remarks.append("partly seen")
        return ", ".join((["complete"] if row["complete"] else broken) + remarks)

    def between(row: Row) -> str:
        return f"{row['after']} and {row['before']}" if row["within_cycle"] else "two cycles"

    def open_for(row: Row) -> str:
        return duration(row["seconds"]) if row["cleared"] else "not cleared"

    where, who = [_name("source"), _name("procedure")], [_name("person"), _name("worker")]
    length = _figure("seconds", "Length", duration)
    spreads = {"min": "Least", "p10": "10%", "median": "Median", "p90": "90%", "max": "Most"}
    times = [_figure(f"{key}_seconds", heading, duration) for key, heading in spreads.items()]
    counts = {"cycles": "Cycles", "complete": "Complete", "with_skips": "With skips"}
    counts |= {"partly_seen": "Partly seen", "broken_off": "Broken off"}
    passes = [_figure(*count) for count in counts.items()]
    steps = [_name("step"), _figure("count", "Count"), _figure("repeated", "Repeated")]
    steps += [*_item_counts(), *times]
    cycles = [
        Column("longest_step", "Longest step", _longest_step, "name"),
        Column("skipped", "Outcome", outcome, "text"),
        _name("marks", style="text"),
    ]
    skipped = [
        _figure("skipped", "Skipped"),
        _figure("share", "Of cycles", share),
        _when("last_start", "Last in the cycle of", "last_seconds"),
    ]
    rules = [
        _figure("alerts", "Alerts"),
        _figure("standing", "Not cleared"),
        _figure("seconds", "Stood for", duration),
        _when("last_raised", "Last", None),
    ]
    alert = [_name("rule"), _name("text", "What", "text"), Column("seconds", "Stood for", open_for)]
    pause = Column("after", "Between", between, "text")
    return {
        "procedures": TableLayout("Procedures", [*where, *passes, *times[1:4]]),
        "steps": TableLayout("Steps", [*where, *steps, Column("", "", spread, "spread")]),
        "cycles": TableLayout(
            "Cycles", [_when("start", "Start"), length, *where, *who, *cycles], True
        ),
        "pauses": TableLayout(
            "Pauses", [_when("start", "Start"), length, *where, *who, pause], True
        ),
        "skipped": TableLayout("Steps", [*where, _name("step"), *skipped]),
        "rules": TableLayout("Rules", [_name("source"), _name("rule"), _name("cause"), *rules]),
        "alerts": TableLayout("Alerts", [_when("raised", "Raised"), where[0], *who, *alert], True),
    }


def _strain_layouts() -> dict[str, TableLayout]:
    scores = [
        _figure("scored_seconds", "Scored", duration),
        _figure("bent_share", "Bent", share),
        _range("reba_median", "Median REBA", number),
        _range("reba_max", "Highest REBA", number),
        _range("reba_high_share", "REBA 8 or more", share),
        _range("rula_median", "Median RULA", number),
        _range("rula_high_share", "RULA 5 or more", share),
    ]
    station = [
        _figure("lifts", "Lifts"),
        _figure("lifts_over_limit", "Over the limit"),
        _figure("lifts_without_limit", "Not measured"),
    ]
    lifts = [
        _when("start", "Start"),
        *map(_name, ("source", "person", "worker")),
        *(Column(f"{end}_vertical", text, _hands(end)) for end, text in _ENDS.items()),
        _figure("rwl", "Limit, kg", decimal),
        _figure("load_kg", "Load, kg", decimal),
        _figure("index", "Index", decimal),
    ]
    worst = _when("worst", "Worst", None)
    return {
        "strain": TableLayout("Stations", [_name("source", "Station"), *scores, *station, worst]),
        "step_strain": TableLayout(
            "Steps", [*map(_name, ("source", "procedure", "step")), *scores]
        ),
        "lifts": TableLayout("Lifts", lifts, ranked=True),
    }


def _handling_layouts(figures: Figures) -> dict[str, TableLayout]:
    def named(key: str, otherwise: str) -> Column:
        unnamed = Markup("<em>{}</em>").format(otherwise)
        return Column(key, key.capitalize(), lambda r: words(r[key]) if r[key] else unnamed, "name")

    reaches = [
        _figure("reaches", "Reaches"),
        _figure("empty", "Empty"),
        _figure("empty_share", "Empty share", share),
        _figure("unclear", "Unclear"),
    ]
    counts = [*_item_counts(), *(reaches if figures.work.handling.total["reaches"] else ())]
    source, place = _name("source"), named("bin", "in no bin")
    who = [source, named("person", "arms alone"), _name("worker")]
    item = [
        _name("change", "Item"),
        place,
        _name("hand"),
        _figure("confidence", "Confidence", share),
    ]
    reach = [place, _name("hand"), _figure("seconds", "Length", duration)]
    return {
        "bins": TableLayout("Bins", [source, place, *counts]),
        "item_people": TableLayout("People", [*who, *counts]),
        "item_hours": TableLayout("Hours", [_hour(), source, *counts]),
        "items": TableLayout("Items", [_when("time", "When", None), *who, *item], True),
        "empty_reaches": TableLayout("Reaches", [_when("time", "Start"), *who, *reach], True),
    }


_ENDS = {"origin": "From: out, up, turned", "destination": "To: out, up, turned"}


def _hands(end: str) -> Callable[[Row], str]:
    def show(row: Row) -> str:
        out, up, twist = (row[f"{end}_{key}"] for key in ("horizontal", "vertical", "twist"))
        return "unseen" if out is None else f"{out:.2f} m, {up:.2f} m, {twist:.0f}°"

    return show


def _longest_step(row: Row) -> str:
    if row["longest_step"] is None:
        return words(None)
    return Markup("{} <small>{}</small>").format(
        words(row["longest_step"]), duration(row["longest_step_seconds"])
    )


def _name(key: str, heading: str = "", style: str = "name") -> Column:
    return Column(key, heading or key.capitalize(), lambda row: words(row[key]), style)


def _figure(key: str, heading: str, formatter: Callable[[Any], str] = number) -> Column:
    return Column(key, heading, lambda row: formatter(row[key]))


def _range(key: str, heading: str, formatter: Callable[[Any], str]) -> Column:
    """A column of ranges, from a figure with hidden limbs at their best to that at their worst."""

    def show(row: Row) -> str:
        least, most = formatter(row[f"{key}_least"]), formatter(row[key])
        return most if least == most else f"{least.removesuffix('%')}–{most}"

    return Column(key, heading, show)


def _item_counts() -> list[Column]:
    return [_figure("taken", "Taken"), _figure("put", "Put")]


def _hour() -> Column:
    return Column("hour", "Hour", lambda r: _link(r, "hour", HOUR, clock(r["hour"])[:-3]), "when")


def _when(key: str, heading: str, length: str | None = "seconds") -> Column:
    def show(row: Row) -> str:
        return _link(row, key, length and row[length], clock(row[key])) if row[key] else "–"

    return Column(key, heading, show, "when")


def _link(row: Row, key: str, seconds: Any, text: str) -> str:
    """Returns a link that shows the row's instant `key` in the timeline."""
    who = row["source"], row.get("person") or ""
    return _LINK.format(row[key].timestamp(), round(seconds or 0, 2), *who, text)
