"""Tracks who is in view, and when each person is due a model step, on the data's own clock."""

import logging
import math
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_PEOPLE
from engines.dest.features.reidentification import Appearance, unique_nearest

log = logging.getLogger(__name__)

TOLERANCE_S = 1e-4  # files round their times, so a frame this close to a step lands on it
MAX_LATENESS_S = 1.0  # a frame that is older by no more came out of order, and is no clock jump
MAX_TIME_S = 1e11  # past this, a float64 can no longer tell one step from the next

MAX_GAP_S = 3.0 - TOLERANCE_S  # someone who is back sooner keeps their model state
MIN_VISIT_S = 0.5  # a briefer time in view does not end a gap
MIN_PAUSE_S = 0.5  # a shorter gap is interpolated even if nothing has moved
MATCH_WINDOW_S = 0.4  # for this long, plus the model's delay, a newcomer has no events yet
MIN_ABSENCE_S = 0.15  # a track must be absent this long, and 1.5 frames, before another replaces it
MAX_CANDIDATES = 64  # if more tracks than this vanish at once, no new track is matched to them
RECENT_STEPS = 10  # from which a track's position and size are taken

# The kinds of Moment. Each BEGIN is followed by STEPs and at most one LOST or JUMPED.
BEGIN, STEP, LOST, JUMPED = range(4)

# How much of a body a row shows: too little, enough to keep following it, or enough to begin.
UNSEEN, GLIMPSED, SEEN = range(3)


class Moment(NamedTuple):
    """A person appears, is due a step, or leaves."""

    kind: int
    person: str
    t: float  # of the first sighting, the step, or the last sighting
    seen: float  # the time of the frame that caused this
    row: int  # that frame's index in its batch
    slot: int = 0  # where the source keeps this person's past; a BEGIN clears it
    # On one early STEP of someone who is back after a short gap, or under a new track number: the
    # name that they had, whose LOST has come before, and their count of rows in `Steps.missed`.
    continues: str = ""
    missed: int = 0


@dataclass(slots=True, eq=False)
class _Track:
    """One person, from a BEGIN until their LOST."""

    person: str
    slot: int
    first: float  # the first sighting
    last: float  # the newest sighting
    step: int  # the next one due
    elapsed: float = 0.0  # the source's elapsed time at the newest sighting
    interval: float = 0.0  # between the newest two sightings
    is_new: bool = True  # it may yet turn out to continue another track
    gap_began: float = -math.inf  # if it does, the time at which the gap between them began
    frames: deque[NDArray[np.float32]] = field(default_factory=lambda: deque(maxlen=RECENT_STEPS))
    _appearance: Appearance | None = None

    @property
    def appearance(self) -> Appearance:
        self._appearance = self._appearance or Appearance(self.frames)
        return self._appearance

    @property
    def unseen_since(self) -> float:
        """The time of the last sighting, not counting a visit shorter than MIN_VISIT_S."""
        return self.last if self.last - self.first >= MIN_VISIT_S - TOLERANCE_S else self.gap_began

    def add_frame(self, frame: NDArray[np.float32]) -> None:
        self.frames.append(frame)
        self._appearance = None

    def steps_missed_before(self, later: "_Track") -> int:
        """Returns how many interpolated steps the model takes through the gap before `later`.

        Someone who is back in the same pose has paused, or their clock has jumped. Such a gap is
        cut out, since the model would take the pause for the end of their action.
        """
        is_long = later.first - self.last > MIN_PAUSE_S
        if is_long and self.appearance.ends_in_first_pose_of(later.appearance):
            return 0
        return later.step - self.step

    def precedes(self, later: "_Track") -> bool:
        """Whether this track began first, and ended less than MAX_GAP_S before `later` began."""
        is_behind = self.last < later.last and self.step <= later.step
        return is_behind and self.first < later.first < self.unseen_since + MAX_GAP_S


