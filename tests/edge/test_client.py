import asyncio
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import islice

import pytest

import edge as client
from tests.support.journals import ask, back_up, feed
from tests.support.pipeline import EDGE, Tracker, edge, json_lines, until


class Cable:
    """A TCP relay for the events port, which can drop all bytes without closing anything."""

    def __init__(self, endpoint):
        self.port, self.cut, self.carried = int(endpoint.split(":")[2]), False, 0
        self.server = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self._relay, daemon=True).start()

    def _relay(self):
        peers = {}
        while self.server.fileno() >= 0:
            with suppress(OSError, ValueError):
                for near in select.select([self.server, *peers], [], [], 0.05)[0]:
                    if near is self.server:
                        near, far = (
                            near.accept()[0],
                            socket.create_connection(("127.0.0.1", self.port)),
                        )
                        peers |= {near: far, far: near}
                    elif not (data := near.recv(65536)):
                        del peers[near]
                    elif self.cut:
                        peers[near] = None  # this connection never carries again
                    elif peers[near]:
                        self.carried += peers[near].send(data)


def seqs(subscription, count):
    return [event.seq for event in islice(subscription, count)]


def test_a_late_joiner_gets_every_event_once_through_a_restart(pipeline):
    tracker = Tracker()
    first = feed(pipeline.start(tracker.source), tracker, seconds=800)
    assert first > 1000  # more than one reply holds
    with (
        client.subscribe(pipeline.endpoint, since=0) as events,
        client.subscribe(pipeline.endpoint) as from_now,
    ):
        assert seqs(events, 5) == [1, 2, 3, 4, 5]
        pipeline.until(lambda _: from_now._topics.poll(0))
        pipeline.stop()
        last = feed(pipeline.start(), tracker)
        assert seqs(events, last - 5) == list(range(6, last + 1))
        assert seqs(from_now, last - first) == list(range(first + 1, last + 1))

    async def gather():
        found = []
        async for event in client.subscribe(pipeline.endpoint, since=first - 2):
            found.append(event)
            if event.seq == last:
                break
        return found

    assert [e.t for e in asyncio.run(gather())] == [e["t"] for e in pipeline.printed[first - 2 :]]

    command = [*EDGE, "events", "--endpoint", pipeline.endpoint, "--since", str(last - 3), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert json_lines("".join(islice(process.stdout, 3))) == pipeline.printed[-3:]
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_events_lost_in_a_network_cut_are_fetched_even_when_none_follows(pipeline):
    tracker = Tracker()
    before, cable = feed(pipeline.start(tracker.source), tracker), Cable(pipeline.endpoint)
    with cable.server, client.subscribe(cable.endpoint, since=0) as events:
        assert seqs(events, before) == list(range(1, before + 1))
        cable.cut = True
        last = feed(pipeline, tracker)
        cable.cut = False
        assert seqs(events, last - before) == list(range(before + 1, last + 1))


def test_a_reader_too_slow_for_its_queue_loses_nothing(pipeline):
    tracker = Tracker()
    pipeline.start(tracker.source)
    with client.subscribe(pipeline.endpoint, since=0) as events:
        until(lambda: events._topics.poll(0))
        last = feed(pipeline, tracker, seconds=800, people=2)
        dropped = 0  # as ZeroMQ does from a full queue, which would take minutes to fill
        while dropped < 1500:
            dropped += events._topics.recv_multipart()[0] != b"status"
        assert seqs(events, last) == list(range(1, last + 1))


def test_what_is_gone_or_is_another_journals_is_an_explicit_error(pipeline):
    tracker = Tracker()
    last = feed(pipeline.start(tracker.source, journal={"max_mb": 0.1}), tracker, seconds=600)
    status = pipeline.until(lambda status: "error" in ask(status, {"since": 0, "limit": 1}))
    for options, cause in (
        ({"since": 0}, "retention has removed"),
        ({"since": last + 1}, "another journal"),
        ({"since": last, "journal": "0" * 32}, "not 0000"),
    ):
        events = client.subscribe(pipeline.endpoint, **options)
        with events, pytest.raises(client.CatchUpError, match=cause):
            next(events)
    assert (
        "retention"
        in edge("events", "--endpoint", pipeline.endpoint, "--since", 0, status=2).stderr
    )

    for junk in (b"\xc1", [], {"since": "1"}, {"since": -2}, {"since": last, "limit": None}):
        assert "whole numbers" in ask(status, junk)["error"]
    reply = ask(status, {"since": last - 3, "limit": 2})
    assert (reply["journal"], reply["events"]) == (status["journal"], pipeline.printed[-3:-1])
    assert 1 < reply["first_seq"] < last

    assert "since -1" in ask(status, {"since": 0})["error"]
    oldest = ask(status, {"since": -1, "limit": 1})
    assert oldest["events"] == [e for e in pipeline.printed if e["seq"] == oldest["first_seq"]]
    assert oldest["events"]
    with client.subscribe(pipeline.endpoint, since=-1) as events:
        assert 1 < (first := next(events).seq) < last
        assert seqs(events, last - first) == list(range(first + 1, last + 1))


def test_a_journal_that_goes_back_is_noticed_and_one_that_is_copied_is_not(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"

    def resuming(event):
        return client.subscribe(
            pipeline.endpoint, event.seq, journal=event.journal, epoch=event.epoch
        )

    shared = feed(pipeline.start(tracker.source), tracker, seconds=10)
    backup = back_up(state, tmp_path / "backup")
    with client.subscribe(pipeline.endpoint, since=0) as connected:
        had = list(islice(connected, feed(pipeline, tracker, seconds=10)))
        pipeline.stop()
        shutil.copytree(state.rename(tmp_path / "original"), state)
        had += islice(connected, feed(pipeline.start(), tracker, seconds=10) - len(had))
        assert [event.seq for event in had] == list(range(1, pipeline.status()["last_seq"] + 1))

        pipeline.stop()
        shutil.rmtree(state)
        backup.rename(state)
        pipeline.start()
        with pytest.raises(client.CatchUpError, match="gone back in time"):
            next(connected)

    assert feed(pipeline, tracker, seconds=60) > len(had)  # the count has passed everyone's
    for event, resume in ((had[shared], shared), (had[-1], -1)):
        with resuming(event) as events, pytest.raises(client.CatchUpError) as caught:
            next(events)
        assert caught.value.resume == resume
    with resuming(had[shared - 1]) as events:
        new = next(events)
    assert (new.journal, new.seq) == (had[shared].journal, had[shared].seq)
    assert new.epoch != had[shared].epoch


def test_a_slow_reader_notices_a_journal_that_went_back_and_passed_it(pipeline, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    feed(pipeline.start(tracker.source), tracker, seconds=10)
    backup = back_up(state, tmp_path / "backup")
    last = feed(pipeline, tracker, seconds=10)
    with client.subscribe(pipeline.endpoint, since=0) as events:
        assert seqs(events, last)[-1] == last
        pipeline.stop()
        shutil.rmtree(state)
        backup.rename(state)
        assert feed(pipeline.start(), tracker, seconds=40) > last
        with pytest.raises(client.CatchUpError, match="gone back in time"):
            next(events)


def test_curve_lets_in_the_listed_client_alone(pipeline, tmp_path):
    keys = tmp_path / "keys"
    edge("keys", "box", "wms", "stranger", "--out", keys)
    assert (keys / "box.key_secret").stat().st_mode & 0o077 == 0
    assert "already" in edge("keys", "box", "--out", keys, status=2).stderr
    secured = {"key": "keys/box.key_secret", "clients": ["keys/wms.key"]}
    pipeline.start({"name": "station", "kind": "simulated"}, events=secured, wait=False)

    def as_client(name):
        key, server = keys / f"{name}.key_secret", keys / "box.key"
        return client.subscribe(pipeline.endpoint, since=0, key=key, server_key=server)

    until(lambda: pipeline.printed)  # so that the first event must come through catch-up
    with as_client("stranger") as stranger, as_client("wms") as events:
        assert seqs(events, 3) == [1, 2, 3]
        assert not stranger._topics.poll(0)
    assert not pipeline.heard
    pipeline.stop()


def test_importing_the_client_is_light():
    program = "import edge, sys; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
