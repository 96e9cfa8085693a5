"""Binds the sockets that a config names, and decides who may connect to them."""

import ipaddress
import re
import socket as sockets
from pathlib import Path
from typing import Any

import zmq

from engines.errors import InputError
from nodes.settings import ConfigPath, Settings
from nodes.transport.curve import read_keys

MAX_REQUEST_BYTES = 64 * 1024  # a peer that sends more is disconnected
KEEPALIVE_IDLE_S = 60

_ENDPOINT = re.compile(r"tcp://(?P<host>[^/]+):(?P<port>\d{1,5})|ipc://(?P<path>.+)")

_authenticators: dict[zmq.Context, Any] = {}  # a context has room for one authenticator


class SocketSecurity(Settings):
    """A config section for a socket that may need CURVE keys."""

    key: ConfigPath | None = None  # this end's NAME.key_secret, from `edge keys`
    clients: tuple[ConfigPath, ...] = ()  # the NAME.key of each client that is let in
    insecure: bool = False

    def check_bind(self, endpoint: str, place: str) -> None:
        """Refuses an endpoint that is malformed, unprotected or taken. `place` is its key."""
        parts = _ENDPOINT.fullmatch(endpoint)
        if not parts or not 0 < int(parts["port"] or 1) < 65536:
            raise InputError(f"{place}: {endpoint!r} is no endpoint; write tcp://127.0.0.1:5555")
        if bool(self.key) != bool(self.clients):
            raise InputError(f"{place}: `key` and `clients` go together; `edge keys` makes both")
        if self.key:
            read_keys(self.key, secret=True)
            for client in self.clients:
                read_keys(client)
        elif parts["host"] and not is_loopback(parts["host"]) and not self.insecure:
            raise InputError(
                f"{place}: {endpoint} can be reached from other machines. Give CURVE keys as `key` "
                "and `clients` (see `edge keys`), or set `insecure: true`"
            )

        taken = InputError(f"{place}: {endpoint} is in use. Stop what holds it, or choose another")
        if parts["path"] and _is_path_taken(Path(parts["path"])):
            raise taken
        # It speaks no ZeroMQ: a peer that meets a socket of the wrong type never connects again.
        with zmq.Context() as context, context.socket(zmq.STREAM) as probe:
            try:
                _bind(probe, endpoint)
            except zmq.ZMQError as error:
                is_taken = error.errno == zmq.EADDRINUSE
                raise (taken if is_taken else _cannot_bind(endpoint, place, error)) from error
        unlink_socket(endpoint)

    def bind(self, socket: zmq.Socket, endpoint: str) -> None:
        """Binds the socket. With keys, it starts a thread that `close_context` ends."""
        if self.key:
            from zmq.auth.thread import ThreadAuthenticator

            if socket.context not in _authenticators:
                _authenticators[socket.context] = ThreadAuthenticator(socket.context)
                _authenticators[socket.context].start()
            _authenticators[socket.context].configure_curve_callback(
                endpoint, _AllowList(self.clients)
            )
            socket.zap_domain = endpoint.encode()
            socket.curve_publickey, socket.curve_secretkey = read_keys(self.key, secret=True)
            socket.curve_server = True
        _bind(socket, endpoint)

    def serve(self, socket: zmq.Socket, endpoint: str, place: str) -> None:
        """Binds a socket that other programs send requests to. `place` is its config section."""
        socket.maxmsgsize, socket.tcp_keepalive = MAX_REQUEST_BYTES, 1
        socket.tcp_keepalive_idle = KEEPALIVE_IDLE_S
        try:
            self.bind(socket, endpoint)
        except zmq.ZMQError as error:
            raise _cannot_bind(endpoint, place, error) from error


class _AllowList:
    def __init__(self, clients: tuple[Path, ...]) -> None:
        self._keys = {read_keys(client)[0] for client in clients}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


def close_context(context: zmq.Context, linger: int = 0) -> None:
    """Closes its sockets, and waits up to `linger` ms for what they have yet to send."""
    if authenticator := _authenticators.pop(context, None):
        authenticator.stop()
    context.destroy(linger)


def unlink_socket(endpoint: str) -> None:
    """Deletes an ipc endpoint's file, which ZeroMQ leaves behind."""
    if endpoint.startswith("ipc://") and (path := Path(endpoint[6:])).is_socket():
        path.unlink()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", "lo")


def _bind(socket: zmq.Socket, endpoint: str) -> None:
    socket.ipv6 = "[" in endpoint
    socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))


def _cannot_bind(endpoint: str, place: str, error: zmq.ZMQError) -> InputError:
    return InputError(f"{place}: cannot bind {endpoint} ({error.strerror}); choose another")


def _is_path_taken(path: Path) -> bool:
    """Whether a live socket or another file has this path. ZeroMQ would silently replace it."""
    if not path.is_socket():
        return path.exists()
    with sockets.socket(sockets.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
