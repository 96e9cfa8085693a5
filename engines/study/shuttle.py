"""Moves of a hand that goes to and fro between two areas, where the camera missed some items.

The hand stops at each end. An item that was seen tells at which end things are taken.
"""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from engines.study.motion import hand_speed, stops_of
from engines.study.tracks import RATE, WorkTrack, has_hands

MIN_ROUND_TRIPS = 3
MIN_MOVE = 0.04  # in widths of the picture
MAX_COSINE = -0.3  # of the angle between a move and the one before, which it must reverse
MAX_PERIOD_RATIO = 1.5  # of a round trip's time to that of the one before, or the reverse
MAX_ITEM_LAG_S = 0.5  # between an item and the stop that it belongs to


def shuttle_moves(track: WorkTrack) -> list[tuple[float, float]]:
    """When each thing was taken and put, in a track of arms alone."""
    if not (track.in_picture and track.items):
        return []
    return max((_moves_of(track, hand) for hand in (0, 1)), key=len)


def _moves_of(track: WorkTrack, hand: int) -> list[tuple[float, float]]:
    points = np.where(has_hands(track.points)[:, None, None], track.points[:, [hand] * 2], np.nan)
    stops = stops_of(hand_speed(points, RATE))
    if len(stops) < 2 * MIN_ROUND_TRIPS:
        return []
    times = track.t[0] + np.array([(stop.start, stop.end) for stop in stops]) / RATE
    moves = np.diff([points[(stop.start + stop.end) // 2, 0] for stop in stops], axis=0)
    lengths = np.linalg.norm(moves, axis=1)
    reverses = (moves[1:] * moves[:-1]).sum(axis=1) < MAX_COSINE * lengths[1:] * lengths[:-1]
    reverses &= np.minimum(lengths[1:], lengths[:-1]) >= MIN_MOVE
    found = list[tuple[float, float]]()
    for is_run, group in groupby(range(len(reverses)), lambda n: bool(reverses[n])):
        if is_run:
            run = list(group)
            found += _round_trips(track, times[run[0] : run[-1] + 3])
    return found


def _round_trips(track: WorkTrack, stops: NDArray[np.float64]) -> list[tuple[float, float]]:
    """`stops` is (stops, 2): when each begins and ends. They are at alternate ends."""
    votes = [0, 0]  # for things being taken at the even stops, and at the odd
    for item in track.items:
        is_put = item.change == "put"  # which is as a stop begins, and a take as one ends
        lags = np.abs(stops[:, int(not is_put)] - item.t)
        votes[(lags.argmin() + is_put) % 2] += int(lags.min() <= MAX_ITEM_LAG_S)
    if votes[0] == votes[1]:
        return []
    first = int(votes[1] > votes[0])
    puts = stops[first + 1 :: 2, 0]
    takes = stops[first::2, 1][: len(puts)]
    changes = np.abs(np.diff(np.log(np.diff(takes))))
    if len(takes) < MIN_ROUND_TRIPS or np.median(changes) > np.log(MAX_PERIOD_RATIO):
        return []
    return list(zip(takes.tolist(), puts.tolist(), strict=True))
