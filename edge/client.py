"""Subscribing to a pipeline's events: each one once, and in order."""

from __future__ import annotations

import os
import time
from collections import deque
from typing import Any, Generic, Literal, TypeVar, cast, overload

import msgpack
import zmq

from engines.records import Event
from engines.work.records import WorkRecord
from nodes.transport.curve import ClientKeys, client_keys, connect

PATIENCE = 1.0  # seconds before a catch-up request is made again
DEAD_AFTER = 4.0  # seconds without even a status, after which the connection is made again
OLDEST = -1  # as `since`
STATUS_PREFIXES = {"action": "", "work": "work_"}  # of each stream's `last_seq` and `last_epoch`

Item = TypeVar("Item", Event, WorkRecord)
KeyFile = str | os.PathLike[str] | None


class CatchUpError(Exception):
    """The events that were asked for are gone, or the journal is not the one that was being read.

    Subscribe again with `since=error.resume`, and no `journal` or `epoch`, for all that follows.
    """

    def __init__(self, message: str, resume: int = OLDEST) -> None:
        super().__init__(message)
        self.resume = resume


@overload
def subscribe(
    endpoint: str = ..., since: int | None = ..., *, stream: Literal["action"] = ...,
    journal: str | None = ..., epoch: str | None = ..., key: KeyFile = ...,
    server_key: KeyFile = ...,
) -> Subscription[Event]: ...  # fmt: skip
@overload
def subscribe(
    endpoint: str = ..., since: int | None = ..., *, stream: Literal["work"],
    journal: str | None = ..., epoch: str | None = ..., key: KeyFile = ...,
    server_key: KeyFile = ...,
) -> Subscription[WorkRecord]: ...  # fmt: skip
def subscribe(
    endpoint: str = "tcp://127.0.0.1:5555",
    since: int | None = None,
    *,
    stream: str = "action",
    journal: str | None = None,
    epoch: str | None = None,
    key: KeyFile = None,
    server_key: KeyFile = None,
) -> Subscription[Any]:
    """The events after seq `since` (-1: the oldest kept), or from now on, for `for` or `async for`.

    It waits through a pipeline's restarts and the network's faults, and fetches what it missed.
    To resume, give the `seq`, `journal` and `epoch` of the last event that was dealt with. A
    pipeline with CURVE needs this client's NAME.key_secret as `key`, and its own NAME.key as
    `server_key`. The `stream` "work" gives work records, which have a seq of their own.
    """
    if stream not in STATUS_PREFIXES:
        raise ValueError(f"`stream` is 'action' or 'work', and not {stream!r}")
    if since is not None and since < OLDEST:
        raise ValueError("`since` is a seq, or -1 for the oldest event that is kept")
    if epoch is not None and since is None:
        raise ValueError("`epoch` is that of the event `since`, so give both")
    if (key is None) != (server_key is None):
        raise ValueError("`key` and `server_key` go together")
    keys = client_keys(key, server_key) if key and server_key else None
    return Subscription(endpoint, since, journal, keys, epoch, stream)


