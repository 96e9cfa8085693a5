"""A study's main findings in sentences, with which its page opens and its command ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.report.page.text import counted
from edge.report.work.strain import HIGH_SCORES
from edge.studies.figures.comparison import LONGER, MIN_CYCLES, SHORTER, TOO_FEW, UNCLEAR
from edge.studies.figures.cycles import most_different
from edge.studies.figures.hands import BODY_STATES
from edge.studies.figures.tables import StudyFigures
from edge.studies.figures.workers import CHANGE_OF_WORKER
from edge.studies.figures.yamazumi import station_totals
from edge.studies.text import duration, signed
from engines.study.tracks import RATE

MIN_SHARE = 0.005  # which is the least that shows as 1%


class StudyFinding(NamedTuple):
    """One finding, and the section of the page that shows more."""

    section: str
    text: str
    is_warning: bool = False


def findings(figures: StudyFigures) -> list[StudyFinding]:
    if not figures.cycles:
        return [StudyFinding("", _why_no_cycle(figures))]
    topics = _cycles, _left_out, _steps, _line, _hands, _comparison, _postures
    return [finding for topic in topics for finding in topic(figures)]


def _why_no_cycle(figures: StudyFigures) -> str:
    study = figures.study
    if not study.tracks:
        return "Nothing repeats: nobody was seen."
    times = defaultdict(list)
    for track in study.tracks:
        times[track.source].append(track.t)
    seen = duration(sum(len(np.unique(np.concatenate(own))) for own in times.values()) / RATE)
    if study.template:
        return f"No pass through the template's steps was found in {seen} of work."
    return f"Nothing repeats in {seen} of work, so there is no cycle time and no template."


def _cycles(figures: StudyFigures) -> Iterator[StudyFinding]:
    spread, steps = figures.spread, counted(len(figures.steps), "step")
    if spread.median is None:
        yield StudyFinding("cycles", "No cycle was whole and unbroken, so none is timed.", True)
        return
    if spread.cycles == 1:
        text = f"The one timed cycle of {steps} takes {duration(spread.median)}."
    else:
        text = (
            f"The cycle of {steps} takes {duration(spread.median)} at the median, and from "
            f"{duration(spread.min)} to {duration(spread.max)} over {spread.cycles:,} timed cycles."
        )
    period = figures.median_period
    if period and period - spread.median > 1 / RATE:
        text += f" With the wait between cycles, one starts every {duration(period)}."
    yield StudyFinding("cycles", text)
    if figures.study.template and not figures.study.template.frames:
        text = "The hands' paths do not repeat, so a cycle runs from a thing's take to its put."
        yield StudyFinding("cycles", text)
    if takt := figures.takt:
        over, verb = figures.over_takt, "is" if figures.over_takt <= 1 else "are"
        text = f"{over:,} of {spread.cycles:,}" if over else "No"
        text += f" {'cycles' if over and spread.cycles > 1 else 'cycle'} {verb} over the takt of "
        text += f"{duration(takt)}."
        if is_behind := bool(period and spread.median <= takt < period):
            text += " The wait between cycles puts the station behind takt."
        yield StudyFinding("cycles", text, bool(over) or is_behind)
    for row in most_different(figures.cycles, 1):
        way = LONGER if (row.from_median or 0) > 0 else SHORTER
        whole, own = abs(row.from_median or 0), abs(row.step_from_median or 0)
        text = (
            f"Cycle {row.cycle} differs most: it is {duration(whole)} {way} than the median, and "
            f"“{row.step_at_fault}” is {way} by {duration(own)}."
        )
        yield StudyFinding("cycles", text + " The rest is in other steps." * (2 * own < whole))


def _left_out(figures: StudyFigures) -> Iterator[StudyFinding]:
    seconds = defaultdict[str, float](float)
    for row in figures.set_apart:
        seconds[row.kind] += row.duration
    words = {"break": "of breaks", "other work": "of other work", "unseen": "out of sight"}
    parts = [f"{duration(seconds[kind])} {text}" for kind, text in words.items() if seconds[kind]]
    if changes := sum(row.kind == CHANGE_OF_WORKER for row in figures.set_apart):
        parts.append(f"{counted(changes, 'change')} of worker")
    statuses = Counter(row.status for row in figures.cycles if row.status != "timed")
    parts += [counted(count, f"{status} cycle") for status, count in statuses.items()]
    if parts:
        yield StudyFinding("cycles", f"Set apart: {', '.join(parts)}.")


def _steps(figures: StudyFigures) -> Iterator[StudyFinding]:
    if not figures.timed:
        return
    longest = max(figures.steps, key=lambda step: step.share or 0)
    text = f"“{longest.step}” is the longest step, with {longest.share:.0%} of the cycle."
    if (widest := max(figures.steps, key=lambda step: step.sd or 0)).sd:
        text += " It also" if widest is longest else f" “{widest.step}”"
        text += f" varies most, from {duration(widest.min)} to {duration(widest.max)}."
    yield StudyFinding("steps", text)
    unmarked = sum(step.adds_value is None for step in figures.steps)
    if unmarked < len(figures.steps):
        share = sum(step.share or 0 for step in figures.steps if step.adds_value)
        text = f"Steps that add value take {share:.0%} of the cycle."
        yield StudyFinding("yamazumi", text + f" Not marked: {unmarked}." * bool(unmarked))


def _line(figures: StudyFigures) -> Iterator[StudyFinding]:
    totals = station_totals(figures.yamazumi)
    if figures.stations and len(totals) > 1:
        slowest = max(totals, key=totals.__getitem__)
        balance = sum(totals.values()) / (len(totals) * totals[slowest])
        yield StudyFinding(
            "yamazumi",
            f"“{slowest}” is the bottleneck of {len(totals)} stations, at a mean of "
            f"{duration(totals[slowest])}. The line's balance is {balance:.0%}.",
            bool(figures.takt and totals[slowest] > figures.takt),
        )


def _hands(figures: StudyFigures) -> Iterator[StudyFinding]:
    if whole := sum(row.seconds for row in figures.hands):
        shares = {s: sum(getattr(r, s) or 0 for r in figures.hands) / whole for s in BODY_STATES}
        parts = [f"{share:.0%} {state}" for state, share in shares.items() if share >= MIN_SHARE]
        yield StudyFinding("hands", f"The time is {', '.join(parts)}.")


def _comparison(figures: StudyFigures) -> Iterator[StudyFinding]:
    if not figures.comparison:
        return
    whole, *steps = figures.comparison[: len(figures.steps) + 1]
    a, b = f"“{whole.a}”", f"“{whole.b}”"
    if whole.verdict == TOO_FEW:
        text = (
            f"There are too few cycles to compare {a} ({whole.cycles_a}) with {b} "
            f"({whole.cycles_b}): each needs {MIN_CYCLES}."
        )
    else:
        text = f"{b} takes {duration(abs(whole.difference or 0))} {whole.verdict} than {a}"
        if whole.verdict == UNCLEAR:
            text = f"The cycle times of {a} and {b} show no clear difference"
        text += f" (95% interval: {signed(whole.low)} to {signed(whole.high)})."
    if clear := [step for step in steps if step.verdict in (LONGER, SHORTER)]:
        most = max(clear, key=lambda step: abs(step.difference or 0))
        text += f" They differ most in “{most.step}”, by {signed(most.difference)}."
    yield StudyFinding("comparison", text)


def _postures(figures: StudyFigures) -> Iterator[StudyFinding]:
    scored = [row for row in figures.postures if row.reba]
    if not scored:
        text = "No trunk was seen, so no posture is scored. That does not show the work to be safe."
        yield StudyFinding("postures", text, True)
        return
    worst = max(scored, key=lambda row: (row.reba, row.least_reba))
    text = f"The worst posture is in “{worst.step}”: REBA {worst.reba}, a {worst.risk} risk"
    if worst.least_reba != worst.reba:
        text += f", with hidden parts at their worst ({worst.least_reba} at their best)"
    unscored = len(figures.postures) - len(scored)
    text += "." + f" {counted(unscored, 'step')} could not be scored." * bool(unscored)
    yield StudyFinding("postures", text, (worst.reba or 0) >= HIGH_SCORES["reba"])
