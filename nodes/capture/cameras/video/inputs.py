"""How a live video is opened: a network stream by its address, or a V4L2 device.

An address can hold a password in its user part, its path or its query. So messages name only its
scheme, host and port, and quote no error of FFmpeg's, which would repeat all of it.
"""

from __future__ import annotations

import errno
import re
import ssl
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote, unquote

from engines.errors import InputError

if TYPE_CHECKING:
    from av.container import InputContainer

_URL = re.compile(
    r"(?P<scheme>(?i:rtsps?|https?))://(?:(?P<user>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?"
    r"(?P<host>(?:\w[\w.-]*|\[[\da-fA-F:.]+\])(?::\d{1,5})?)(?P<rest>[/?][^@\s]*)?"
)
_UNUSED_TLS_OPTIONS = r".* did not use these options: \{'tls_verify': '\d'(, 'ca_file': [^:]*)?\}$"
PLACEHOLDER = "{password}"  # for cameras that take it in the path or the query
FORM = (
    "write rtsp://HOST:PORT/PATH, or rtsps, http or https, and any @ or space in the path as %40 "
    "or %20. Credentials go in `username` and `password_file`"
)


class Input(Protocol):
    """Where a live video comes from. As text, it is safe to show."""

    def open(self, timeout: float) -> AbstractContextManager[InputContainer]: ...


def check_url(url: str) -> None:
    if not _URL.fullmatch(url):
        raise ValueError(FORM)


@dataclass(frozen=True)
class Address:
    """An RTSP or HTTP stream."""

    url: str = field(repr=False)
    username: str | None = None
    password_file: Path | None = None
    ca: Path | None = None  # None trusts the system's authorities
    insecure: bool = False  # whether any certificate will do

    def __str__(self) -> str:
        parts = self._parts()
        return f"{parts['scheme']}://{parts['host']}"

    @property
    def written_login(self) -> tuple[str, str]:
        """The user name and the password that are written in the url."""
        parts = self._parts()
        return unquote(parts["user"] or ""), unquote(parts["password"] or "")

    @property
    def without_login(self) -> str:
        return f"{self}{self._parts()['rest'] or ''}"

    def check(self) -> None:
        parts = self._parts()
        if PLACEHOLDER in self.url and not self.password_file:
            raise InputError(f"{self}: its url has {PLACEHOLDER}, so give `password_file`")
        if self.password_file and not (self.username or parts["user"] or PLACEHOLDER in self.url):
            raise InputError(f"{self}: `password_file` needs `username`; add it")
        if self.ca and not self.ca.is_file():
            raise InputError(f"ca: {self.ca} does not exist; give the PEM file of the authority")
        self._credentials()

    @contextmanager
    def open(self, timeout: float) -> Iterator[InputContainer]:
        """FFmpeg opens the stream by itself where it can. Otherwise Python makes the connection.

        That is so for HLS, for a login that FFmpeg lacks, and for a certificate that it refuses.
        FFmpeg gives no reason for that, and from version 9 it also refuses a camera's own
        certificate at a numeric address.
        """
        import av

        from nodes.capture.cameras.video.network.fetcher import Fetcher
        from nodes.capture.cameras.video.network.login import Login
        from nodes.capture.cameras.video.network.relay import relayed
        from nodes.capture.cameras.video.network.trust import Trust
        from nodes.capture.cameras.video.opening import LOGINS, open_container

        url, user, password = self._credentials()
        trust, is_rtsp = Trust(self.ca, self.insecure), url.startswith("rtsp")
        options = {"analyzeduration": "500000"}  # µs
        own = options | {"timeout": str(round(timeout * 1e6))}
        if is_rtsp:
            # UDP loses packets. The stream describes itself, so there is nothing to probe for.
            own |= {"rtsp_transport": "tcp", "allowed_media_types": "video", "probesize": "32"}
        else:
            own["format_whitelist"] = ",".join(av.formats_available - {"hls"})
        login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
        with ExitStack() as stack:
            try:
                address = url.replace("://", f"://{login}", 1)
                opened: AbstractContextManager[InputContainer] = open_container(
                    address, own | self._tls_options(), timeout=timeout
                )
            except av.FFmpegError as error:
                refused = bool(user) and isinstance(error, av.HTTPUnauthorizedError)
                retry, in_tls = (
                    Login(user, password, LOGINS if refused else ()),
                    error.errno == errno.EIO,
                )
                # A playlist is either off the whitelist, or has a name that FFmpeg does not know.
                may_be_hls = isinstance(error, av.ArgumentError | av.InvalidDataError)
                if is_rtsp and (refused or (in_tls and url.startswith("rtsps"))):
                    local = stack.enter_context(relayed(url, retry, trust, timeout))
                    opened = open_container(local, own, timeout=timeout)
                elif not is_rtsp and (refused or in_tls or may_be_hls):
                    opened = Fetcher(url, retry, trust, timeout).opened(options)
                else:
                    raise
            yield stack.enter_context(opened)

    def _tls_options(self) -> dict[str, str]:
        """A plain address gets these too, since it may redirect to a secure one."""
        # PyAV warns when it did not. A filter that lasts is the only kind that threads can share.
        warnings.filterwarnings("ignore", _UNUSED_TLS_OPTIONS, UserWarning)
        options = {"tls_verify": str(int(not self.insecure))}
        if authorities := self.ca or ssl.get_default_verify_paths().cafile:
            options["ca_file"] = str(authorities)
        return options

    def _parts(self) -> re.Match[str]:
        if not (parts := _URL.fullmatch(self.url)):
            raise InputError(f"url: {FORM}")
        return parts

    def _credentials(self) -> tuple[str, str, str]:
        """The address with no user part, the user and the password.

        It rereads the password's file, so a new one needs no restart.
        """
        parts, (user, written) = self._parts(), self.written_login
        password = self._stored_password() or written
        rest = (parts["rest"] or "").replace(PLACEHOLDER, quote(password, safe=""))
        url = f"{parts['scheme'].lower()}://{parts['host']}{rest}"
        return url, self.username or user, password

    def _stored_password(self) -> str:
        try:
            return (
                self.password_file.read_text("utf-8-sig").rstrip("\n") if self.password_file else ""
            )
        except OSError as error:
            raise InputError(f"password_file: {error}; give a file that holds it") from error
        except UnicodeError:
            raise InputError("password_file: this is not UTF-8; save it as that") from None


@dataclass(frozen=True)
class Device:
    """A V4L2 device, such as a webcam. Its driver takes the nearest size and rate that it has."""

    path: Path
    rate: float | None = None

    def __str__(self) -> str:
        return str(self.path)

    def open(self, timeout: float) -> InputContainer:
        import av

        from nodes.capture.cameras.video.opening import open_container

        options = {"video_size": "1280x720", "framerate": f"{self.rate or 30:g}"}
        try:  # USB 2 carries uncompressed 720p at about 10 frames a second
            return open_container(str(self), options | {"input_format": "mjpeg"}, demuxer="v4l2")
        except av.ArgumentError:
            return open_container(str(self), options, demuxer="v4l2")
