"""Reads CURVE keys, and connects a client's socket with them."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import zmq

from engines.errors import InputError

ClientKeys = tuple[bytes, bytes, bytes]  # a client's public and secret keys, and its server's


def read_keys(path: Path, *, secret: bool = False) -> tuple[bytes, bytes]:
    """The public key in a file from `edge keys`, and the secret one, which may be empty."""
    from zmq.auth import load_certificate

    try:
        public, private = load_certificate(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is no key file ({error}); `edge keys` makes one") from error
    if secret and not private:
        raise InputError(f"{path} holds no secret key; give the .key_secret file")
    if len(public) != 40 or len(private or public) != 40:
        raise InputError(f"{path} is damaged: a key has 40 characters. Copy it again")
    return public, private or b""


def client_keys(key: str | PathLike[str], server_key: str | PathLike[str]) -> ClientKeys:
    return *read_keys(Path(key), secret=True), read_keys(Path(server_key))[0]


def connect(
    kind: int,
    endpoint: str,
    keys: ClientKeys | None,
    configure: Callable[[zmq.Socket], None] | None = None,
) -> zmq.Socket:
    """Connects a new socket, after `configure` has set it up. A bad endpoint is a ValueError."""
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.ipv6 = 0, "[" in endpoint
    if configure:
        configure(socket)
    if keys:
        socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = keys
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise ValueError(f"{endpoint!r} is no endpoint; write tcp://127.0.0.1:5555") from error
    return socket
