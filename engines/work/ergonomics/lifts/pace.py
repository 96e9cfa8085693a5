"""The frequency and the duration of a source's lifting, by the NIOSH equation's own rules.

The pace belongs to the task and not to a track number. It is saved after each lift, so it outlives
a restart, and someone who appears carries on the count of a worker who went out of view.
"""

import math
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from engines.work.records import Saved

# The key of the saved work period. Each worker's count has that key and a number, so that a lift
# writes only one of them. No person's name holds a control character.
PACE = "\tpace"

MINUTE, HOUR = 60.0, 3600.0
SAMPLING_PERIOD = 15 * MINUTE  # over which the equation counts a worker's lifts
MIN_FREQUENCY = 0.2  # lifts a minute: the equation's table begins here
MIN_REST = 10 * MINUTE  # the manual takes lifts that are further apart as recovered from
BETWEEN_SHIFTS = 8 * HOUR  # a pause that ends any work period

CLOCK_TOLERANCE = 5.0  # seconds within which the source's clock agrees with Unix time
MAX_OVERLAP = 10.0  # seconds for which a tracker may show one worker under two numbers
SAME_PLACE = 1.5  # metres between two lifts at one workplace

Place = tuple[float, float]


class Workload(NamedTuple):
    """What the equation's frequency multiplier depends on, at one lift."""

    lifts_per_minute: float
    hours: float  # of work since the last sufficient rest


def recovery_time(work: float) -> float:
    """The seconds of rest that end a work period of so many seconds."""
    if work <= HOUR:
        return work
    return 0.3 * work if work <= 2 * HOUR else BETWEEN_SHIFTS


@dataclass(slots=True, eq=False)
class _Tally:
    """One worker's lifts. Its times are on the work period's clock."""

    key: str
    times: list[float] = field(default_factory=list)  # in the sampling period up to the newest
    place: Place | None = None  # of the newest
    held_count: int = 0  # the count before the last break, which stands until `held_until`
    held_until: float = 0.0

    def count(self, now: float) -> int:
        return max(len(self.times), self.held_count if now < self.held_until else 0)

    def add(self, now: float, *, was_out_of_view: bool) -> None:
        """A rest or unseen time would thin out the next sampling period, so the count is held."""
        had_a_break = was_out_of_view or now - self.times[-1] > MIN_REST
        if had_a_break and len(self.times) >= self.count(now):
            self.held_count, self.held_until = len(self.times), now + SAMPLING_PERIOD
        self.times = [*(then for then in self.times if now - then < SAMPLING_PERIOD), now]


@dataclass(slots=True)
class _Period:
    """A work period. Its clock runs from its first lift, whatever the source's clock does."""

    t: float  # of the newest lift, on the source's timeline
    unix: float  # the same instant
    clock: float = 0.0  # and on the period's own clock
    work: float = 0.0  # the seconds of that clock which were no rest

    def seconds_until(self, t: float, unix: float) -> float:
        """By the source's clock, unless that fell behind, as a camera's does at a restart."""
        by_source, by_unix = t - self.t, unix - self.unix
        return max(by_unix if by_unix > by_source + CLOCK_TOLERANCE else by_source, 0.0)


