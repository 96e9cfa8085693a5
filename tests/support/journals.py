"""Filling a journal, asking for its events, and the accidents that befall it."""

import msgpack
import zmq

from edge import backup
from nodes.sink.catch_up import reply_to
from nodes.storage.journal import FILE
from tests.support.pipeline import work

PAGE = 4096


def feed(pipeline, tracker, seconds=30, people=1):
    """Returns the journal's last seq once the work is done and its people have been lost."""
    sent = pipeline.status()["nodes"]["sink"]["frames"]
    times, xyz, _ = work(0, seconds)
    for person in range(people):
        tracker.send(times, xyz, str(person))
        sent += len(times)
        pipeline.until(lambda status, n=sent: status["nodes"]["sink"]["frames"] == n)
    return pipeline.until(lambda status: not status["sources"]["tracker"]["people"])["last_seq"]


def ask(status, request):
    with zmq.Context.instance().socket(zmq.REQ) as requester:
        requester.connect(f"tcp://127.0.0.1:{status['catch_up_port']}")
        requester.send(request if isinstance(request, bytes) else msgpack.packb(request))
        return msgpack.unpackb(requester.recv())


def catch_up(journal):
    """Every event that a reader gets by asking from the oldest on, and resuming after errors."""
    since, had = -1, []
    while since < journal.last_seq:
        reply = reply_to(msgpack.packb({"since": since}), journal)
        had += reply.get("events", [])
        assert "events" in reply or reply.get("resume", since) > since, reply
        since = reply["resume"] if "error" in reply else had[-1]["seq"]
    return had


def back_up(state, folder):
    backup.back_up(state, folder / FILE)
    return folder


def page_of_event(state, seq):
    return (state / FILE).read_bytes().index(b'"seq": %d,' % seq) // PAGE


def damage(state, page):
    with (state / FILE).open("r+b") as file:
        file.seek(page * PAGE)
        file.write(b"\xa5" * PAGE)
