"""Fetches an HTTP stream for FFmpeg, and each playlist and segment if it is HLS.

FFmpeg passes no TLS option on to those. Version 8 then checks no certificate at all, and version 9
takes no private one.
"""

import io
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urljoin, urlsplit
from weakref import WeakSet

import av
from av.container import InputContainer

from engines.errors import InputError
from nodes.capture.cameras.video.network.login import Login
from nodes.capture.cameras.video.network.trust import PORTS, Trust, explained
from nodes.capture.cameras.video.opening import open_container

MAX_WHOLE_BYTES = 100 * 10**6  # of a playlist or an encrypted segment, which are read whole

_PLAYLIST = b"#EXTM3U"
_ENCRYPTED = "crypto+"  # before the address of a segment that is encrypted with AES-128
_URI = re.compile(r'^[^#\s].*?(?=\s*$)|(?<=URI=")[^"]+', re.MULTILINE)
_PUNCTUATION = "%/:?#[]@!$&'()*+,;=|"  # that an address may hold unescaped


class Fetcher:
    """One connection's requests. The `login` is offered only to the camera's own `url`."""

    def __init__(self, url: str, login: Login, trust: Trust, timeout: float) -> None:
        self._url, self._login, self._timeout = url, login, timeout
        self._bodies, self._failed = WeakSet[_Body](), False
        self._opener = request.OpenerDirector()  # with no handler for files
        for handler in (
            request.ProxyHandler(),
            request.UnknownHandler(),
            request.HTTPHandler(),
            _TlsHandler(trust),
            request.HTTPCookieProcessor(),
            request.HTTPRedirectHandler(),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    @contextmanager
    def opened(self, options: Mapping[str, str]) -> Iterator[InputContainer]:
        try:
            first = self._fetch(self._url, {})
            if demuxer := "hls" if isinstance(first, io.BytesIO) else None:
                # FFmpeg 8 aborts if it tries to reuse a connection that is not its own.
                options = {**options, "http_persistent": "0", "http_multiple": "0"}
            with open_container(
                first, options, demuxer=demuxer, timeout=self._timeout, io_open=self._io_open
            ) as container:
                yield container
        finally:
            for body in self._bodies:
                body.close()

    def _io_open(self, url: str, _flags: int, options: dict[str, str]) -> "_Body | io.BytesIO":
        """PyAV raises a failure once FFmpeg returns. It would print a second, so none follows."""
        if self._failed:
            return io.BytesIO()
        self._failed = True
        body = self._fetch(url.removeprefix(_ENCRYPTED), options)
        if url.startswith(_ENCRYPTED):
            body = _decrypted(_whole(body), options)
        self._failed = False
        return body

    def _fetch(self, url: str, options: Mapping[str, str]) -> "_Body | io.BytesIO":
        """A playlist whole, and anything else as it comes."""
        headers = {}
        if end := int(options.get("end_offset", 0)):
            headers["Range"] = f"bytes={options.get('offset', 0)}-{end - 1}"
        with _explaining(url):
            response = self._get(quote(url, _PUNCTUATION), headers)
            self._bodies.add(body := _Body(response))
        if body.start != _PLAYLIST:
            return body
        # FFmpeg does not learn of a redirect, so it is given whole addresses.
        text = _whole(body).decode(errors="replace")
        return io.BytesIO(_URI.sub(lambda uri: urljoin(response.url, uri[0]), text).encode())

    def _get(self, url: str, headers: dict[str, str], is_retry: bool = False) -> HTTPResponse:
        asking = request.Request(url, headers=headers)
        if self._is_camera(url) and (answer := self._login.authorization("GET", asking.selector)):
            asking.add_unredirected_header("Authorization", answer.encode().decode("latin-1"))
        try:
            response: HTTPResponse = self._opener.open(asking, timeout=self._timeout)
        except HTTPError as error:
            error.close()
            challenges = error.headers.get_all("WWW-Authenticate", [])
            asks = error.code == 401 and self._is_camera(error.url) and not is_retry
            if asks and self._login.accept(challenges):
                return self._get(error.url, headers, is_retry=True)
            raise
        return response

    def _is_camera(self, url: str) -> bool:
        own, other = urlsplit(self._url), urlsplit(url)
        ports = {one.port or PORTS.get(one.scheme) for one in (own, other)}
        return (own.scheme, own.hostname) == (other.scheme, other.hostname) and len(ports) == 1


class _TlsHandler(request.HTTPSHandler):
    def __init__(self, trust: Trust) -> None:
        request.AbstractHTTPHandler.__init__(self)
        self._trust = trust

    def https_open(self, req: request.Request) -> HTTPResponse:
        context = self._trust.context(urlsplit(req.full_url).hostname or "")
        return self.do_open(HTTPSConnection, req, context=context)


class _Body:
    """A response as a file for PyAV, which gives what has come and does not wait for more."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response
        self.start = self._unread = response.read(len(_PLAYLIST))

    def read(self, size: int) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        with _explaining(self._response.url):
            return data or self._response.read1(size)

    def close(self) -> None:
        self._response.close()


@contextmanager
def _explaining(url: str) -> Iterator[None]:
    """Python's errors may quote the address, and so a password in it."""
    try:
        yield
    except HTTPError as error:
        kinds: dict[int, Any] = {401: av.HTTPUnauthorizedError, 403: av.HTTPForbiddenError}
        kind = (kinds | {404: av.HTTPNotFoundError}).get(error.code, av.FFmpegError)
        raise kind(0, f"the server answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise explained(error.reason if isinstance(error, URLError) else error, url) from None


def _whole(body: _Body | io.BytesIO) -> bytes:
    data = bytearray()
    while part := body.read(1 << 16):
        data += part
        if len(data) > MAX_WHOLE_BYTES:
            raise InputError(f"a playlist or segment is over {MAX_WHOLE_BYTES // 10**6} MB")
    return bytes(data)


def _decrypted(data: bytes, options: Mapping[str, str]) -> io.BytesIO:
    """Python has no AES, so FFmpeg's own protocol decrypts the segment."""
    address = f"{_ENCRYPTED}data:application/octet-stream;base64,{b64encode(data).decode()}"
    with open_container(
        address, {key: options[key] for key in ("key", "iv")}, demuxer="data"
    ) as plain:
        return io.BytesIO(b"".join(map(bytes, plain.demux())))
