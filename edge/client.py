"""Subscribes to a pipeline's events, and gives each one once and in order."""

from __future__ import annotations

import os
import time
from collections import deque
from typing import Any, Generic, Literal, TypeVar, cast, overload

import msgpack
import zmq

from engines.records import Event, StatusMessage, WorkRecord
from nodes.transport.curve import ClientKeys, client_keys, connect

REQUEST_TIMEOUT_S = 1.0  # before a catch-up request is made again; it doubles each time
MAX_REQUEST_TIMEOUT_S = 30.0
POLL_TIMEOUT_MS = 250
CATCH_UP_LIMIT = 1000  # events in one reply
RECONNECT_AFTER_S = 4.0  # without even a status, after which the connection is made again
OLDEST = -1  # as `since`

Item = TypeVar("Item", Event, WorkRecord)
KeyFile = str | os.PathLike[str] | None


class CatchUpError(Exception):
    """The events that were asked for are gone, or the journal is not the one that was being read.

    Subscribe again with `since=error.resume`, and no `journal` or `epoch`, for all that follows.

    >>> with edge.subscribe("ipc://events", since=0, journal="another") as events:
    ...     next(events)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    CatchUpError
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

    >>> with edge.subscribe("ipc://events", since=0) as events:  # a pipeline's `events.endpoint`
    ...     next(events).seq
    1
    """
    if stream not in ("action", "work"):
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
    """Iterates over a pipeline's events or work records, and fetches any that it missed.

    >>> events = edge.subscribe("ipc://events", since=0)
    >>> next(events).kind, events.close()
    ('start', None)
    """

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
        self._queued_seq = since  # the newest seq that has been queued for the reader
        self._epoch = epoch if since and since > 0 else None  # of that event, where it is known
        self._known_seq = 0  # the newest seq that is known of
        # The pipeline's epoch, and the last of its epochs that was found to go on from our event.
        self._live_epoch = self._checked_epoch = self._epoch
        self._ready: deque[dict[str, Any]] = deque()
        self._port: int | None = None
        self._request: zmq.Socket | None = None
        self._requested_at, self._timeout = 0.0, REQUEST_TIMEOUT_S
        self._connect()

    def __iter__(self) -> Subscription[Item]:
        return self

    def __aiter__(self) -> Subscription[Item]:
        return self

    def __next__(self) -> Item:
        return self._item(self.next_message())

    async def __anext__(self) -> Item:
        import zmq.asyncio

        while not self._advance():
            await self._register(zmq.asyncio.Poller()).poll(POLL_TIMEOUT_MS)
        return self._item(self._ready.popleft())

    def __enter__(self) -> Subscription[Item]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def next_message(self) -> dict[str, Any]:
        """The next event as it was sent, with any keys that this version does not know."""
        while not self._advance():
            self._register(zmq.Poller()).poll(POLL_TIMEOUT_MS)
        return self._ready.popleft()

    def close(self) -> None:
        self._topics.close()
        self._close_request()

    def _item(self, message: dict[str, Any]) -> Item:
        is_work = self._stream == "work"
        return cast(Item, WorkRecord(message) if is_work else Event.from_message(message))

    def _register(self, poller: Any) -> Any:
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
                self._received_at = time.monotonic()
                self._take(topic, msgpack.unpackb(body))
                self._request_missing()
            else:
                if (
                    time.monotonic() - self._received_at > RECONNECT_AFTER_S
                ):  # TCP can miss a cut for hours
                    self._topics.close()
                    self._connect()
                self._request_missing()
                break
        return bool(self._ready)

    def _take(self, topic: bytes, message: dict[str, Any]) -> None:
        self._journal = self._journal or message["journal"]
        if message["journal"] != self._journal:
            raise CatchUpError(
                f"{self._endpoint} has journal {message['journal']}, not {self._journal}, so its "
                "seq counts other events. Subscribe anew, with since=-1 for all that it holds"
            )
        self._live_epoch = message["epoch"]
        if topic == b"status":
            self._take_status(cast(StatusMessage, message))
            return
        if self._queued_seq is None:
            self._queued_seq = message["seq"] - 1
        self._known_seq = max(self._known_seq, message["seq"])
        if self._epoch is None or self._live_epoch in (self._epoch, self._checked_epoch):
            self._checked_epoch = self._live_epoch
            self._queue([message])

    def _take_status(self, status: StatusMessage) -> None:
        """Learns where the stream ends and where to catch up."""
        newest, last_epoch = status["last_seq"], status["last_epoch"]
        if self._stream == "work":
            newest, last_epoch = status["work_last_seq"], status["work_last_epoch"]
        if self._queued_seq is None:
            self._queued_seq = newest
        if self._queued_seq == newest and self._epoch in (None, last_epoch):
            self._epoch = last_epoch if newest else None
            self._checked_epoch = self._live_epoch
        if status["catch_up_port"] != self._port:
            unverifiable = self._port is None and not self._epoch
            if unverifiable and max(newest, self._known_seq) < self._queued_seq:
                raise CatchUpError(
                    f"the journal at {self._endpoint} ends at seq {newest}, so {self._queued_seq} "
                    "is of another journal, or this one has gone back in time. Subscribe with "
                    "since=-1 for all that it holds"
                )
            self._port = status["catch_up_port"]
            self._close_request()
        self._known_seq = max(self._known_seq, newest)

    def _take_reply(self, reply: dict[str, Any]) -> None:
        if reply["journal"] != self._journal or reply.get("retry"):
            return  # an old status's port, now another pipeline's, or a fault that may pass
        self._close_request()
        if self._queued_seq != self._requested_since:
            return
        if self._queued_seq == OLDEST:
            self._queued_seq = reply["first_seq"] - 1
        elif "error" in reply:
            raise CatchUpError(reply["error"], reply.get("resume", OLDEST))
        self._live_epoch = self._checked_epoch = reply["epoch"]
        if reply.get("events") == []:  # whatever was heard of before the journal went back
            self._known_seq = 0
        self._queue(reply.get("events", []))

    def _queue(self, events: list[dict[str, Any]]) -> None:
        """Queues for the reader those that follow on with no gap."""
        for event in events:
            if event["seq"] - 1 == self._queued_seq:
                self._ready.append(event)
                self._queued_seq, self._epoch = (
                    event["seq"],
                    event.get("epoch", ""),
                )  # old ones have none

    def _request_missing(self) -> None:
        """Sends a catch-up request if events are missing or a new epoch is yet to be checked."""
        if self._request and time.monotonic() - self._requested_at > self._timeout:
            self._close_request()
            self._timeout = min(2 * self._timeout, MAX_REQUEST_TIMEOUT_S)
        elif not self._request:
            self._timeout = REQUEST_TIMEOUT_S
        if not self._port or self._request or self._queued_seq is None:
            return
        if self._queued_seq < self._known_seq or (
            self._epoch is not None and self._live_epoch != self._checked_epoch
        ):
            tcp = self._endpoint.startswith("tcp://")
            host = self._endpoint.rpartition(":")[0] if tcp else "tcp://127.0.0.1"
            self._request = connect(zmq.REQ, f"{host}:{self._port}", self._keys)
            position = {"stream": self._stream, "since": self._queued_seq, "epoch": self._epoch}
            self._request.send(msgpack.packb(position | {"limit": CATCH_UP_LIMIT}))
            self._requested_at, self._requested_since = time.monotonic(), self._queued_seq

    def _close_request(self) -> None:
        if self._request:
            self._request.close()
        self._request = None

    def _connect(self) -> None:
        self._topics: zmq.Socket = connect(zmq.SUB, self._endpoint, self._keys)
        self._received_at = time.monotonic()
        self._topics.subscribe(f"{self._stream}/")
        self._topics.subscribe("status")
