"""Chooses the columns that the page shows of each table, and their headings."""

from collections.abc import Callable
from typing import Any

from edge.report.figures import Figures
from edge.report.page.tables import Column, Format, TableLayout
from edge.report.page.text import Wording, number, share
from edge.report.rows import Row
from edge.view.words import as_words
from engines.records import NORMAL_ENDINGS

TIME_USES = {
    "in_cycles": "In cycles",
    "between_cycles": "Between cycles",
    "in_view": "Someone in view",
    "nobody": "Nobody there",
    "degraded": "Degraded, nobody seen",
    "no_signal": "No signal",
}
OUTCOMES = {"complete": "Complete", "with_skips": "With skips", "partly_seen": "Partly seen"}

STATION, PROCEDURE = Column("source", "Station", "name"), Column("procedure", "Procedure", "name")
# Few sites have badges, and a report by station has no people.
WORKER = Column("worker", "Worker", "name", is_optional=True)
PERSON = Column("person", "Person", "name", is_optional=True)
HOUR = Column("hour", "Hour", "hour")
START, LENGTH = (
    Column("start", "Start", "when", length="seconds"),
    Column("seconds", "Length", "duration"),
)
ITEMS = [Column("taken", "Taken", is_optional=True), Column("put", "Put", is_optional=True)]


def layouts(figures: Figures, wording: Wording) -> dict[str, TableLayout]:
    return {
        **_action_layouts(figures),
        **_output_layouts(figures),
        **_study_layouts(wording),
        **_alert_layouts(wording),
        **_strain_layouts(wording),
        **_handling_layouts(figures),
    }


def lane_name(lane: Row) -> str:
    """A worker's badge, or else their track. A station's one lane has neither."""
    if lane["worker"] is not None:
        return str(lane["worker"])
    return "Everyone" if lane["person"] is None else f"Person {lane['person']}"


def bent_heading(figures: Figures) -> str:
    return "Bent" if figures.by_angle else "Low actions"


def _action_layouts(figures: Figures) -> dict[str, TableLayout]:
    totals = [
        Column("seconds", "In view", "duration"),
        Column("picks", "Picks"),
        Column("picks_per_hour", "Picks an hour"),
        Column("places", "Places"),
        Column("cycle_median", "Pick to place", "duration"),
        Column("bent_seconds", bent_heading(figures), "duration"),
        Column("high_seconds", "Reaching high", "duration"),
    ]
    first_seen = Column("first_seen", "First seen", "when")
    workers = [Column("worker", "Worker", "lane", lane_name), STATION, first_seen]
    actions = [
        Column("action", "Action", "action", lambda row: as_words(row["action"])),
        Column("count", "Count"),
        Column("median_seconds", "Median", "duration"),
        Column("seconds", "Time", "duration"),
        Column("share", "Share", "share"),
    ]
    coverage = [
        Column("origin", "Origin", "name"),
        Column("gaps", "Gaps"),
        Column("gap_seconds", "No signal", "duration"),
        Column("degraded_seconds", "Degraded", "duration"),
        Column("coverage", "Coverage", "share"),
    ]
    span = [
        Column("why", "Why", "text"),
        Column("began", "From", "when", length="seconds"),
        Column("ended", "To", "when", _otherwise("ended", "not ended")),
        Column("seconds", "In this period", "duration"),
    ]
    lost = Column("lost_share", "Counted as lost", "share")
    uses = [Column(f"{use}_seconds", name, "duration") for use, name in TIME_USES.items()]
    return {
        "workers": TableLayout("People", [*workers, *totals]),
        "actions": TableLayout("Actions", actions),
        "zones": TableLayout("Zones", [_named("zone", "in no zone"), STATION, *totals]),
        "sources": TableLayout("Stations", [STATION, *totals]),
        "hours": TableLayout("Hours", [HOUR, STATION, *totals]),
        "station_time": TableLayout("Stations", [STATION, *uses]),
        "coverage": TableLayout("Stations", [STATION, *coverage]),
        "gaps": TableLayout("Gaps", [STATION, *span]),
        "degraded": TableLayout("Spans", [Column("source", "Source", "name"), *span, lost]),
    }


