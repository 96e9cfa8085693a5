"""Times each pass through a template, with the follower that does so live."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from engines.records import CycleFields
from engines.study.alignment import Alignment, align
from engines.study.result import SetApart, TimedCycle, TimeStudy
from engines.study.tracks import RATE, WorkTrack
from engines.study.workers import with_workers
from engines.work.findings import Finding
from engines.work.procedures.gaps import ALL_STEPS
from engines.work.procedures.order import StepOrder
from engines.work.procedures.template_steps import MatchFollower
from engines.work.settings import Procedure
from engines.work.templates.matcher import STILL_MISMATCH
from engines.work.templates.template import Template

# A pause is set apart if it lasts for a share of the cycle, within these seconds.
APART_SHARE, MIN_APART_S, MAX_APART_S = 0.5, 5.0, 30.0
MAX_PARTIAL_MISMATCH = 0.25  # of a pass that lacks steps
MAX_BREAK_MOTION = 0.3  # the share of its time in which the hands move
MAX_REST_MISMATCH = STILL_MISMATCH + 0.1  # above which they do, whatever the sensor's jitter


def time_passes(
    template: Template, tracks: Sequence[WorkTrack], name: str, *, widens: bool
) -> tuple[TimeStudy, dict[WorkTrack, Alignment]]:
    """The study of the tracks under a template that has frames, and the tracks' alignments."""
    # Names may repeat, so the follower is given the steps' numbers.
    numbered = [step.model_copy(update={"name": str(n)}) for n, step in enumerate(template.steps)]
    procedure = Procedure(name=name, template=template.model_copy(update={"steps": numbered}))
    order = StepOrder(procedure, (), {})
    assert order.graph
    usable = (track for track in tracks if track.in_picture == template.in_picture)
    alignments = {track: align(order.graph, track, widens=widens) for track in usable}
    cycles, apart = list[TimedCycle](), list[SetApart]()
    for alignment in alignments.values():
        own = [_timed(record, template, alignment) for record in _follow(order, alignment)]
        if own := [one for one in own if _is_the_job(one, template, alignment)]:
            pauses = list(_set_apart(alignment, own, template))
            cycles += _with_interruptions(own, pauses)
            apart += pauses
    return TimeStudy(tracks, template, with_workers(cycles), apart), alignments


def _follow(order: StepOrder, alignment: Alignment) -> Iterator[CycleFields]:
    follower, found = MatchFollower(order, alignment.stride / RATE), list[Finding]()
    is_unseen = np.asarray(np.isnan(alignment.points[:, :2, 2]).all(axis=1))
    rows = zip(alignment.t.tolist(), alignment.matches.tolist(), is_unseen.tolist(), strict=True)
    for t, match, hidden in rows:
        found += follower.lose_sight() if hidden else follower.follow(t, match, ALL_STEPS * hidden)
    found += follower.close(alignment.t[-1], "stopped")
    return (finding for finding in found if finding["type"] == "cycle")


def _timed(record: CycleFields, template: Template, alignment: Alignment) -> TimedCycle:
    numbers, track = [int(visit["name"]) for visit in record["steps"]], alignment.track
    names = {str(n): step.name for n, step in enumerate(template.steps)}
    for visit in record["steps"]:
        visit["name"] = names[visit["name"]]
    for listed in record["skipped"], record["unseen"], record["repeated"]:
        listed[:] = map(names.__getitem__, listed)
    rows = track.rows(record["t"], record["t"] + record["duration"])
    frames = alignment.matches["frame"][np.arange(rows.start, rows.stop) // alignment.stride]
    return TimedCycle(record, track, numbers, (frames / len(template.frames)).astype("f"))


def _is_the_job(cycle: TimedCycle, template: Template, alignment: Alignment) -> bool:
    """Other work can look like some of the steps, but then it fits them badly."""
    if len(set(cycle.step_numbers)) * 2 < len(template.steps):
        return False
    if cycle.record["complete"]:
        return True
    matches = alignment.matches[alignment.frames(cycle.start, cycle.end)]
    fits = np.where(matches["is_matched"], matches["mismatch"], matches["idle"])
    return bool(fits.sum() <= MAX_PARTIAL_MISMATCH * len(fits))


def _set_apart(
    alignment: Alignment, cycles: Sequence[TimedCycle], template: Template
) -> Iterator[SetApart]:
    """The long times outside the passes, and the long pauses within them."""
    track, stride = alignment.track, alignment.stride
    is_at_work = np.zeros(len(track), bool)
    for cycle in cycles:
        is_at_work[track.rows(cycle.start, cycle.end)] = True
    is_at_work &= alignment.matches["is_matched"].repeat(stride)[: len(track)]
    is_moving = (alignment.matches["idle"] > MAX_REST_MISMATCH).repeat(stride)
    cycle_time = len(template.frames) / template.rate
    least, row = np.clip(APART_SHARE * cycle_time, MIN_APART_S, MAX_APART_S) * RATE, 0
    for works, run in groupby(is_at_work.tolist()):
        rows = slice(row, row := row + len(list(run)))
        if not works and rows.stop - rows.start >= least:
            span = track, float(track.t[rows.start]), (track.first + rows.stop) / RATE
            if np.isnan(track.points[rows, :2, 2]).all(axis=1).mean() > 0.5:
                yield SetApart(*span, "unseen")
            else:
                is_break = is_moving[rows].mean() <= MAX_BREAK_MOTION
                yield SetApart(*span, "break" if is_break else "other work")


def _with_interruptions(
    cycles: Sequence[TimedCycle], pauses: Sequence[SetApart]
) -> list[TimedCycle]:
    middles = np.array([(pause.start + pause.end) / 2 for pause in pauses])
    return [
        replace(one, is_interrupted=bool(np.diff(middles.searchsorted([one.start, one.end]))[0]))
        for one in cycles
    ]
