"""The whole study: finds a template, refines it on the passes, and times those."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engines.study.alignment import Alignment
from engines.study.example import from_example
from engines.study.motion import MIN_WORK_SPEED, hand_speed, jittery_axes, stops_in_ring
from engines.study.moves import BY_ITEMS, time_moves
from engines.study.result import TimedCycle, TimeStudy
from engines.study.search import find_repeat
from engines.study.shaping import refined, shape
from engines.study.timing import time_passes
from engines.study.tracks import RATE, WorkTrack
from engines.work.templates.matcher import MAX_MISMATCH
from engines.work.templates.points import as_frames, points_of, relative_to_body
from engines.work.templates.template import Template

# What it takes to say that something repeats. Two short moves look alike by chance.
MIN_STEPS_SHARE = 0.85  # that a pass must have, to count
MIN_REPEATED_STOPS = 8  # of the hands, in the passes after the first
MIN_SHARE = 0.5  # of their worker's motion that is in passes
MAX_PASS_MISMATCH = 0.24  # of that motion
# Passes that are very alike need fewer stops, and no share of the motion if they are many.
MAX_CLOSE_MISMATCH, FEW_REPEATED_STOPS, MANY_PASSES = 0.12, 4, 10
MIN_MOVES = 3  # of things, where the hands' paths do not repeat
EXCERPTS, EXCERPT_S, EXCERPT_CYCLES = 8, 300, 6  # of a long study, on which a template is tried
STEP_VERBS = {"taken": "take", "put": "put"}


def make_study(
    tracks: Sequence[WorkTrack], name: str, cycle: tuple[float, float] | None = None
) -> TimeStudy:
    """Studies tracks, which are in the order of their sources. `name` is the procedure's.

    The first source's labels, or the times of one `cycle` in it, take the place of the search.
    """
    relative = jittery_axes(track.points for track in tracks if not track.in_picture)
    steady = [
        one if one.in_picture else replace(one, points=relative_to_body(one.points, relative))
        for one in tracks
    ]
    if template := _find_template(steady, name, cycle):
        changes = {"relative": () if template.in_picture else relative}
        return apply_template(template.model_copy(update=changes), tracks, name)
    by_items = time_moves(BY_ITEMS, tracks, name)
    return by_items if len(by_items.cycles) >= MIN_MOVES else TimeStudy(tracks)


def apply_template(template: Template, tracks: Sequence[WorkTrack], name: str) -> TimeStudy:
    """Times tracks by a template that is given, such as one whose steps have been edited."""
    if template.frames:
        return time_passes(template, tracks, name, widens=True)[0]
    return time_moves(template, tracks, name)


def _find_template(
    tracks: Sequence[WorkTrack], name: str, cycle: tuple[float, float] | None
) -> Template | None:
    def trial(template: Template) -> tuple[TimeStudy, Mapping[WorkTrack, Alignment]]:
        return time_passes(template, _excerpts(tracks, template), name, widens=False)

    if template := from_example([one for one in tracks if one.source == tracks[0].source], cycle):
        return _refine(*trial(template))
    for in_picture in False, True:
        alike = [track for track in tracks if track.in_picture == in_picture]
        candidate = find_repeat(alike)
        template = shape(candidate, alike) if candidate else None
        if template and _repeats(*(tried := trial(template))):
            return _refine(*tried)
    return None


def _excerpts(tracks: Sequence[WorkTrack], template: Template) -> Sequence[WorkTrack]:
    """All of a short study, and evenly spaced parts of a long one."""
    alike = [track for track in tracks if track.in_picture == template.in_picture]
    rows = round(max(EXCERPT_S, EXCERPT_CYCLES * len(template.frames) / template.rate) * RATE)
    every = sum(map(len, alike)) // (rows * EXCERPTS)
    if every < 2:
        return alike
    parts = [(one, slice(at, at + rows)) for one in alike for at in range(0, len(one), rows)]
    return [track.excerpt(part) for track, part in parts[::every]]


def _repeats(study: TimeStudy, alignments: Mapping[WorkTrack, Alignment]) -> bool:
    assert study.template
    least = MIN_STEPS_SHARE * len(study.template.steps)
    passes = [cycle for cycle in study.cycles if len(set(cycle.step_numbers)) >= least]
    stops = len(stops_in_ring(points_of(study.template), study.template.rate))
    moving = {c.track: hand_speed(c.track.points, RATE) > MIN_WORK_SPEED for c in passes}
    fits, within = [], 0
    for cycle in passes:
        alignment = alignments[cycle.track]
        frames = alignment.frames(cycle.start, cycle.end)
        counts = moving[cycle.track][:: alignment.stride][frames]
        mismatches = np.fmin(alignment.matches["mismatch"][frames], MAX_MISMATCH)[counts]
        fits.append(mismatches.mean() if counts.any() else MAX_MISMATCH)
        within += counts.sum() * alignment.stride
    share = within / max(sum(one.sum() for one in moving.values()), 1)
    if (repeated := (len(passes) - 1) * stops) < FEW_REPEATED_STOPS:
        return False
    fit = float(np.median(sorted(fits)[1:]))  # the best is the template itself
    if share >= MIN_SHARE and repeated >= MIN_REPEATED_STOPS:
        return fit <= MAX_PASS_MISMATCH
    return fit <= MAX_CLOSE_MISMATCH and (share >= MIN_SHARE or len(passes) >= MANY_PASSES)


def _refine(study: TimeStudy, alignments: Mapping[WorkTrack, Alignment]) -> Template:
    assert study.template
    timed = [cycle for cycle in study.cycles if cycle.is_timed and not cycle.record["repeated"]]
    passes = [(alignments[c.track], alignments[c.track].frames(c.start, c.end)) for c in timed]
    points, count = refined(points_of(study.template), passes)
    changes = {"frames": as_frames(points), "cycles": count}
    changes["steps"] = tuple(_named_by_items(study.template, timed))
    return study.template.model_copy(update=changes)


def _named_by_items(template: Template, cycles: Sequence[TimedCycle]) -> list:
    """The steps. One with no name of its own says what it takes or puts in most of the cycles."""
    seen = Counter[tuple[int, str]](
        pair
        for cycle in cycles
        for pair in {
            (number, item.change)
            for number, visit in zip(cycle.step_numbers, cycle.record["steps"], strict=True)
            for item in cycle.track.items
            if 0 <= item.t - visit["t"] < visit["duration"]
        }
    )
    steps = list(template.steps)
    for number, step in enumerate(steps):
        verbs = [
            verb for change, verb in STEP_VERBS.items() if 2 * seen[number, change] > len(cycles)
        ]
        if verbs and step.name == f"step {number + 1}":
            steps[number] = step.model_copy(update={"name": f"{step.name}: {' and '.join(verbs)}"})
    return steps
