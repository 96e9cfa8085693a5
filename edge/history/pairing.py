"""Pairs each action's start with its end, and each alert's raising with its clearing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from engines.records import AlertRecord, EventMessage

MAX_START_MISMATCH_S = 1e-3  # between a start's `t` and its end's `t` less `duration`


class PairedAction(NamedTuple):
    """One action, with its two events. Either may be in a file that was not given, or deleted."""

    start: EventMessage | None
    end: EventMessage | None
    time: float  # the Unix time of its start
    duration: float

    @property
    def event(self) -> EventMessage:
        """Its start, or else its end. Both name the source, the person and the action."""
        event = self.start or self.end
        assert event
        return event

    @property
    def t(self) -> float:
        """Its start on the source's timeline."""
        return self.start["t"] if self.start else self.event["t"] - self.duration

    @property
    def is_counted(self) -> bool:
        """Whether it was seen to begin."""
        return self.start is not None and self.start["reason"] == "boundary"

    @property
    def is_whole(self) -> bool:
        """Whether it was seen to end, and did not begin while its person was out of sight."""
        end = self.end
        return end is not None and end["reason"] == "boundary" and not end.get("late")


def pair_events(
    events: Iterable[EventMessage], seen_until: Callable[[EventMessage], float]
) -> Iterator[PairedAction]:
    """Yields each action as it ends, and last those that are still open.

    `seen_until` takes a start that has no end, and returns the Unix time at which to end it.
    """

    def unended(start: EventMessage, until: float) -> PairedAction:
        return PairedAction(start, None, start["time"], max(until - start["time"], 0.0))

    open_starts: dict[tuple[str, str, str], EventMessage] = {}
    for event in events:
        who = event["journal"], event["source"], event["person"]
        start, is_end = open_starts.pop(who, None), event["kind"] == "end"
        duration = event.get("duration", 0.0)
        if start and is_end and abs(event["t"] - duration - start["t"]) < MAX_START_MISMATCH_S:
            yield PairedAction(start, event, start["time"], duration)
            continue
        if start:
            yield unended(start, min(seen_until(start), event["time"] - duration))
        if is_end:
            yield PairedAction(None, event, event["time"] - duration, duration)
        else:
            open_starts[who] = event
    yield from (unended(start, seen_until(start)) for start in open_starts.values())


class OpenAlerts:
    """The alerts that have been raised and not yet cleared.

    Under `by_station` no record names a person, so two alerts can be alike in all but their `seq`.
    A clearing then closes one of them, and the other stays open.
    """

    def __init__(self) -> None:
        self._raised = defaultdict[tuple[object, ...], list[AlertRecord]](list)

    def __iter__(self) -> Iterator[AlertRecord]:
        """Yields the record that raised each of them."""
        return chain.from_iterable(self._raised.values())

    def update(self, alert: AlertRecord) -> AlertRecord | None:
        """Takes the next `alert` record. For a clearing, returns its raising if that was seen."""
        names = map(alert.get, ("source", "person", "rule", "cause", "step"))
        key = *names, alert.get("raised", alert["t"])
        if alert["state"] == "raised":
            self._raised[key].append(alert)
            return None
        alike = self._raised.pop(key, [])
        if len(alike) > 1:
            self._raised[key] = alike[:-1]
        return alike[-1] if alike else None
