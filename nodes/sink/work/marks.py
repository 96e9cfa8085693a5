"""The port at which other systems send marks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import zmq

from calibration.poses import MAX_NAME, is_name
from engines.errors import InputError
from engines.settings import unknown
from engines.work.findings import Saved
from nodes.sink.work.mark_ids import MarkIds
from nodes.transport.node import NOW, Node
from nodes.transport.security import MAX_REQUEST_BYTES, SocketSecurity, close_context, unlink_socket

MAX_REQUESTS_PER_TURN = 64  # between two batches of frames
MAX_WAITING_REQUESTS = 1000  # while the journal cannot be written
MARK_IDS_SOURCE = (
    ""  # the source under which the journal saves marks' ids; no real one has this name
)
USAGE = 'a mark is the map {"source": NAME, "key": TEXT, "value": TEXT or NUMBER}'

Route = Sequence[bytes]
TakeMark = Callable[[str, Any, Any], int]
Request = dict[str, Any]
Reply = dict[str, Any]


class Marks(SocketSecurity):
    """The config's `marks` section."""

    endpoint: str = "tcp://127.0.0.1:5556"

    def under(self, events: SocketSecurity) -> "Marks":
        """These settings with the keys of the `events` section, unless they have their own."""
        if self.key or self.clients:
            return self
        return self.model_copy(update={"key": events.key, "clients": events.clients})

    def check(self) -> None:
        self.check_bind(self.endpoint, "marks.endpoint")


def inner_endpoint(folder: Path) -> str:
    """The endpoint at which the pipeline's own processes, and its user's, send marks."""
    return f"ipc://{folder / 'marks'}"


class MarkPort:
    """Takes marks, and answers each once it is committed. One with a known `id` is taken once."""

    def __init__(
        self, settings: Marks | None, node: Node, saved: Mapping[str, Saved], state_dir: Path
    ) -> None:
        self._settings, self._context = settings, zmq.Context()
        self._ids = MarkIds(state_dir, saved)
        self._waiting: list[tuple[Route, Reply]] = []
        self.socket = socket = self._context.socket(zmq.ROUTER)
        socket.maxmsgsize = MAX_REQUEST_BYTES
        socket.bind(inner_endpoint(node.folder))  # first, so that it asks for no key
        if settings:
            settings.serve(socket, settings.endpoint, "marks")
        node.poller.register(socket, zmq.POLLIN)

    def serve(self, sources: Sequence[str], take: TakeMark, *, by_station: bool) -> None:
        """Reads the waiting requests. `take(source, key, value)` returns a mark's future seq.

        A request's `echo` comes back as its reply's `id`, for the relay to publish. It is withheld
        under `by_station`, since a site may build its ids from badge numbers.
        """
        with suppress(zmq.Again):
            for _ in range(MAX_REQUESTS_PER_TURN):
                *route, request = self.socket.recv_multipart(NOW)
                reply: Reply = {}
                try:
                    mark = _parse(request)
                    if "echo" in mark and not by_station:
                        reply["id"] = mark["echo"]
                    _check(mark, sources)
                    self._waiting.append((route, reply | {"seq": self._take(mark, take)}))
                except InputError as error:
                    self._reply(route, reply | {"error": str(error)})
                except BlockingIOError as error:
                    self._reply(route, reply | {"error": str(error), "retry": True})

    def unsaved(self) -> dict[tuple[str, str], Saved | None]:
        """The ids to commit with the marks that have been taken."""
        return {(MARK_IDS_SOURCE, digest): state for digest, state in self._ids.unsaved().items()}

    def acknowledge(self, committed: int) -> None:
        """Answers the marks whose seq is at most `committed`."""
        waiting, self._waiting = self._waiting, []
        for route, reply in waiting:
            if reply["seq"] <= committed:
                self._reply(route, reply)
            else:
                self._waiting.append((route, reply))

    def close(self) -> None:
        close_context(self._context, linger=500)
        if self._settings:
            unlink_socket(self._settings.endpoint)

    def _take(self, mark: Request, take: TakeMark) -> int:
        if len(self._waiting) >= MAX_WAITING_REQUESTS:
            raise BlockingIOError("the journal cannot be written now; send it again later")
        name = None if mark.get("id") is None else f"{mark['source']}/{mark['id']}"
        if name and mark.get("first") is not True and (known := self._ids.seq_of(name)):
            return known
        seq = take(mark["source"], mark["key"], mark["value"])
        if name:
            self._ids.remember(name, seq)
        return seq

    def _reply(self, route: Route, reply: Reply) -> None:
        with suppress(zmq.Again):
            self.socket.send_multipart([*route, msgpack.packb(reply)], NOW)


def _parse(request: bytes) -> Request:
    try:
        mark = msgpack.unpackb(request)
    except (ValueError, TypeError):
        raise InputError(f"this is not msgpack: {USAGE}") from None
    if not isinstance(mark, dict):
        raise InputError(USAGE)
    return mark


def _check(mark: Request, sources: Sequence[str]) -> None:
    if missing := [key for key in ("source", "key", "value") if key not in mark]:
        raise InputError(f"`{missing[0]}` is missing: {USAGE}")
    if mark["source"] not in sources:
        raise InputError(unknown("source", str(mark["source"])[:80], sources))
    name = mark.get("id")
    if name is not None and not (isinstance(name, str | int) and is_name(str(name))):
        raise InputError(f"a mark's `id` is a whole number, or 1 to {MAX_NAME} characters")