class Presence:
    """Follows one source's people from frame to frame.

    Absence is measured by how far the others' times have moved on, not by how far they stand from
    the absent person's, so that people whose clocks differ do not push each other out.

    Someone who is lost keeps their slot for MAX_GAP_S. If they return by then, under their own name
    or a new one, they get it back, and with it all that the later stages know of their past.
    """

    def __init__(self, rate: float, lost_after: float, delay: float) -> None:
        self._match_window = MATCH_WINDOW_S + delay + TOLERANCE_S
        self._rate, self._lost_after = rate, lost_after + TOLERANCE_S
        self._lateness, self._warned_of_crowd = min(lost_after, MAX_LATENESS_S), False
        self.tracks: OrderedDict[str, _Track] = OrderedDict()  # the longest unseen first
        self._lost: OrderedDict[str, _Track] = OrderedDict()  # those that may yet be continued
        self._free: list[int] = []
        self._elapsed = 0.0
        self._oldest = 0.0  # no track's `elapsed` is below this
        self._empty = (math.inf, 0.0)  # t and `_elapsed` at the last row that showed nobody
        self.slots = 0  # how many have ever been in use at once

    def see(
        self,
        row: int,
        t: float,
        person: str,
        visibility: int,
        xyz: NDArray[np.float32],
        moments: list[Moment],
    ) -> int:
        """Takes one row of `xyz`, (rows, joints, 3), and appends what it causes to `moments`.

        Returns the person's slot, or -1 if the row is no sighting.
        """
        if abs(t) > MAX_TIME_S:
            return -1
        track = self.tracks.get(person)
        if track and 0 < track.last - t <= self._lateness:
            return -1
        if track and not 0 <= t - track.last <= self._lost_after:
            moments.append(self._end(person, JUMPED if t < track.last else LOST, t, row))
            self._elapsed = max(self._elapsed, track.elapsed + t - track.last)
            track = None

        if track and visibility != UNSEEN and t > track.last:
            self._elapsed = max(self._elapsed, track.elapsed + t - track.last)
            self.tracks.move_to_end(person)
        elif not track and visibility == SEEN and len(self.tracks) < MAX_PEOPLE:
            track = self._begin(person, t)
            track.add_frame(xyz[row])
            moments.append(Moment(BEGIN, person, t, t, row, track.slot))
        else:
            if not track and visibility == SEEN and not self._warned_of_crowd:
                self._warned_of_crowd = True
                log.warning("%d people are in view at once, so more are ignored", MAX_PEOPLE)
            track = None
            self._elapsed = max(self._elapsed, self._empty[1] + t - self._empty[0])
            self._empty = (t, self._elapsed)

        if track:
            track.interval, track.last, track.elapsed = t - track.last, t, self._elapsed
            if track.step / self._rate <= t + TOLERANCE_S:
                if visibility == SEEN and t > track.first:
                    track.add_frame(xyz[row])
                self._step(track, row, moments)
        if self._elapsed - self._oldest > self._lost_after:
            self._end_expired(t, row, moments)
        return track.slot if track else -1

    def end_everyone(self) -> list[Moment]:
        """Ends everyone, each at their last sighting."""
        self._empty = (math.inf, self._elapsed)
        return [self._end(person, LOST, -math.inf, 0) for person in list(self.tracks)]

    def _begin(self, person: str, t: float) -> _Track:
        while self._lost and self._elapsed - next(iter(self._lost.values())).elapsed > MAX_GAP_S:
            self._free.append(self._lost.popitem(last=False)[1].slot)
        if not self._free:
            self._free.append(self.slots)
            self.slots += 1
        step = math.ceil((t - TOLERANCE_S) * self._rate)
        self.tracks[person] = track = _Track(person, self._free.pop(), t, t, step)
        return track

    def _step(self, track: _Track, row: int, moments: list[Moment]) -> None:
        """Adds the steps that are due at the track's newest sighting."""
        t, continues, missed = track.last, "", 0
        if track.is_new and (earlier := self._earlier_track(track)):
            if self.tracks.get(earlier.person) is earlier:
                moments.append(self._end(earlier.person, LOST, t, row))
            del self._lost[earlier.person]
            self._free.append(track.slot)
            track.slot, track.gap_began, track.is_new = earlier.slot, earlier.unseen_since, False
            continues, missed = earlier.person, earlier.steps_missed_before(track)
        while (due := track.step / self._rate) <= t + TOLERANCE_S:
            moments.append(Moment(STEP, track.person, due, t, row, track.slot, continues, missed))
            track.step, continues, missed = track.step + 1, "", 0
        if due > track.first + self._match_window:
            track.is_new = False

    def _earlier_track(self, new: _Track) -> _Track | None:
        """Returns the track that `new` continues, or None if there is any doubt."""
        if (own := self._lost.get(new.person)) and own.last < new.first and own.precedes(new):
            return own
        if new.last == new.first:  # the other rows of its first frame may be yet to come
            return None
        vanished = list(islice(self._vanished_before(new), MAX_CANDIDATES + 1))
        if not 0 < len(vanished) <= MAX_CANDIDATES:
            return None
        nearest = unique_nearest([old.appearance.distance_to(new.appearance) for old in vanished])
        if nearest is None:
            return None
        old = vanished[nearest]
        if not old.appearance.could_become(new.appearance, new.first - old.last):
            return None
        recent = (one for one in self.tracks.values() if one.first > old.last - self._match_window)
        rivals = [one for one in recent if one.gap_began == -math.inf and old.precedes(one)]
        nearest = unique_nearest([old.appearance.distance_to(one.appearance) for one in rivals])
        return old if nearest is not None and rivals[nearest] is new else None

    def _vanished_before(self, new: _Track) -> Iterator[_Track]:
        """Yields the tracks that ended about when `new` began, whether lost yet or not."""
        for old in self._lost.values():
            if old.person not in self.tracks and old.precedes(new):
                yield old
        for old in takewhile(lambda one: one.elapsed < new.elapsed, self.tracks.values()):
            if old.precedes(new) and new.last - old.last > max(MIN_ABSENCE_S, 1.5 * old.interval):
                yield old

    def _end(self, person: str, kind: int, seen: float, row: int) -> Moment:
        track = self.tracks.pop(person)
        if older := self._lost.pop(person, None):
            self._free.append(older.slot)
        if kind == LOST and track.unseen_since > -math.inf:
            self._lost[person] = track
        else:
            self._free.append(track.slot)
        return Moment(kind, person, track.last, max(seen, track.last), row, track.slot)

    def _end_expired(self, t: float, row: int, moments: list[Moment]) -> None:
        while self.tracks:
            person, track = next(iter(self.tracks.items()))
            self._oldest = track.elapsed
            if self._elapsed - track.elapsed <= self._lost_after:
                return
            moments.append(self._end(person, LOST, t, row))