def _output_layouts(figures: Figures) -> dict[str, TableLayout]:
    takt = Column("takt", "Takt", "duration", is_optional=True)
    made = [
        Column("output", "Output", is_optional=True),
        Column("target", "Target", is_optional=True),
        Column("attainment", "Of target", "share", is_optional=True),
    ]
    parts = [Column(*outcome) for outcome in OUTCOMES.items()]
    output = [STATION, PROCEDURE, takt, Column("due_seconds", "Working time", "duration")]
    output += [*made, *parts]
    shifts = [
        START._replace(heading="Shift of"),
        Column("staffed_seconds", "Staffed", "duration"),
        *made,
        Column("median_seconds", "Median cycle", "duration", is_optional=True),
        Column("skipped_share", "With skips", "share", is_optional=True),
        Column("picks_per_hour", "Picks an hour"),
        Column("bent_share", bent_heading(figures), "share"),
        Column("alerts", "Alerts"),
        Column("no_signal_share", "No signal", "share"),
        LENGTH._replace(is_hidden=True),
    ]
    return {
        "output": TableLayout("Procedures", output),
        "output_hours": TableLayout("Hours", [HOUR, *output]),
        "shifts": TableLayout("Shifts", shifts),
    }


def _study_layouts(wording: Wording) -> dict[str, TableLayout]:
    def outcome(row: Row) -> str:
        broken = [] if row["reason"] in NORMAL_ENDINGS else [f"broken off ({row['reason']})"]
        remarks = [
            f"{key} {'; '.join(map(wording.step, row[key].split('; ')))}"
            for key in ("skipped", "repeated", "unseen")
            if row[key]
        ]
        if row["partly_seen"] and not row["unseen"]:
            remarks.append("partly seen")
        return ", ".join((["complete"] if row["complete"] else broken) + remarks)

    def between(row: Row) -> str:
        steps = wording.step(row["after"]), wording.step(row["before"])
        return " and ".join(steps) if row["within_cycle"] else "two cycles"

    where, step = [STATION, PROCEDURE], _step(wording)
    spreads = {"min": "Least", "p10": "10%", "median": "Median", "p90": "90%", "max": "Most"}
    times = [Column(f"{key}_seconds", heading, "duration") for key, heading in spreads.items()]
    counts = {"cycles": "Cycles", **OUTCOMES, "broken_off": "Broken off"}
    steps = [step, Column("count", "Count"), Column("repeated", "Repeated"), *ITEMS, *times]
    each = [START, LENGTH, *where, WORKER, PERSON]
    cycles = [
        _step(wording, "longest_step", "Longest step"),
        Column("longest_step_seconds", "Its time", "duration"),
        Column("outcome", "Outcome", "text", outcome),
        Column("marks", "Marks", "text", is_optional=True),
    ]
    skipped = [
        Column("skipped", "Skipped"),
        Column("share", "Of cycles", "share"),
        Column("last_start", "Last in the cycle of", "when", length="last_seconds"),
        Column("last_seconds", "", "duration", is_hidden=True),
    ]
    passes = [Column(*count) for count in counts.items()]
    return {
        "procedures": TableLayout("Procedures", [*where, *passes, *times[1:4]]),
        "steps": TableLayout("Steps", [*where, *steps, Column("spread", "", "spread")]),
        "cycles": TableLayout("Cycles", [*each, *cycles], True),
        "pauses": TableLayout("Pauses", [*each, Column("after", "Between", "text", between)], True),
        "skipped": TableLayout("Steps", [*where, step, *skipped]),
    }


def _alert_layouts(wording: Wording) -> dict[str, TableLayout]:
    rule = Column("rule", "Rule", "name")
    rules = [
        Column("cause", "Cause", "name", is_optional=True),
        Column("alerts", "Alerts"),
        Column("standing", "Not cleared"),
        Column("seconds", "Stood for", "duration"),
        Column("last_raised", "Last", "when"),
    ]
    alerts = [
        Column("raised", "Raised", "when", length="seconds"),
        *(STATION, WORKER, PERSON, rule),
        Column("text", "What", "text", lambda row: wording.alert(row["text"])),
        Column("seconds", "Stood for", "duration", _otherwise("cleared", "not cleared")),
    ]
    return {
        "rules": TableLayout("Rules", [STATION, rule, *rules]),
        "alerts": TableLayout("Alerts", alerts, True),
    }