class Subscription(Generic[Item]):
    """Iterates over a pipeline's events or work records, and fetches any that it missed."""

    def __init__(
        self,
        endpoint: str,
        since: int | None,
        journal: str | None,
        keys: ClientKeys | None,
        epoch: str | None = None,
        stream: str = "action",
    ) -> None:
        self._stream = stream
        self._endpoint, self._journal, self._keys = endpoint, journal, keys
        self._have = since  # the newest seq that has been queued for the reader
        self._epoch = epoch if since and since > 0 else None  # of that event, where it is known
        self._exists = 0  # the newest seq that is known of
        # The pipeline's epoch, and the last of its epochs that was found to go on from our event.
        self._present = self._verified = self._epoch
        self._ready: deque[dict[str, Any]] = deque()
        self._port: int | None = None
        self._request: zmq.Socket | None = None
        self._asked, self._patience = 0.0, PATIENCE
        self._listen()

    def __iter__(self) -> Subscription[Item]:
        return self

    def __aiter__(self) -> Subscription[Item]:
        return self

    def __next__(self) -> Item:
        return self._item(self.next_message())

    async def __anext__(self) -> Item:
        import zmq.asyncio

        while not self._advance():
            await self._watching(zmq.asyncio.Poller()).poll(250)
        return self._item(self._ready.popleft())

    def __enter__(self) -> Subscription[Item]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def next_message(self) -> dict[str, Any]:
        """The next event as it was sent, with any keys that this version does not know."""
        while not self._advance():
            self._watching(zmq.Poller()).poll(250)
        return self._ready.popleft()

    def close(self) -> None:
        self._topics.close()
        self._hang_up()

    def _item(self, message: dict[str, Any]) -> Item:
        is_work = self._stream == "work"
        return cast(Item, WorkRecord(message) if is_work else Event.from_message(message))

    def _watching(self, poller: Any) -> Any:
        for socket in filter(None, (self._topics, self._request)):
            poller.register(socket, zmq.POLLIN)
        return poller

    def _advance(self) -> bool:
        """Does all that needs no waiting. Returns whether an event is ready."""
        while not self._ready:
            if self._request and self._request.poll(0):
                self._take_reply(msgpack.unpackb(self._request.recv()))
            elif self._topics.poll(0):
                topic, body = self._topics.recv_multipart()
                self._heard = time.monotonic()
                self._take(topic, msgpack.unpackb(body))
                self._ask()
            else:
                if time.monotonic() - self._heard > DEAD_AFTER:  # TCP can miss a cut for hours
                    self._topics.close()
                    self._listen()
                self._ask()
                break
        return bool(self._ready)

    def _take(self, topic: bytes, message: dict[str, Any]) -> None:
        self._journal = self._journal or message["journal"]
        if message["journal"] != self._journal:
            raise CatchUpError(
                f"{self._endpoint} has journal {message['journal']}, not {self._journal}, so its "
                "seq counts other events. Subscribe anew, with since=-1 for all that it holds"
            )
        self._present = message.get("epoch", "")
        if topic == b"status":
            self._take_status(message)
            return
        if self._have is None:
            self._have = message["seq"] - 1
        self._exists = max(self._exists, message["seq"])
        if self._epoch is None or self._present in (self._epoch, self._verified):
            self._verified = self._present
            self._queue([message])

    def _take_status(self, status: dict[str, Any]) -> None:
        prefix = STATUS_PREFIXES[self._stream]
        newest, last_epoch = status.get(f"{prefix}last_seq"), status.get(f"{prefix}last_epoch", "")
        if newest is None:
            raise CatchUpError(f"the pipeline at {self._endpoint} has no work stream: upgrade it")
        if self._have is None:
            self._have = newest
        if self._have == newest and self._epoch in (None, last_epoch):
            self._epoch, self._verified = last_epoch if newest else None, self._present
        if status["catch_up_port"] != self._port:
            unverifiable = self._port is None and not self._epoch
            if unverifiable and max(newest, self._exists) < self._have:
                raise CatchUpError(
                    f"the journal at {self._endpoint} ends at seq {newest}, so {self._have} is of "
                    "another journal, or this one has gone back in time. Subscribe with since=-1 "
                    "for all that it holds"
                )
            self._port = status["catch_up_port"]
            self._hang_up()
        self._exists = max(self._exists, newest)

    def _take_reply(self, reply: dict[str, Any]) -> None:
        if reply.get("journal", self._journal) != self._journal or reply.get("retry"):
            return  # an old status's port, now another pipeline's, or a fault that may pass
        self._hang_up()
        if self._have != self._asked_since:
            return
        if self._have == OLDEST:
            self._have = reply["first_seq"] - 1
        elif "error" in reply:
            raise CatchUpError(reply["error"], reply.get("resume", OLDEST))
        self._present = self._verified = reply.get("epoch", "")
        if reply.get("events") == []:  # whatever was heard of before the journal went back
            self._exists = 0
        self._queue(reply.get("events", []))

    def _queue(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            if event["seq"] - 1 == self._have:
                self._ready.append(event)
                self._have, self._epoch = event["seq"], event.get("epoch", "")

    def _ask(self) -> None:
        if self._request and time.monotonic() - self._asked > self._patience:
            self._hang_up()
            self._patience = min(2 * self._patience, 30)  # the link may be slow, not cut
        elif not self._request:
            self._patience = PATIENCE
        if not self._port or self._request or self._have is None:
            return
        if self._have < self._exists or (
            self._epoch is not None and self._present != self._verified
        ):
            tcp = self._endpoint.startswith("tcp://")
            host = self._endpoint.rpartition(":")[0] if tcp else "tcp://127.0.0.1"
            self._request = connect(zmq.REQ, f"{host}:{self._port}", self._keys)
            request = {
                "since": self._have,
                "epoch": self._epoch,
                "limit": 1000,
                "stream": self._stream,
            }
            self._request.send(msgpack.packb(request))
            self._asked, self._asked_since = time.monotonic(), self._have

    def _hang_up(self) -> None:
        if self._request:
            self._request.close()
        self._request = None

    def _listen(self) -> None:
        self._topics: zmq.Socket = connect(zmq.SUB, self._endpoint, self._keys)
        self._heard = time.monotonic()
        self._topics.subscribe(f"{self._stream}/")
        self._topics.subscribe("status")
