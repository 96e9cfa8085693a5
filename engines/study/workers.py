"""Notices a change of worker under one track number, from the lengths of their limbs."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from calibration.skeleton import SIDE_SEGMENTS
from engines.study.result import TimedCycle

MIN_CHANGE = 0.02  # the mean share by which two workers' limbs differ
MIN_CHANGE_OVER_NOISE = 4  # times the difference between one worker's own cycles
CYCLES = 3  # on each side of a change

_UPPER, _LOWER = np.array(SIDE_SEGMENTS).reshape(-1, 2).T


def with_workers(cycles: Sequence[TimedCycle]) -> list[TimedCycle]:
    """The cycles, each with the number of its worker among those under one name in its source."""
    named = defaultdict[tuple[str, str | None], list[TimedCycle]](list)
    for cycle in cycles:
        named[cycle.track.source, cycle.track.person].append(cycle)
    numbers = {c: n for own in named.values() for c, n in zip(own, _numbers(own), strict=True)}
    return [replace(cycle, worker=numbers[cycle]) for cycle in cycles]


def _numbers(cycles: Sequence[TimedCycle]) -> list[int]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # for limbs that are never seen
        sizes = np.log([_limbs(cycle) for cycle in cycles])
        steps = np.nan_to_num(np.nanmean(np.abs(np.diff(sizes, axis=0)), axis=1))
        least = max(MIN_CHANGE, MIN_CHANGE_OVER_NOISE * np.nan_to_num(np.median(steps)))
        numbers, since = [1], 0
        for index in range(1, len(cycles)):
            before, after = sizes[max(index - CYCLES, since) : index], sizes[index : index + CYCLES]
            change = np.nanmean(np.abs(np.median(after, axis=0) - np.median(before, axis=0)))
            is_new = min(change, steps[index - 1]) >= least and min(len(before), len(after)) > 1
            since = index if is_new else since
            numbers.append(numbers[-1] + bool(is_new))
    return numbers


def _limbs(cycle: TimedCycle) -> NDArray[np.float32]:
    xyz = cycle.track.xyz[cycle.track.rows(cycle.start, cycle.end)]
    return np.median(np.linalg.norm(xyz[:, _UPPER] - xyz[:, _LOWER], axis=-1), axis=0)
