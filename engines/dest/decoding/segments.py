"""Runs of frames that have one action."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple


class Segment(NamedTuple):
    """A run of frames with one action."""

    action: str
    start: int
    end: int  # excluded


def segments(frames: Sequence[str], ignore: Collection[str] = ()) -> list[Segment]:
    found, start = [], 0
    for action, run in groupby(frames):
        end = start + len(list(run))
        if action and action not in ignore:
            found.append(Segment(action, start, end))
        start = end
    return found
