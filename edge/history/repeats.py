"""Leaves out what a replay has repeated, so that the same work is counted once.

Where several replays played the same part of a file, the longest replay counts, and of equals the
newest. Where the live events of a recording are in the report, they count and its replay does not.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nodes.storage.journal import Replay

TIME_MARGIN_S = 2.0  # by which the `time` of a replayed record may differ from the live one's

Interval = tuple[float, float]
Message = Any  # an event or a work record, which are told apart by their keys
Writer = tuple[str, str]  # an epoch and a source


class RepeatFilter:
    """Knows which part of which file each replayed event and work record came from."""

    def __init__(self, replays: Sequence[Replay]) -> None:
        """`replays` are oldest first. An older copy of a journal may hold less of one."""
        unique = {one[:3]: one for one in sorted(replays, key=_length)}
        self._replays = defaultdict[Writer, list[Replay]](list)
        for replay in sorted(unique.values(), key=lambda one: (one.first_seq, one.first_work_seq)):
            self._replays[replay.epoch, replay.source].append(replay)
        self.recorded_epochs = {one.recorded_epoch for one in replays} - {None}

        lengths = {writer: sum(map(_length, own)) for writer, own in self._replays.items()}
        newest_first = dict.fromkeys((one.epoch, one.source) for one in reversed(replays))
        taken = defaultdict[tuple[str, str], list[Interval]](list)  # by source and take
        self._taken_by_others: dict[Replay, list[Interval]] = {}
        for writer in sorted(newest_first, key=lambda one: -round(lengths[one])):
            for replay in self._replays[writer]:
                self._taken_by_others[replay] = list(taken[replay.source, replay.take])
                taken[replay.source, replay.take].append((replay.since, replay.until))
        self.left_out = 0  # starts and work records, so far

    def filter(self, read: Callable[[], Iterator[Message]]) -> Iterator[Message]:
        """Yields the events or work records that `read` gives, less repeats. It may read twice."""
        if not self._replays:
            yield from read()
            return
        live = self._live_spans(read()) if self.recorded_epochs else {}
        starts_left_out = set[tuple[Writer, str]]()
        for record in read():
            if not (replay := self._replay_of(record)):
                yield record
                continue
            taken, time = self._taken_by_others[replay], _began(record, "time")
            first, last = live.get((replay.recorded_epoch, *_kind(record)), (math.inf, -math.inf))
            was_live = first - TIME_MARGIN_S <= time <= last + TIME_MARGIN_S
            t = min(max(_began(record, "t"), replay.since), replay.until)
            is_repeat = was_live or any(since <= t <= until for since, until in taken)
            who = (replay.epoch, replay.source), record["person"]
            if record.get("kind") == "end":
                has_start = who not in starts_left_out
                starts_left_out.discard(who)
                if has_start:
                    yield _truncated(record, taken)
                elif not was_live and (rest := _remainder(record, taken, replay.until)):
                    yield rest
            elif not is_repeat:
                yield record
            else:
                self.left_out += 1
                if record.get("kind") == "start":
                    starts_left_out.add(who)

    def _replay_of(self, record: Message) -> Replay | None:
        for replay in reversed(self._replays.get((record.get("epoch", ""), record["source"]), ())):
            if record["seq"] >= (replay.first_work_seq if "type" in record else replay.first_seq):
                return replay
        return None

    def _live_spans(self, records: Iterator[Message]) -> dict[tuple[str | None, ...], Interval]:
        """Finds when the replayed recordings' own runs had records, by epoch, source and type."""
        spans: dict[tuple[str | None, ...], Interval] = {}
        for record in records:
            if (epoch := record.get("epoch", "")) in self.recorded_epochs:
                key, time = (epoch, *_kind(record)), record["time"]
                first, last = spans.get(key, (time, time))
                spans[key] = min(first, time), max(last, time)
        return spans


def _length(replay: Replay) -> float:
    return max(replay.until - replay.since, 0.0)


def _kind(record: Message) -> tuple[str, str]:
    return record["source"], record.get("type", "")


def _began(record: Message, clock: str) -> float:
    """Returns when a record began. For an end or a clearing, that is its start or raising."""
    is_ending = record.get("kind") == "end" or record.get("state") == "cleared"
    return record[clock] - (record.get("duration", 0.0) if is_ending else 0.0)


def _truncated(end: Message, taken: Sequence[Interval]) -> Message:
    """Moves an action's end back to where another replay takes over, if one does."""
    began, ended = _began(end, "t"), end["t"]
    cut = min((since for since, _ in taken if began < since < ended), default=ended)
    lasted = {"t": cut, "time": end["time"] - (ended - cut), "duration": cut - began}
    return end if cut == ended else end | lasted | {"reason": "stopped"}


def _remainder(end: Message, taken: Sequence[Interval], last_frame: float) -> Message:
    """Shortens an action that began in another replay to the time after that replay."""
    ended = min(end["t"], last_frame)
    resumed = max((until for since, until in taken if since <= ended), default=ended)
    return end | {"duration": min(end["t"] - resumed, end["duration"])} if ended > resumed else None
