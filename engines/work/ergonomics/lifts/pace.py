"""The frequency and the duration of a source's lifting, by the NIOSH equation's own rules.

The pace belongs to the task and not to a track number. It is saved after each lift, so it outlives
a restart, and someone who appears carries on the count of a worker who went out of view.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from engines.work.findings import Saved, saved_fields

# The key of the saved work period. Each worker's count has that key and a number, so that a lift
# writes only one of them. No person's name holds a control character.
PACE_KEY = "\tpace"

MINUTE, HOUR = 60.0, 3600.0
SAMPLING_PERIOD_S = 15 * MINUTE  # over which the equation counts a worker's lifts
MIN_FREQUENCY = 0.2  # lifts a minute: the equation's table begins here
MIN_REST_S = 10 * MINUTE  # the manual takes lifts that are further apart as recovered from
SHIFT_BREAK_S = 8 * HOUR  # a pause that ends any work period

CLOCK_TOLERANCE_S = 5.0  # within which the source's clock agrees with Unix time
MAX_OVERLAP_S = 10.0  # for which a tracker may show one worker under two numbers
WORKPLACE_RADIUS_M = 1.5  # between two lifts at one workplace

Place = tuple[float, float]


class Workload(NamedTuple):
    """What the equation's frequency multiplier depends on, at one lift."""

    lifts_per_minute: float
    hours: float  # of work since the last sufficient rest


def is_same_workplace(one: Place | None, other: Place | None) -> bool:
    return bool(one and other and math.dist(one, other) <= WORKPLACE_RADIUS_M)


def recovery_time(work: float) -> float:
    """The seconds of rest that end a work period of so many seconds."""
    if work <= HOUR:
        return work
    return 0.3 * work if work <= 2 * HOUR else SHIFT_BREAK_S


@dataclass(slots=True, eq=False)
class _LiftCount:
    """One worker's lifts. Its times are on the work period's clock."""

    key: str
    times: list[float] = field(default_factory=list)  # in the sampling period up to the newest
    place: Place | None = None  # of the newest
    held_count: int = 0  # the count before the last break, which stands until `held_until`
    held_until: float = 0.0

    def count(self, now: float) -> int:
        return max(len(self.times), self.held_count if now < self.held_until else 0)

    def add(self, now: float, *, was_out_of_view: bool) -> None:
        """Adds a lift. After a break the earlier count is held, or the frequency would drop."""
        had_a_break = was_out_of_view or now - self.times[-1] > MIN_REST_S
        if had_a_break and len(self.times) >= self.count(now):
            self.held_count, self.held_until = len(self.times), now + SAMPLING_PERIOD_S
        self.times = [*(then for then in self.times if now - then < SAMPLING_PERIOD_S), now]


@dataclass(slots=True)
class _Period:
    """A work period. Its clock runs from its first lift, whatever the source's clock does."""

    t: float  # of the newest lift, on the source's timeline
    unix: float  # the same instant
    clock: float = 0.0  # and on the period's own clock
    work: float = 0.0  # the seconds of that clock which were no rest

    def seconds_until(self, t: float, unix: float) -> float:
        """The time since the newest lift: by the source's clock, unless that has fallen behind."""
        by_source, by_unix = t - self.t, unix - self.unix
        return max(by_unix if by_unix > by_source + CLOCK_TOLERANCE_S else by_source, 0.0)