def _strain_layouts(wording: Wording) -> dict[str, TableLayout]:
    scores = [
        Column("scored_seconds", "Scored", "duration"),
        Column("bent_share", "Bent", "share"),
        _range("reba_median", "Median REBA", "number"),
        _range("reba_max", "Highest REBA", "number"),
        _range("reba_high_share", "REBA 8 or more", "share"),
        _range("rula_median", "Median RULA", "number"),
        _range("rula_high_share", "RULA 5 or more", "share"),
    ]
    station = [
        Column("lifts", "Lifts"),
        Column("lifts_over_limit", "Over the limit"),
        Column("lifts_without_limit", "Not measured"),
        Column("worst", "Worst", "when"),
    ]
    lifts = [START, LENGTH._replace(is_hidden=True), STATION, WORKER, PERSON]
    for end, word in (("origin", "From"), ("destination", "To")):
        out = f"{end}_horizontal"
        lifts += [
            Column(out, f"{word}: out, m", "metres", _otherwise(out, "unseen")),
            Column(f"{end}_vertical", f"{word}: up, m", "metres"),
            Column(f"{end}_twist", f"{word}: turn, °"),
        ]
    limits = {"rwl": "Limit, kg", "load_kg": "Load, kg", "index": "Index"}
    lifts += [Column(key, heading, "decimal") for key, heading in limits.items()]
    return {
        "strain": TableLayout("Stations", [STATION, *scores, *station]),
        "step_strain": TableLayout("Steps", [STATION, PROCEDURE, _step(wording), *scores]),
        "lifts": TableLayout("Lifts", lifts, True),
    }


def _handling_layouts(figures: Figures) -> dict[str, TableLayout]:
    reaches = [
        Column("reaches", "Reaches"),
        Column("empty", "Empty"),
        Column("empty_share", "Empty share", "share"),
        Column("unclear", "Unclear"),
    ]
    counts = [*ITEMS, *(reaches if figures.work.handling.total["reaches"] else ())]
    place, hand = _named("bin", "in no bin"), Column("hand", "Hand", "name")
    who = [STATION, WORKER, _named("person", "arms alone")._replace(is_optional=True)]
    item = [
        Column("change", "Item", "name"),
        place,
        hand,
        Column("confidence", "Confidence", "share"),
    ]
    return {
        "bins": TableLayout("Bins", [STATION, place, *counts]),
        "item_people": TableLayout("People", [*who, *counts]),
        "item_hours": TableLayout("Hours", [HOUR, STATION, *counts]),
        "items": TableLayout("Items", [Column("time", "When", "when"), *who, *item], True),
        "empty_reaches": TableLayout(
            "Reaches", [START._replace(key="time"), *who, place, hand, LENGTH], True
        ),
    }


def _step(wording: Wording, key: str = "step", heading: str = "Step") -> Column:
    return Column(key, heading, "name", lambda row: row[key] and wording.step(row[key]))


def _named(key: str, otherwise: str) -> Column:
    return Column(key, key.capitalize(), "name", lambda row: row[key] or otherwise)


def _otherwise(key: str, text: str) -> Callable[[Row], str | None]:
    """Gives a column this text in the rows whose `key` has no value."""
    return lambda row: text if row[key] is None else None


def _range(key: str, heading: str, form: Format) -> Column:
    """A column of ranges, from a figure with hidden limbs at their best to that at their worst."""
    formatter: Callable[[Any], str] = share if form == "share" else number

    def text(row: Row) -> str | None:
        least, most = formatter(row[f"{key}_least"]), formatter(row[key])
        return None if least == most else f"{least.removesuffix('%')}–{most}"

    return Column(key, heading, form, text)
