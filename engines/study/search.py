"""Looks for the stretch of motion that repeats.

A moment of brisk motion, and a later moment that looks like it, enclose a candidate. Each candidate
is matched against a sample of the work. Half a cycle explains only part of that, and two cycles
explain no more than one, so the cycle is the shortest candidate that explains about as much as any.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from engines.study.alignment import MAX_CYCLE_S, match, ring, stride_for
from engines.study.motion import MIN_WORK_SPEED, hand_speed
from engines.study.tracks import RATE, WorkTrack, has_hands
from engines.work.templates.matcher import MAX_MISMATCH
from engines.work.templates.points import UNSEEN, Points, centre_of, spread_of

MIN_CYCLE_S = 1.5
MIN_SPREAD_M = 0.03  # of the hands in a cycle, below which it is a tracker's jitter
MAX_STILL_S = 5.0  # of a longer rest, the search keeps only so much
SEEDS, MAX_RETURNS = 16, 5  # moments that are tried, and the later moments for each
SNIPPET_S = 2.0  # of motion by which two moments are compared
RETURN_MARGIN = 1.3  # by which a return may fit worse than an earlier one
SAMPLE_S, SAMPLE_PARTS = 600, 6  # of the work that each candidate is matched against

WARP_COST = 0.08  # added to a frame's mismatch where the pace is not the candidate's own
# A shorter candidate may cost more than the best: by a share of the best's mismatch, and a little.
SLACK_SHARE, SLACK = 0.15, 0.015
MAX_LOOP_MISMATCH, MAX_PART_COST, LONG_PART_S, MAX_LONG_PART_COST = 0.03, 0.05, 30, 0.1
SAME_LENGTH = 1.35  # the ratio within which two candidates are the same cycle at another pace


class CycleCandidate(NamedTuple):
    """A stretch that may be one cycle, beginning anywhere in it."""

    points: Points  # (frames, POINTS, 3)
    stride: int  # rows in each of those frames
    cost: float  # the mean over all other motion, of which what it does not match costs most
    mismatch: float  # the mean over what it does match

    @property
    def rows(self) -> int:
        return len(self.points) * self.stride


class Motion(NamedTuple):
    """The tracks end to end, with their long rests cut short."""

    points: Points
    speed: NDArray[np.float32]
    centred: Points  # each track about its own mean, so that workers can be compared
    sample: Sequence[NDArray[np.int64]]  # runs of rows, each within one track


def find_repeat(tracks: Sequence[WorkTrack]) -> CycleCandidate | None:
    """The likeliest cycle. Whether it truly repeats is for the caller to judge."""
    motion = _motion_of(tracks)
    spans = dict.fromkeys(
        (seed, again) for seed in _seeds(motion.speed) for again in _returns(motion.centred, seed)
    )
    tried = [_try(motion, *span) for span in spans if _has_motion(motion.points[slice(*span)])]
    if not tried:
        return None
    cycle = _shortest(tried)
    parts = [one for one in tried if _is_cycle_of_loop(one, cycle)]
    return _shortest(parts) if parts else cycle


def _is_cycle_of_loop(part: CycleCandidate, whole: CycleCandidate) -> bool:
    """A recording that is played in a loop repeats better than the cycles within it do."""
    if whole.mismatch > MAX_LOOP_MISMATCH:
        return False
    if part.rows >= LONG_PART_S * RATE:  # a long stretch is not so alike by chance
        return whole.rows >= 1.7 * part.rows and part.cost <= MAX_LONG_PART_COST
    return whole.rows >= 3.5 * part.rows and part.cost <= MAX_PART_COST


def _shortest(tried: Sequence[CycleCandidate]) -> CycleCandidate:
    """The best of those that are as short as any that explains the work."""
    best = min(tried, key=lambda one: one.cost)
    limit = best.cost + SLACK_SHARE * best.mismatch + SLACK
    rows = min(one.rows for one in tried if one.cost <= limit)
    return min((one for one in tried if one.rows <= rows * SAME_LENGTH), key=lambda one: one.cost)


def _motion_of(tracks: Sequence[WorkTrack]) -> Motion:
    parts = [(UNSEEN[None][:0], np.zeros(0, np.float32), UNSEEN[None][:0])]
    for track in tracks:
        speed, rows = hand_speed(track.points, RATE), np.arange(len(track))
        last_moved = np.maximum.accumulate(np.where(speed > MIN_WORK_SPEED, rows, 0))
        kept = rows - last_moved <= MAX_STILL_S * RATE
        points = track.points[kept]
        parts.append((points, speed[kept], points - centre_of(points)))
    points, speed, centred = map(np.concatenate, zip(*parts, strict=True))
    return Motion(points, speed, centred, _sample([len(part[0]) for part in parts]))


def _sample(lengths: Sequence[int]) -> list[NDArray[np.int64]]:
    total, length = sum(lengths), SAMPLE_S * RATE // SAMPLE_PARTS
    rows = np.arange(total)
    if total > SAMPLE_S * RATE:
        firsts = np.linspace(0, total - length, SAMPLE_PARTS).astype(int)
        rows = (firsts[:, None] + np.arange(length)).ravel()
    is_cut = np.isin(rows[1:], np.cumsum(lengths)) | (np.diff(rows) > 1)
    return np.split(rows, np.flatnonzero(is_cut) + 1)


def _seeds(speed: NDArray[np.float32]) -> list[int]:
    """The start of the briskest snippet in each of several parts. A return must fit after it."""
    rows = round(SNIPPET_S * RATE)
    if len(speed) < 2 * rows:
        return []
    travel = np.convolve(speed, np.ones(rows), "valid")
    parts = np.array_split(np.arange(len(travel) * 2 // 3), SEEDS)
    return [int(part[travel[part].argmax()]) for part in parts if len(part)]


def _returns(points: Points, seed: int) -> Iterator[int]:
    """The later moments that look like the seed, each about as much as any before it."""
    rows, soonest = round(SNIPPET_S * RATE), round(MIN_CYCLE_S * RATE)
    later = points[seed : seed + round(MAX_CYCLE_S * RATE) + rows]
    count = min(len(later) - rows + 1, len(points) * 3 // 5)
    distance = np.zeros(count)
    for row in range(0, rows, 2):
        apart = np.sqrt(np.nansum((later[row : row + count] - later[row]) ** 2, axis=-1))
        is_lost = np.isnan(later[row : row + count, :, 2]) & np.isfinite(later[row, :, 2])
        distance += np.where(is_lost, 0.3, apart.clip(max=0.3)).sum(axis=1)
    found: list[int] = []
    for at in (
        np.flatnonzero((distance[1:-1] < distance[:-2]) & (distance[1:-1] <= distance[2:])) + 1
    ):
        nearby = distance[max(at - soonest // 2, 0) : at + soonest // 2]
        if at >= soonest and distance[at] == nearby.min():
            found.append(int(at))
    records = np.minimum.accumulate(distance[found])
    good = [
        at for at, least in zip(found, records, strict=True) if distance[at] < RETURN_MARGIN * least
    ]
    # The soonest of those that fit well, and always the one that fits best.
    limit = np.median(distance) - (np.median(distance) - distance[good].min()) / 2 if good else 0
    close = [at for at in good if distance[at] <= limit]
    best = sorted(close, key=lambda at: distance[at])[:1]
    yield from (seed + at for at in dict.fromkeys(close[: MAX_RETURNS - 1] + best))


def _has_motion(points: Points) -> bool:
    return bool(has_hands(points).any()) and spread_of(points) >= MIN_SPREAD_M


def _try(motion: Motion, start: int, end: int) -> CycleCandidate:
    stride = stride_for(end - start)
    cycle = motion.points[start:end:stride]
    graph, costs, mismatches = ring(cycle, stride), [], []
    is_repeated, own = np.zeros(len(cycle), bool), []
    for part in (part[::stride] for part in motion.sample):
        # With restarts, a cycle that lacks one of two like parts would explain both.
        matches = match(graph, motion.points[part], restarts=False)
        is_warped = np.diff(matches["frame"], prepend=-1) % len(cycle) != 1
        is_moving, is_own = motion.speed[part] > MIN_WORK_SPEED, (start <= part) & (part < end)
        counts = is_moving & ~is_own
        mismatches.append(matches["mismatch"][counts & matches["is_matched"]])
        costs.append(np.fmin(matches["mismatch"] + WARP_COST * is_warped, MAX_MISMATCH)[counts])
        is_repeated[matches["frame"][matches["is_matched"] & ~is_own]] = True
        own.append((part[is_moving & is_own] - start) // stride)
    # Its own motion that is found nowhere else is unexplained too, or it could hide other work.
    is_repeated = maximum_filter1d(is_repeated, 5, mode="wrap")
    costs.append(np.full((~is_repeated[np.concatenate(own)]).sum(), MAX_MISMATCH))
    means = (np.concatenate([*each, [MAX_MISMATCH]]).mean() for each in (costs, mismatches))
    return CycleCandidate(cycle, stride, *map(float, means))
