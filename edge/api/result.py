"""What `edge.analyze` and `edge.read` return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

from edge.api.tables import Period, action_table, work_table
from edge.history.pairing import PairedAction, pair_events
from engines.errors import InputError
from engines.extras import extra
from engines.records import RECORD_TYPES, Event, Record, WorkRecord
from engines.settings import unknown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_NAMES_SHOWN = 12  # on one line of the repr


class Result:
    """The actions and the work that were found, as objects, as tables and as a timeline.

    `edge.analyze` and `edge.read` return one. A program can also make one of the events and
    records that it has from `edge.Processor` or `edge.subscribe`.

    Attributes:
        events: Each action's start and end, as `edge replay` gives them.
        records: The work records of all types, as `edge replay --stream work` gives them.

    >>> result = edge.analyze(edge.sample_joints(seconds=30))
    >>> first = edge.Result(result.events[:4])
    >>> len(first.actions)
    2
    """

    _period = Period()
    _is_dated = False  # whether to plot along the time of day, or along `t`

    def __init__(
        self, events: Iterable[Event], records: Iterable[Record | WorkRecord] = ()
    ) -> None:
        self.events: list[Event] = list(events)
        if not all(isinstance(event, Event) for event in self.events):
            raise InputError("events: give `edge.Event`s; `Event.from_message` makes one of a dict")
        self.records = cast(list[Record], [WorkRecord(record) for record in records])

    @cached_property
    def actions(self) -> pd.DataFrame:
        """A table with a row for each action.

        Count the rows that are `counted`: the others were under way when their person came into
        view, or when the period began. Time the rows that are `whole`, which were seen from their
        start to their end. For a share of the time, add up `duration_in_period` over all rows.
        docs/python.md lists the columns.

        >>> actions = edge.analyze(edge.sample_joints(seconds=30)).actions
        >>> list(actions.columns[:7])
        ['source', 'person', 'action', 't', 'duration', 'time', 'confidence']
        >>> counts = actions[actions.counted].action.value_counts()
        >>> usual_seconds = actions[actions.whole].groupby("action").duration.median()
        """
        return action_table(self._paired, self._period)

    def work(self, type: str) -> pd.DataFrame:
        """Return a table with a row for each work record of one type, and a column for each key.

        The types are `reach`, `item`, `cycle`, `alert`, `posture`, `lift` and `mark`. A table with
        no row still has its columns and their dtypes.

        >>> result = edge.analyze(edge.sample_joints(seconds=30))
        >>> cycles = result.work("cycle")  # there are none, since no config names a procedure
        >>> len(cycles), cycles.complete.dtype
        (0, dtype('bool'))
        """
        if not isinstance(type, str) or type not in RECORD_TYPES:
            raise InputError(unknown("record type", str(type), RECORD_TYPES))
        return work_table(self.records, type)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a timeline with a lane for each person, marked with alerts and items, and return it.

        It is drawn on `ax`, or else on a new pyplot figure. It needs the extra `plot`.

        >>> ax = edge.analyze(edge.sample_joints(seconds=30)).plot()
        >>> ax.figure.savefig("timeline.png")
        """
        with extra("plot"):
            from edge.api.timeline import draw_timeline

        period = self._period if self._is_dated else None
        return draw_timeline(self._paired, self.records, period, ax)

    def __repr__(self) -> str:
        actions, period = self._paired, self._period
        counted = (one for one in actions if one.is_counted and period.holds(one.time))
        lines: dict[str, Counter[str]] = {
            "sources": Counter(one.event["source"] for one in actions),
            "counted": Counter(one.event["action"] for one in counted),
            "work": Counter(record["type"] for record in self.records),
        }
        sizes = f"{len(actions)} actions, {len(self.events)} events, {len(self.records)} records"
        shown = "".join(
            f"\n  {name}: {_listed(counts)}" for name, counts in lines.items() if counts
        )
        return f"<edge.Result: {sizes}{shown}>"

    @cached_property
    def _paired(self) -> Sequence[PairedAction]:
        """The actions of one source after another. One with no end lasts to the newest frame."""
        newest = {event.source: event.time + event.seen - event.t for event in self.events}
        messages = map(Event.to_message, self.events)
        paired = pair_events(messages, lambda start: newest[start["source"]])
        return sorted(paired, key=lambda one: (one.event["source"], one.event["seq"]))


class StoredResult(Result):
    """A period of a pipeline's history, in which an action's events may lie outside the period."""

    _is_dated = True

    def __init__(
        self,
        events: Iterable[Event],
        records: Iterable[Record],
        actions: Sequence[PairedAction],
        period: Period,
    ) -> None:
        super().__init__(events, records)
        self._paired, self._period = actions, period


def _listed(counts: Counter[str]) -> str:
    shown = ", ".join(f"{name} {count}" for name, count in counts.most_common(MAX_NAMES_SHOWN))
    return shown + ", …" * (len(counts) > MAX_NAMES_SHOWN)