class Pace:
    """Counts each worker's lifts at one source, and the hours for which lifting has gone on."""

    def __init__(self) -> None:
        self._period: _Period | None = None
        self._counts: list[_LiftCount] = []
        self._unsaved: dict[str, Saved | None] = {}
        self._in_view: dict[str, float] = {}  # each person, and since when
        self._lifting: dict[str, _LiftCount] = {}  # those in view who have lifted
        self._left: dict[_LiftCount, tuple[str, float]] = {}  # whose it was, and when they left
        self._watched_since: float | None = None  # the first sighting since an interruption

    @staticmethod
    def restore(saved: dict[str, Saved]) -> "Pace":
        """Makes a Pace of a source's saved state, and removes its own keys from that."""
        pace = Pace()
        own = {key: saved.pop(key) for key in list(saved) if key.startswith(PACE_KEY)}
        if PACE_KEY in own:
            pace._period = _Period(**own.pop(PACE_KEY))
        # In the order in which they were made, which settles ties as it did before the restart.
        in_order = sorted(own, key=lambda key: (len(key), key))
        pace._counts = [_LiftCount(**own[key]) for key in in_order]
        return pace

    def appear(self, person: str, t: float) -> None:
        self._in_view[person] = t
        if self._watched_since is None:
            self._watched_since = t

    def leave(self, person: str, t: float) -> None:
        self._in_view.pop(person, None)
        if lifts := self._lifting.pop(person, None):
            self._left[lifts] = person, t

    def interrupt(self) -> None:
        """Forgets all that is not saved, as a restart does. Everyone must have left first."""
        self._left, self._watched_since = {}, None

    def add(self, person: str, t: float, unix: float, place: Place | None = None) -> Workload:
        """Counts a lift that began at `t`, which is `unix` in Unix time."""
        period = self._advance(t, unix)
        lifts = self._lifting.get(person)
        was_out_of_view = lifts is None
        if lifts is None:
            lifts = self._lifting[person] = self._count_for(person, period, place)
        lifts.add(period.clock, was_out_of_view=was_out_of_view)
        lifts.place = place
        self._unsaved |= {PACE_KEY: saved_fields(period), lifts.key: saved_fields(lifts)}
        frequency = lifts.count(period.clock) / (SAMPLING_PERIOD_S / MINUTE)
        return Workload(max(frequency, MIN_FREQUENCY), period.work / HOUR)

    def unsaved(self) -> dict[str, Saved | None]:
        """The state that has changed since the last call, by its key. None deletes a key."""
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def delete_saved(self) -> None:
        """Makes `unsaved` delete all that was saved, so that the next process begins afresh."""
        if self._period:
            self._unsaved |= dict.fromkeys([PACE_KEY, *(lifts.key for lifts in self._counts)])

    def _advance(self, t: float, unix: float) -> _Period:
        """Brings the work period up to a lift, or begins one after a sufficient rest."""
        period = self._period
        pause = period.seconds_until(t, unix) if period else math.inf
        if not period or self._has_recovered(period.work, pause, t):
            self.delete_saved()
            self._period, self._counts, self._lifting, self._left = _Period(t, unix), [], {}, {}
            return self._period
        # Two workers' lifts may be settled out of order, which must not count their time twice.
        if not 0 < period.t - t < MINUTE or pause:
            period.t, period.unix = t, unix
        period.clock += pause
        period.work += pause if pause <= MIN_REST_S else 0.0
        return period

    def _has_recovered(self, work: float, pause: float, t: float) -> bool:
        """Whether a pause was a sufficient rest. Time that the pipeline did not watch is none."""
        since = t if self._watched_since is None else self._watched_since
        rest = min(pause, t - since) if t >= since else pause
        return pause >= SHIFT_BREAK_S or (rest > MIN_REST_S and rest >= recovery_time(work))

    def _count_for(self, person: str, period: _Period, place: Place | None) -> _LiftCount:
        """The count of a worker out of view who may be this person, or else a new one.

        The same name is preferred, then the same workplace, and then the higher count.
        """
        appeared, in_use = self._in_view.get(person, math.inf), set(self._lifting.values())

        def may_be_theirs(lifts: _LiftCount) -> bool:
            _, last_seen = self._left.get(lifts, ("", -math.inf))
            were_seen_together = appeared + MAX_OVERLAP_S < last_seen <= period.t + MINUTE
            return not were_seen_together and lifts not in in_use

        def likelihood(lifts: _LiftCount) -> tuple[bool, bool, int]:
            name, _ = self._left.get(lifts, ("", 0.0))
            is_near = is_same_workplace(place, lifts.place)
            return name == person, is_near, lifts.count(period.clock)

        if lifts := max(filter(may_be_theirs, self._counts), key=likelihood, default=None):
            self._left.pop(lifts, None)
            return lifts
        self._counts.append(lifts := _LiftCount(f"{PACE_KEY} {len(self._counts)}"))
        return lifts
