"""The datagram sockets of the motion-capture sources."""

import select
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from engines.errors import InputError
from nodes.capture.live import MAX_BATCH
from nodes.source import MAX_READ_WAIT_S

Port = Annotated[int, Field(ge=1, le=65535)]

RECENT_S = 2.5  # for which the last thing heard still explains a silence
MAX_DATAGRAM = 1 << 16
BUFFER_BYTES = 4 << 20  # or as many as net.core.rmem_max allows


def address_of(host: str, place: str) -> str:
    try:
        return socket.gethostbyname(host)
    except (OSError, ValueError) as error:
        raise InputError(f"{place}: {host!r} is not known ({error}); give its address") from error


def listen(address: str, port: int, place: str, shared: bool = False) -> socket.socket:
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.setblocking(False)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shared)
    try:
        listener.bind((address, port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"{place}: cannot listen on UDP {address}:{port} ({error.strerror}); "
            "`interface` must be an address of this machine, and the port free"
        ) from error
    return listener


def receive(sockets: Sequence[socket.socket]) -> Iterator[tuple[bytes, str]]:
    """Waits a moment for datagrams, and yields each with its sender's address."""
    for ready in select.select(sockets, [], [], MAX_READ_WAIT_S)[0]:
        with suppress(BlockingIOError):
            for _ in range(MAX_BATCH):
                data, (sender, _) = ready.recvfrom(MAX_DATAGRAM)
                yield data, sender
