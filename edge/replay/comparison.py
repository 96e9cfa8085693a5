"""How a replay's actions differ from those that were recorded live."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edge.display import printable
from engines.records import Event, EventMessage
from engines.spans import Span
from nodes.storage.recordings.format import read_recorded_events


class Comparison:
    """Collects a replay's events, to compare them with the recorded ones."""

    def __init__(self, recordings: Iterable[Path], start: float | None, end: float | None) -> None:
        self._period = -math.inf if start is None else start, math.inf if end is None else end
        self._recorded = [event for path in recordings for event in read_recorded_events(path)]
        self._replayed: list[EventMessage] = []

    def offer(self, events: Sequence[EventMessage], wait: bool) -> int:
        self._replayed += events
        return len(events)

    def report(self, as_json: bool) -> None:
        """Print each span in which the two disagree, and then each action's count in both."""
        recorded, replayed = _actions(self._recorded), _actions(self._replayed)
        for source, person in sorted(recorded.keys() | replayed.keys()):
            both = recorded[source, person], replayed[source, person]
            for start, end, old, new in _differences(*both, *self._period):
                row = {"source": source, "person": person, "start": start, "end": end}
                text = f"{start:9.2f} to {end:.2f}  {source}/{person}  {old or '-'} -> {new or '-'}"
                row |= {"recorded": old, "replayed": new}
                print(json.dumps(row) if as_json else printable(text))

        before, after = self._counts(self._recorded), self._counts(self._replayed)
        counts = {a: {"recorded": before[a], "replayed": after[a]} for a in sorted(before | after)}
        if as_json:
            print(json.dumps({"counts": counts}))
        else:
            for action in counts:
                print(printable(f"{action:12} recorded {before[action]}, replayed {after[action]}"))

    def _counts(self, events: Iterable[EventMessage]) -> Counter[str]:
        return Counter(
            event["action"]
            for event in events
            if Event.from_message(event).is_counted
            and self._period[0] <= event["t"] < self._period[1]
        )


def _actions(events: Iterable[EventMessage]) -> dict[tuple[str, str], list[Span]]:
    actions = defaultdict(list)
    for event in events:
        if event["kind"] == "end":
            start, end = round(event["t"] - event["duration"], 4), round(event["t"], 4)
            actions[event["source"], event["person"]].append(Span(start, end, event["action"]))
    return actions


def _differences(
    recorded: Sequence[Span], replayed: Sequence[Span], first: float, last: float
) -> Iterator[tuple[float, float, str | None, str | None]]:
    # Ends sort before starts at one instant, since "" sorts before any name.
    changes = sorted(
        (min(max(t, first), last), bool(name), side, name)
        for side, actions in enumerate((recorded, replayed))
        for start, end, action, *_ in actions
        if max(start, first) < min(end, last)
        for t, name in ((start, action), (end, ""))
    )
    current, since = ["", ""], first
    for t, _, side, name in changes:
        if t > since and current[0] != current[1]:
            yield since, t, current[0] or None, current[1] or None
        current[side], since = name, t
