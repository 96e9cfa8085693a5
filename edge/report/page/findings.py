"""The sentences with which the report opens, each of which leads to the tab that shows more."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from edge.report.page.text import (
    Wording,
    counted,
    duration,
    listed,
    moment,
    number,
    percent,
    share,
)
from edge.report.rows import Row
from edge.report.summary import WELL_COVERED, Summary
from edge.report.work.strain import HIGH_SCORES
from edge.view.words import as_words

Tone = Literal["bad", "warn", "good", "info"]
TONES: tuple[Tone, ...] = ("bad", "warn", "good", "info")  # in the order of the list

MAX_FINDINGS = 6
ON_TAKT = 0.95  # the share of its target below which output is behind
MIN_GAP_S = 600  # for a gap at a well covered station to be worth a sentence
MIN_CHANGE = 0.03  # the same, in the share of their target that two shifts made
MIN_SHARE = 0.01  # the same, of time with high strain or of reaches that were empty


class Finding(NamedTuple):
    """One thing that a supervisor should know."""

    tone: Tone
    tab: str
    lead: str
    detail: str = ""


def findings(summary: Summary, wording: Wording) -> list[Finding]:
    """Returns the most pressing, with trouble first."""
    found = [
        *_signal(summary),
        *_output(summary),
        *_change_of_shift(summary),
        *_strain(summary),
        *_skips(summary, wording),
        *_alerts(summary),
        *_absences(summary),
        *_actions(summary),
    ]
    return sorted(found, key=lambda finding: TONES.index(finding.tone))[:MAX_FINDINGS]


def is_behind(output: Row) -> bool:
    """Whether it lacks a share of its target that matters, and at least one whole cycle."""
    target = output["target"] or 0
    return bool(output["output"] < ON_TAKT * target and output["output"] <= target - 1)


def _signal(summary: Summary) -> Iterator[Finding]:
    figures = summary.figures
    still_out = sorted((g for g in figures.gaps if not g["ended"]), key=lambda gap: gap["began"])
    if still_out:
        first, others = still_out[0], [gap["source"] for gap in still_out[1:]]
        lead = f"{first['source']} has had no signal since {moment(first['began'])}."
        yield Finding(
            "bad", "coverage", lead, f"Also without one: {listed(others)}." if others else ""
        )
    named = {gap["source"] for gap in still_out}
    rest = [row for row in figures.sources if row["source"] not in named]
    poor = [row for row in rest if row["coverage"] is not None and row["coverage"] < WELL_COVERED]
    if poor:
        worst, *more = sorted(poor, key=lambda row: row["coverage"])
        part, others = percent(worst["coverage"]), [row["source"] for row in more]
        lead = f"{worst['source']} had a clear signal for {part} of the time."
        detail = (
            f"Coverage was poor at {listed(others)} too." if others else "Its counts may be low."
        )
        yield Finding("bad", "coverage", lead, detail)
    named |= {row["source"] for row in poor}
    long = (g for g in figures.gaps if g["source"] not in named and g["seconds"] >= MIN_GAP_S)
    if gap := max(long, key=lambda gap: gap["seconds"], default=None):
        lead = f"{gap['source']} had no signal for {duration(gap['seconds'])} of this period."
        began = figures.without_false_dates(gap)["began"]
        yield Finding("warn", "coverage", lead, f"From {moment(began)}.")


def _output(summary: Summary) -> Iterator[Finding]:
    rows = [row for row in summary.station_outputs if row["target"]]
    rows.sort(key=lambda row: row["attainment"])
    if behind := list(filter(is_behind, rows)):
        worst, others = behind[0], list(dict.fromkeys(row["source"] for row in behind))[1:]
        lack = counted(round(worst["target"]) - worst["output"], "cycle")
        detail = f"It made {percent(worst['attainment'])} of its target for {worst['procedure']}."
        detail += f" Also behind: {listed(others)}." if others else ""
        yield Finding("warn", "cycles", f"{worst['source']} was {lack} behind takt.", detail)
    elif rows:
        who = "Every station with a takt" if rows[1:] else rows[0]["source"]
        is_met = all(row["output"] >= round(row["target"]) for row in rows)
        lead = f"{who} {'met' if is_met else 'was close to'} its target."
        made = f"{'The lowest' if rows[1:] else 'It'} made {percent(rows[0]['attainment'])} of it."
        yield Finding("good" if is_met else "info", "cycles", lead, made)
    elif total := summary.total_output:
        lead, rate = (
            f"The output was {counted(total['output'], 'cycle')}.",
            total["output_per_hour"],
        )
        detail = f"That is {number(rate)} an hour at a working station." if rate else ""
        yield Finding("info", "cycles", lead, detail)


def _change_of_shift(summary: Summary) -> Iterator[Finding]:
    rows = [row for row in summary.each_shift if row["attainment"] is not None]
    if len(rows) < 2:
        return
    before, last = (row["attainment"] for row in rows[-2:])
    if abs(last - before) >= MIN_CHANGE:
        verb = "rose" if last > before else "fell"
        tone: Tone = "good" if last > before else "warn" if is_behind(rows[-1]) else "info"
        lead = f"Output {verb} to {percent(last)} of target in the last shift."
        yield Finding(tone, "people", lead, f"The one before made {percent(before)}.")


def _strain(summary: Summary) -> Iterator[Finding]:
    figures = summary.figures
    rows = list(map(figures.without_false_dates, figures.work.strain.stations()))
    if over := +Counter({row["source"]: row["lifts_over_limit"] for row in rows}):
        lead = f"{counted(over.total(), 'lift')} went over the recommended limit."
        yield Finding(
            "warn", "strain", lead, f"At {listed([name for name, _ in over.most_common()])}."
        )
    worst = max(rows, key=lambda row: row["reba_high_share"] or 0, default=None)
    if worst and (worst["reba_high_share"] or 0) >= MIN_SHARE:
        most, least = share(worst["reba_high_share"]), share(worst["reba_high_share_least"])
        part = most if least == most else f"up to {most}"
        lead = f"Posture at {worst['source']} was high-risk for {part} of the time."
        yield Finding("warn", "strain", lead, f"That is a REBA of {HIGH_SCORES['reba']} or more.")
    elif scored := [row for row in rows if row["worst"]]:
        worst = max(scored, key=lambda row: row["reba_max"])
        score = f"{'up to ' * (worst['reba_max_least'] != worst['reba_max'])}{worst['reba_max']}"
        detail = f"At {worst['source']}, {moment(worst['worst'])}."
        yield Finding("info", "strain", f"The worst posture had a REBA of {score}.", detail)


def _skips(summary: Summary, wording: Wording) -> Iterator[Finding]:
    if rows := summary.figures.work.study.skipped():
        most = rows[0]
        lead = f"“{wording.step(most['step'])}” was the step most often skipped."
        detail = (
            f"In {most['skipped']:,} of {counted(most['cycles'], 'cycle')} at {most['source']}."
        )
        yield Finding("warn", "cycles", lead, detail)


def _alerts(summary: Summary) -> Iterator[Finding]:
    # A skipped step has a finding of its own.
    rows = [row for row in summary.figures.work.alerts.rules() if row["cause"] != "skipped"]
    counts = Counter[str]()
    for row in rows:
        counts[row["rule"]] += row["alerts"]
    for rule, count in counts.most_common(1):
        most, *others = (row for row in rows if row["rule"] == rule)
        what = f"A step of {rule} ran over time" if most["cause"] else f"“{rule}” was raised"
        detail = f"{'Most often at' if others else 'At'} {most['source']}."
        yield Finding("warn", "alerts", f"{what} {counted(count, 'time')}.", detail)


def _absences(summary: Summary) -> Iterator[Finding]:
    rows = summary.figures.sources
    if empty := [row["source"] for row in rows if not row["origin"] and row["coverage"]]:
        yield Finding("info", "coverage", f"Nobody was seen at {listed(empty)}.")


def _actions(summary: Summary) -> Iterator[Finding]:
    figures = summary.figures
    items, total = figures.work.handling.total, figures.total
    if (items["empty_share"] or 0) >= MIN_SHARE:
        lead = f"{percent(items['empty_share'])} of reaches came back empty."
        yield Finding("info", "items", lead, "An item that the camera misses looks the same.")
    if items["taken"] or items["put"]:
        lead = (
            f"A camera saw {counted(items['taken'], 'item')} taken, and {items['put']:,} put down."
        )
        yield Finding("info", "items", lead)
    if total["seconds"]:
        most = figures.actions[0]
        lead = f"“{as_words(most['action'])}” took the most time."
        detail = f"{percent(most['share'])} of the {duration(total['seconds'])} in view."
        yield Finding("info", "people", lead, detail)
    if total["cycles"] > 1:
        lead = f"A pick and its place took {duration(total['cycle_median'])} at the median."
        yield Finding(
            "info", "people", lead, f"90% were done within {duration(total['cycle_p90'])}."
        )