class Pace:
    """Counts each worker's lifts at one source, and the hours for which lifting has gone on."""

    def __init__(self) -> None:
        self._period: _Period | None = None
        self._tallies: list[_Tally] = []
        self._unsaved: dict[str, Saved | None] = {}
        self._in_view: dict[str, float] = {}  # each person, and since when
        self._lifting: dict[str, _Tally] = {}  # those in view who have lifted
        self._left: dict[_Tally, tuple[str, float]] = {}  # whose it was, and their last sighting
        self._watched_since: float | None = None  # the first sighting since an interruption

    @staticmethod
    def restore(saved: dict[str, Saved]) -> "Pace":
        """Takes its own keys out of a source's saved state."""
        pace = Pace()
        own = {key: saved.pop(key) for key in list(saved) if key.startswith(PACE)}
        if PACE in own:
            pace._period = _Period(**own.pop(PACE))
        # In the order in which they were made, which settles ties as it did before the restart.
        in_order = sorted(own, key=lambda key: (len(key), key))
        pace._tallies = [_Tally(**own[key]) for key in in_order]
        return pace

    def appear(self, person: str, t: float) -> None:
        self._in_view[person] = t
        if self._watched_since is None:
            self._watched_since = t

    def leave(self, person: str, t: float) -> None:
        self._in_view.pop(person, None)
        if tally := self._lifting.pop(person, None):
            self._left[tally] = person, t

    def interrupt(self) -> None:
        """Once everyone has left. It keeps just what is saved, as a restart does."""
        self._left, self._watched_since = {}, None

    def add(self, person: str, t: float, unix: float, place: Place | None = None) -> Workload:
        """Counts a lift that began at `t`, which is `unix` in Unix time."""
        period = self._advance(t, unix)
        tally = self._lifting.get(person)
        was_out_of_view = tally is None
        if tally is None:
            tally = self._lifting[person] = self._tally_for(person, period, place)
        tally.add(period.clock, was_out_of_view=was_out_of_view)
        tally.place = place
        self._unsaved |= {PACE: asdict(period), tally.key: asdict(tally)}
        frequency = tally.count(period.clock) / (SAMPLING_PERIOD / MINUTE)
        return Workload(max(frequency, MIN_FREQUENCY), period.work / HOUR)

    def unsaved(self) -> dict[str, Saved | None]:
        """The state that has changed since the last call, by its key. None deletes a key."""
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def delete_saved(self) -> None:
        """Has `unsaved` delete all that was saved, so that the next process begins afresh."""
        if self._period:
            self._unsaved |= dict.fromkeys([PACE, *(tally.key for tally in self._tallies)])

    def _advance(self, t: float, unix: float) -> _Period:
        """Brings the work period up to a lift, or begins one after a sufficient rest."""
        period = self._period
        pause = period.seconds_until(t, unix) if period else math.inf
        if not period or self._has_recovered(period.work, pause, t):
            self.delete_saved()
            self._period, self._tallies, self._lifting, self._left = _Period(t, unix), [], {}, {}
            return self._period
        # Two workers' lifts may be settled out of order, which must not count their time twice.
        if not 0 < period.t - t < MINUTE or pause:
            period.t, period.unix = t, unix
        period.clock += pause
        period.work += pause if pause <= MIN_REST else 0.0
        return period

    def _has_recovered(self, work: float, pause: float, t: float) -> bool:
        """Work may have gone on while the pipeline was down, so that time is no rest."""
        since = t if self._watched_since is None else self._watched_since
        rest = min(pause, t - since) if t >= since else pause
        return pause >= BETWEEN_SHIFTS or (rest > MIN_REST and rest >= recovery_time(work))

    def _tally_for(self, person: str, period: _Period, place: Place | None) -> _Tally:
        """That of a worker out of view who may be this person, or else a new one.

        The same name is preferred, then the same workplace, and then the higher count.
        """
        appeared, in_use = self._in_view.get(person, math.inf), set(self._lifting.values())

        def may_be_theirs(tally: _Tally) -> bool:
            _, last_seen = self._left.get(tally, ("", -math.inf))
            were_seen_together = appeared + MAX_OVERLAP < last_seen <= period.t + MINUTE
            return not were_seen_together and tally not in in_use

        def likelihood(tally: _Tally) -> tuple[bool, bool, int]:
            name, _ = self._left.get(tally, ("", 0.0))
            is_near = bool(place and tally.place and math.dist(place, tally.place) <= SAME_PLACE)
            return name == person, is_near, tally.count(period.clock)

        if tally := max(filter(may_be_theirs, self._tallies), key=likelihood, default=None):
            self._left.pop(tally, None)
            return tally
        self._tallies.append(tally := _Tally(f"{PACE} {len(self._tallies)}"))
        return tally
