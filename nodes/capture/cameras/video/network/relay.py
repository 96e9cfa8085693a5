"""Logs in to an RTSP camera on FFmpeg's behalf, where FFmpeg lacks its digest or certificate.

FFmpeg 8, which Python 3.10 gets, has only MD5, and takes no header from its caller. So it connects
to a relay on loopback, which adds `Authorization` to each request and changes nothing else.
"""

import re
import secrets
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nodes.capture.cameras.video.network.login import Login
from nodes.capture.cameras.video.network.trust import Trust, explained

MAX_HEAD_BYTES = 1 << 13
READ_BYTES = 1 << 16  # more than a TLS record, so that none waits where `select` cannot see it

_REFUSAL = re.compile(rb"RTSP/1\.0 401 .{0,%d}?\r\n\r\n" % MAX_HEAD_BYTES, re.DOTALL)
_CHALLENGE = re.compile(r"^WWW-Authenticate:(.*)", re.IGNORECASE | re.MULTILINE)


@contextmanager
def relayed(url: str, login: Login, trust: Trust, timeout: float) -> Iterator[str]:
    """An address at which the camera's `url` can be opened once, with no password."""
    try:
        camera = trust.connect(url, timeout)
    except OSError as error:
        raise explained(error, url) from None
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(timeout)
        # The path is a secret, so that no other user of this machine can take FFmpeg's place.
        local = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/{secrets.token_hex(16)}"
        relay = _Relay(camera, login, url, local)
        threading.Thread(target=relay.run, args=[listener], name="relay", daemon=True).start()
        yield local


class _Relay:
    def __init__(self, camera: socket.socket, login: Login, url: str, local: str) -> None:
        self._camera, self._login, self._url, self._local = camera, login, url, local
        self._is_admitted = False
        self._asked = self._answered = b""  # what has come from each side and may be unfinished

    def run(self, listener: socket.socket) -> None:
        """Ends when either side hangs up, which the other then learns."""
        with suppress(OSError, ValueError), self._camera as camera, listener.accept()[0] as client:
            client.settimeout(camera.gettimeout())
            while True:
                for side in select.select([client, camera], [], [])[0]:
                    if (data := _received(side)) is None:
                        continue
                    if not data:
                        return
                    if side is client:
                        camera.sendall(b"".join(self._requests(data)))
                    else:
                        self._note_challenges(data)
                        client.sendall(data)

    def _note_challenges(self, data: bytes) -> None:
        """FFmpeg sees the refusal too, and repeats its request."""
        self._answered = self._answered[-MAX_HEAD_BYTES:] + data
        if refusal := _REFUSAL.search(self._answered):
            self._login.accept(_CHALLENGE.findall(refusal[0].decode(errors="replace")))
            self._answered = self._answered[refusal.end() :]

    def _requests(self, data: bytes) -> Iterator[bytes]:
        """Each whole message from FFmpeg: a request, which has no body, or a report after a `$`."""
        self._asked += data
        while True:
            is_report = self._is_admitted and self._asked.startswith(b"$")
            if is_report:
                size = 4 + int.from_bytes(self._asked[2:4], "big")
            else:
                size = len(self._asked.partition(b"\r\n\r\n")[0]) + 4
            if size > len(self._asked):
                return
            message, self._asked = self._asked[:size], self._asked[size:]
            yield message if is_report else self._signed(message.decode()).encode()

    def _signed(self, message: str) -> str:
        method, uri, rest = message.split(" ", 2)
        self._is_admitted |= uri == self._local
        if not self._is_admitted:
            raise ValueError("the client is not FFmpeg")
        uri = uri.replace(self._local, self._url)
        if not method.startswith("RTSP/") and (answer := self._login.authorization(method, uri)):
            rest = rest.removesuffix("\r\n") + f"Authorization: {answer}\r\n\r\n"
        return f"{method} {uri} {rest}"


def _received(side: socket.socket) -> bytes | None:
    """What has come, or None if that was only a message of TLS itself, or a part of a record."""
    timeout = side.gettimeout()
    side.setblocking(False)
    try:
        return side.recv(READ_BYTES)
    except (ssl.SSLWantReadError, BlockingIOError):
        return None
    finally:
        side.settimeout(timeout)
