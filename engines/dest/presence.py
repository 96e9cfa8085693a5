"""Who is in view, and when each of them is due a model step. Only the data's own time counts."""

import logging
import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from calibration.poses import MAX_PEOPLE

log = logging.getLogger(__name__)

SLACK = 1e-4  # seconds: files round their times, so a frame this close to a step lands on it
LATE = 1.0  # seconds: a frame that is older by no more came out of order, and is no clock jump
LATEST = 1e11  # seconds: past this, a float64 can no longer tell one step from the next

# What befell a person. Each BEGIN is followed by STEPs and at most one LOST or JUMPED.
BEGIN, STEP, LOST, JUMPED = range(4)

# How much of a body a row shows: too little, enough to keep following it, or enough to begin.
UNSEEN, GLIMPSED, SEEN = range(3)


class Moment(NamedTuple):
    """A person appears, is due a step, or leaves."""

    kind: int
    person: str
    t: float  # of the first sighting, the step, or the last sighting
    seen: float  # of the frame that brought this about
    row: int  # that frame's place among the rows that came with it
    slot: int = 0  # where the source keeps this person's past; a BEGIN clears it
    # On one early STEP of someone who is back after a short gap, or under a new track number: the
    # name that they had, whose LOST has come before, and how many steps they have missed since.
    continues: str = ""
    missed: int = 0


@dataclass(slots=True)
class _Present:
    slot: int
    last: float  # the newest sighting
    step: int  # the next one due
    elapsed: float = 0.0  # the source's, at the newest sighting


class Presence:
    """Follows one source's people from frame to frame.

    Absence is measured by how far the others' times have moved on, not by how far they stand from
    the absent person's, so that people whose clocks differ do not push each other out.
    """

    def __init__(self, rate: float, lost_after: float) -> None:
        self._rate, self._patience = rate, lost_after + SLACK
        self._lateness, self._crowded = min(lost_after, LATE), False
        self.tracks: OrderedDict[str, _Present] = OrderedDict()  # the longest unseen first
        self._free: list[int] = []
        self._elapsed = 0.0
        self._oldest = 0.0  # no track's `elapsed` is below this
        self._empty = (math.inf, 0.0)  # t and `_elapsed` at the last row that showed nobody
        self.slots = 0  # how many have ever been in use at once

    def see(self, row: int, t: float, person: str, sight: int, moments: list[Moment]) -> int:
        """Adds to `moments` what a row brings about.

        Returns the person's slot, or -1 if the row is no sighting.
        """
        if abs(t) > LATEST:
            return -1
        track = self.tracks.get(person)
        if track and 0 < track.last - t <= self._lateness:
            return -1
        if track and not 0 <= t - track.last <= self._patience:
            moments.append(self._end(person, JUMPED if t < track.last else LOST, t, row))
            self._elapsed = max(self._elapsed, track.elapsed + t - track.last)
            track = None

        if track and sight != UNSEEN and t > track.last:
            self._elapsed = max(self._elapsed, track.elapsed + t - track.last)
            self.tracks.move_to_end(person)
        elif not track and sight == SEEN and len(self.tracks) < MAX_PEOPLE:
            track = self._begin(person, t)
            moments.append(Moment(BEGIN, person, t, t, row))
        else:
            if not track and sight == SEEN and not self._crowded:
                self._crowded = True
                log.warning("%d people are in view at once, so more are ignored", MAX_PEOPLE)
            track = None
            self._elapsed = max(self._elapsed, self._empty[1] + t - self._empty[0])
            self._empty = (t, self._elapsed)

        if track:
            track.last, track.elapsed = t, self._elapsed
            while track.step / self._rate <= t + SLACK:
                moments.append(Moment(STEP, person, track.step / self._rate, t, row))
                track.step += 1
        if self._elapsed - self._oldest > self._patience:
            self._lose(t, row, moments)
        return track.slot if track else -1

    def _begin(self, person: str, t: float) -> _Present:
        if not self._free:
            self._free.append(self.slots)
            self.slots += 1
        self.tracks[person] = _Present(self._free.pop(), t, math.ceil((t - SLACK) * self._rate))
        return self.tracks[person]

    def _end(self, person: str, kind: int, seen: float, row: int) -> Moment:
        track = self.tracks.pop(person)
        self._free.append(track.slot)
        return Moment(kind, person, track.last, max(seen, track.last), row)

    def _lose(self, t: float, row: int, moments: list[Moment]) -> None:
        while self.tracks:
            person, track = next(iter(self.tracks.items()))
            self._oldest = track.elapsed
            if self._elapsed - track.elapsed <= self._patience:
                return
            moments.append(self._end(person, LOST, t, row))

    def dismiss(self) -> list[Moment]:
        """Ends everyone, each at their last sighting."""
        self._empty = (math.inf, self._elapsed)
        return [self._end(person, LOST, -math.inf, 0) for person in list(self.tracks)]
