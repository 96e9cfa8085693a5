"""Makes a template of a stretch that repeats: where its cycle begins, and what its steps are."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.study.alignment import Alignment, align, ring
from engines.study.motion import HandStop, stops_in_ring
from engines.study.search import MIN_CYCLE_S, CycleCandidate
from engines.study.tracks import RATE, WorkTrack
from engines.work.templates.matcher import MAX_MISMATCH
from engines.work.templates.points import Points, as_frames, centre_of, tolerance_of
from engines.work.templates.template import MIN_STEP_FRAMES, Template, TemplateStep

MAX_CYCLES = 50  # of which a template is the median
PAUSE_SHARE, MIN_PAUSE_S = 0.15, 3.0  # a pause of this share of a cycle ends a run of cycles
END_SHARE = 0.1  # of a cycle, which may be missing at each end of a run
END_BONUS = 0.2  # in passes, for a stop at which a run begins or ends
MAX_REST_S = 0.4  # of the rest between two cycles that the template keeps
MIN_STEP_S, MAX_STEPS = 0.7, 16


class WorkSpell(NamedTuple):
    """A spell of work with no long pause, as it matches a candidate."""

    alignment: Alignment
    frames: NDArray[np.int64]  # those of the alignment that are matched
    places: NDArray[np.int64]  # the candidate's frame for each, counting on from cycle to cycle


def shape(candidate: CycleCandidate, tracks: Sequence[WorkTrack]) -> Template | None:
    """The template, or None if the hands never stop, or nobody goes round the whole candidate."""
    rate, length = RATE / candidate.stride, len(candidate.points)
    graph = ring(candidate.points, candidate.stride)
    runs = [run for track in tracks for run in _runs(align(graph, track), length)]
    if not (runs and (stops := stops_in_ring(candidate.points, rate))):
        return None
    stop = max(stops, key=lambda stop: _suitability(stop, runs, length))
    passes = [one for run in runs for one in _passes(run, stop, length, round(MAX_REST_S * rate))]
    shortest = max(MIN_CYCLE_S * rate, 2 * MIN_STEP_FRAMES)
    if not (passes := [one for one in passes if len(one[0]) >= shortest]):
        return None
    usual = np.median([len(points) for points, _ in passes])
    cycle, _ = min(passes, key=lambda one: abs(len(one[0]) / usual - 1) + one[1])
    starts = enumerate(step_starts(cycle, rate), 1)
    steps = tuple(TemplateStep(name=f"step {number}", start=start) for number, start in starts)
    frames = as_frames(cycle)
    return Template(steps=steps, rate=rate, in_picture=tracks[0].in_picture, frames=frames)


def refined(cycle: Points, passes: Sequence[tuple[Alignment, slice]]) -> tuple[Points, int]:
    """The median of the passes that were done with the same hand, and how many those are."""
    copies, tolerance = [], tolerance_of(cycle)
    for alignment, frames in passes[:: len(passes) // MAX_CYCLES + 1]:
        matches, points = alignment.matches[frames], alignment.points[frames]
        is_usable = matches["is_matched"] & (matches["variant"] < 2)
        if is_usable.mean() < 0.5:
            continue
        places, first = np.unique(matches["frame"][is_usable], return_index=True)
        nearest = np.abs(np.arange(len(cycle))[:, None] - places).argmin(axis=1)
        # What is averaged is the difference from the template, which changes slowly.
        errors = (points[is_usable][first] - cycle[places])[nearest]
        errors -= centre_of(errors)
        if np.nanmedian(np.linalg.norm(np.nan_to_num(errors), axis=-1)) < tolerance:
            copies.append(errors)
    if len(copies) < 2:
        return cycle, 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # for a point that no pass shows
        return cycle + np.nan_to_num(np.nanmedian(copies, axis=0)), len(copies)


def _runs(alignment: Alignment, length: int) -> Iterator[WorkSpell]:
    matches = alignment.matches
    (matched,) = np.nonzero(matches["is_matched"] & (matches["mismatch"] < matches["idle"]))
    longest = max(PAUSE_SHARE * length, MIN_PAUSE_S * RATE / alignment.stride)
    is_cut = (np.diff(matched) > longest) | (np.diff(np.cumsum(matches["is_fresh"])[matched]) > 0)
    for frames in filter(len, np.split(matched, np.flatnonzero(is_cut) + 1)):
        places = np.unwrap(matches["frame"][frames], period=length)
        yield WorkSpell(alignment, frames, np.maximum.accumulate(places).astype(np.int64))


def _turns(run: WorkSpell, stop: HandStop, length: int) -> range:
    """The passes of a run from one stop to the same again, each by the cycles that come before."""
    slack = max(END_SHARE * length, 1)
    first = math.ceil((run.places[0] - slack - stop.end) / length)
    return range(first, math.floor((run.places[-1] + slack - stop.start) / length))


def _suitability(stop: HandStop, runs: Sequence[WorkSpell], length: int) -> float:
    """How well a stop does as the cycle's start: work begins and ends there, or else it is long."""
    score = 0.5 * (stop.end - stop.start) / length
    for run in runs:
        if turns := _turns(run, stop, length):
            early = run.places[0] - turns[0] * length - stop.end
            late = (turns[-1] + 1) * length + stop.start - run.places[-1]
            score += len(turns) - 2 * (max(early, 0) + max(late, 0)) / length
            score += END_BONUS * sum(np.exp(-np.abs([early, late]) / (END_SHARE * length)))
    return score


def _passes(
    run: WorkSpell, stop: HandStop, length: int, rest: int
) -> Iterator[tuple[Points, float]]:
    """The points of each pass, with at most so many frames of `rest`, and its mean mismatch."""
    for turn in _turns(run, stop, length):
        places = [stop.end, stop.start + length, stop.end + length]
        found = run.places.searchsorted(np.add(places, turn * length)).clip(max=len(run.places) - 1)
        start, rests, end = run.frames[found]
        frames = slice(start, min(end, rests + rest))
        mismatches = np.fmin(run.alignment.matches["mismatch"][frames], MAX_MISMATCH)
        if len(mismatches):
            yield run.alignment.points[frames], float(mismatches.mean())


def step_starts(cycle: Points, rate: float) -> list[int]:
    """A step begins as the hands leave a stop. The clearest stops are taken first."""
    frames = len(cycle)
    least = max(MIN_STEP_S * rate, frames / (1.5 * MAX_STEPS), MIN_STEP_FRAMES)
    edges = [0, frames]
    for _, end, _ in sorted(stops_in_ring(cycle, rate), key=lambda stop: -stop.clarity):
        trial = sorted([*edges, end % frames])
        if len(edges) <= MAX_STEPS and all(b - a >= least for a, b in pairwise(trial)):
            edges = trial
    return edges[:-1] if len(edges) > 2 else [0, frames // 2]
