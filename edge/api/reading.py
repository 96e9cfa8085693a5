"""`edge.read`."""

import math
from collections.abc import Iterable

from edge.api.arguments import PathArg, TimeArg, as_paths, as_unix_time
from edge.api.result import Result, StoredResult
from edge.api.tables import Period
from edge.history.pairing import OpenAlerts, pair_events
from edge.history.reader import History
from engines.errors import InputError
from engines.records import Event, EventMessage, Record


def read(
    path: PathArg | Iterable[PathArg], *, start: TimeArg | None = None, end: TimeArg | None = None
) -> Result:
    """Read the actions and the work that a pipeline has stored. It may still be running.

    An event or a work record belongs to the period in which its `time` lies. An action or an alert
    that crosses an edge of the period is given whole. Such an action is `counted` only in the
    period in which it began, so that the counts of consecutive periods add up.

    Args:
        path: A config, a state folder, a journal, an .mcap recording or a folder of recordings, or
            several of them. What two of them both hold is given once.
        start: Where the period begins: Unix seconds, a datetime, a date or ISO 8601 text. A time
            with no zone is local.
        end: Where the period ends, which is not part of it.

    Raises:
        InputError: If a path holds no history, or a time cannot be understood.

    This example first fills a journal, by running a pipeline on a file.

    >>> import pathlib, subprocess, sys
    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> _ = pathlib.Path("line.yaml").write_text('''
    ... state_dir: state
    ... sources: [{name: bench, kind: file, path: take.csv, speed: 1000}]
    ... events: {endpoint: "ipc://events"}
    ... ''')
    >>> command = [sys.executable, "-m", "edge", "run", "--config", "line.yaml"]
    >>> _ = subprocess.run(command, capture_output=True, check=True)
    >>> result = edge.read("state", start="2020-01-01T06:00")
    >>> set(result.actions.source)
    {'bench'}
    """
    since, until = as_unix_time(start, "start"), as_unix_time(end, "end")
    period = Period(-math.inf if since is None else since, math.inf if until is None else until)
    if period.since >= period.until:
        raise InputError(f"`end` {end} must be later than `start` {start}")
    history = History(as_paths(path, "path"), *period)
    events: list[Event] = []

    def collected() -> Iterable[EventMessage]:
        for message in history.events():
            if period.holds(message["time"]):
                events.append(Event.from_message(message))
            yield message

    paired = pair_events(collected(), history.seen_until)
    actions = [action for action in paired if period.overlaps(action.time, action.duration)]
    actions.sort(key=lambda action: action.time)
    return StoredResult(events, _records_in(period, history.work()), actions, period)


def _records_in(period: Period, records: Iterable[Record]) -> list[Record]:
    """Keep the records that begin in the period, and both of each alert that stood during it."""
    kept = [
        record for record in records if record["type"] == "alert" or period.holds(record["time"])
    ]
    alerts, outside = OpenAlerts(), list[Record | None]()
    for record in kept:
        if record["type"] == "alert":
            raising, duration = alerts.update(record), record.get("duration", 0.0)
            began = raising["time"] if raising else record["time"] - duration
            if record["state"] == "cleared" and not period.overlaps(began, duration):
                outside += raising, record
    outside += [raising for raising in alerts if raising["time"] >= period.until]
    dropped = set(map(id, outside))
    return [record for record in kept if id(record) not in dropped]
