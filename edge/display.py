"""Prints events and work records on standard output, a line each."""

import errno
import json
import logging
import os
import select
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

from calibration.poses import CONTROL
from engines.errors import PipelineError
from engines.records import NORMAL_ENDINGS, EventMessage, ItemRecord, Record, is_partly_seen

log = logging.getLogger(__name__)


def printable(text: str) -> str:
    """Escape control characters, so that no name can steer a terminal or forge a line."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def decided_at(message: EventMessage | ItemRecord) -> float:
    """The Unix time of the frame that settled an event or an item."""
    return message["time"] + message["seen"] - message["t"]


def describe(message: EventMessage | Record) -> str:
    """Format an event or a work record as one line for a terminal."""
    who = "/".join(filter(None, (message["source"], message["person"])))
    if "type" in message:
        record = cast(Record, message)
        what, notes = f"{record['type']:7}", [*_work_notes(record), record.get("worker")]
        if record["type"] == "item":  # in the events' columns, since it is shown among them
            what = _columns("item", record["change"], record["confidence"])
    else:
        event = cast(EventMessage, message)
        what = _columns(event["kind"], event["action"], event["confidence"])
        notes = [*_event_notes(event)]
    notes += ["simulated"] * (message["origin"] == "simulated")
    return printable(
        f"{message['t']:9.2f}  {who}  {what}  {', '.join(filter(None, notes))}".rstrip()
    )


def _columns(kind: str, what: str, confidence: float) -> str:
    return f"{kind:5}  {what:12} {confidence:4.0%}"


def item_notes(item: ItemRecord) -> Iterator[str]:
    """Which hand took or put the thing, and where: its bin, and its place in the picture."""
    yield f"{item['hand']} hand"
    if item["bin"]:
        yield f"{'from' if item['change'] == 'taken' else 'in'} {item['bin']}"
    camera = "" if item["camera"] == item["source"] else f" of {item['camera']}"
    yield "at ({:.2f}, {:.2f}) in the picture".format(*item["pixel"]) + camera


def _event_notes(event: EventMessage) -> Iterator[str]:
    yield f"{event['duration']:.1f} s" if event["kind"] == "end" else ""
    yield f"in {event['zone']}" if event.get("zone") else ""
    yield f"at {event['bin']}" if event.get("bin") else ""
    yield "" if event["reason"] == "boundary" else event["reason"]


def _work_notes(record: Record) -> Iterator[str]:
    duration = f"{record.get('duration', 0):.1f} s"
    match record["type"]:
        case "reach":
            yield from (record["bin"], f"{record['hand']} hand", duration)
            yield "empty" if record.get("empty") else ""
            yield from (f"{n} {change}" for change in ("taken", "put") if (n := record.get(change)))
        case "item":
            yield from item_notes(record)
        case "cycle":
            timed = "partly seen" if is_partly_seen(record) else duration
            yield from (record["procedure"], timed, "complete" * record["complete"])
            for key in ("skipped", "unseen", "repeated"):
                yield f"{key} {' and '.join(record[key])}" if record[key] else ""
            if record["reason"] not in NORMAL_ENDINGS:
                yield f"broken off ({record['reason']})"
        case "alert":
            yield f"{record['rule']} {record['state']}: {record['text']}"
        case "posture":
            yield duration
            for name in ("reba", "rula"):
                yield f"{name.upper()} up to {max(map(int, record[name]))}" if record[name] else ""
        case "lift":
            yield "not rated" if record.get("rwl") is None else f"limit {record['rwl']:.1f} kg"
            yield "" if record.get("index") is None else f"index {record['index']:.1f}"
        case "mark":
            yield f"{record['key']} = {record['value']}"


class Display:
    """Prints events, as text or as JSON. It raises BrokenPipeError once nobody reads them."""

    def __init__(self, as_json: bool, *, optional: bool = False) -> None:
        """A full disk delays output that is `optional`, and otherwise raises PipelineError."""
        self._format, self._optional = json.dumps if as_json else describe, optional
        self._unwritten = b""  # the rest of a line that was written only in part
        self._terminal, self._disk_full = sys.stdout.isatty(), False

    def offer(self, events: Sequence[EventMessage | Record], wait: bool) -> int:
        for shown, event in enumerate(events):
            try:
                if not self._print(event, wait):
                    return shown
            except OSError as error:
                if _is_reader_gone(error):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                    raise BrokenPipeError from error
                self._cannot_write(f"standard output cannot be written ({error.strerror})")
                if wait:
                    log.warning("the events from seq %d on were not printed", event["seq"])
                    raise BrokenPipeError from error
                return shown
        return len(events)

    def _print(self, event: EventMessage | Record, wait: bool) -> bool:
        """Write as much of the event's line as possible, and return whether all is written."""
        line = f"{self._format(event)}\n"
        self._unwritten = self._unwritten or line.encode(
            sys.stdout.encoding or "utf-8", "backslashreplace"
        )
        while self._unwritten:
            if not select.select([], [sys.stdout], [], None if wait else 0)[1]:
                return False
            if self._terminal:  # through sys.stdout, which keeps it above any progress bar
                self._unwritten = b""
                print(line, end="", flush=True)
            else:  # past Python's buffer, which would not tell how much a full disk had taken
                with suppress(BlockingIOError):
                    self._unwritten = self._unwritten[
                        os.write(sys.stdout.fileno(), self._unwritten) :
                    ]
        if self._disk_full:
            log.info("standard output can be written again")
        self._disk_full = False
        return True

    def _cannot_write(self, why: str) -> None:
        if not self._optional:
            raise PipelineError(f"{why}, so events are missing from it: make room")
        if not self._disk_full:
            log.warning("%s. The pipeline goes on, and its events wait in the journal", why)
        self._disk_full = True


def _is_reader_gone(error: OSError) -> bool:
    """Whether the error is a closed pipe or a hung-up terminal, and not a disk that fails."""
    hung_up = error.errno == errno.EIO and stat.S_ISCHR(os.fstat(sys.stdout.fileno()).st_mode)
    return hung_up or isinstance(error, ConnectionError)
