"""Feeding a live pipeline a packer's shift, sending it marks, and reading its work."""

from contextlib import closing

import msgpack
import zmq

from nodes.storage.journal import JournalReader
from nodes.transport.curve import connect
from tests.support.people.shop_floor import packing
from tests.support.pipeline import Tracker, until

SHIFT = packing(68)  # four orders of 17 s: the second has no label, and the fourth is slow


def packer():
    """It is never silent, however long a test takes between two frames."""
    tracker = Tracker("bench")
    tracker.source["lost_after"] = 60
    return tracker


def feed(pipeline, tracker, start, end):
    rows = slice(round(start * 10), round(end * 10))
    tracker.send(SHIFT.t[rows], SHIFT.xyz[rows])
    last = SHIFT.t[rows][-1]
    until(lambda: (states := pipeline.messages("state/")) and states[-1]["seen"] == last)


def ask(endpoint, request, keys=None, within=60):
    with connect(zmq.REQ, endpoint, keys) as socket:
        socket.send(request if isinstance(request, bytes) else msgpack.packb(request))
        return msgpack.unpackb(socket.recv()) if socket.poll(within * 1000) else None


def mark(key, value, **more):
    return {"source": "bench", "key": key, "value": value, **more}


def journalled(pipeline):
    with closing(JournalReader(pipeline.folder / "state")) as journal:
        return list(journal.work_records())


def of(kind, records):
    return [record for record in records if record["type"] == kind]


def essence(records):
    """All but what tells one run from another."""
    theirs = ("journal", "epoch", "origin", "time")
    return [{key: value for key, value in r.items() if key not in theirs} for r in records]
