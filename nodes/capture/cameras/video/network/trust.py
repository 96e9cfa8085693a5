"""Which certificates a camera may show, and connections that hold it to that."""

import ipaddress
import socket
import ssl
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import av

from engines.errors import InputError

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
SECURE = ("rtsps", "https")


class Trust:
    """A source's `ca` and `insecure`, for Python's TLS. With neither, the system's authorities."""

    def __init__(self, ca: Path | None, insecure: bool) -> None:
        self._ca, self._insecure = ca, insecure
        self._contexts: dict[bool, ssl.SSLContext] = {}  # loading the authorities is slow

    def context(self, host: str) -> ssl.SSLContext:
        """A camera's own certificate seldom names its numeric address, so with `ca` it need not."""
        named = not (self._insecure or (self._ca and _is_numeric(host)))
        if named not in self._contexts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = named
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # `ca` may be the camera's own
            if self._insecure:
                context.verify_mode = ssl.CERT_NONE
            elif not self._ca:
                context.load_default_certs()
            else:
                try:
                    context.load_verify_locations(self._ca)
                except OSError as error:
                    raise InputError(f"ca: {self._ca} is no PEM certificate; give one") from error
            self._contexts[named] = context
        return self._contexts[named]

    def connect(self, url: str, timeout: float) -> socket.socket:
        """A connection to the address's host, with TLS if its scheme asks. Raises OSError."""
        parts = urlsplit(url)
        host = parts.hostname or ""
        context = self.context(host) if parts.scheme in SECURE else None
        plain = socket.create_connection((host, parts.port or PORTS[parts.scheme]), timeout)
        return context.wrap_socket(plain, server_hostname=host) if context else plain


def explained(error: object, url: str) -> Exception:
    """A failure of Python's networking, in words that hold no part of the address but its host."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return InputError(
            f"the certificate of {urlsplit(url).hostname} is not trusted "
            f"({error.verify_message.rstrip('.')}); give its PEM file or its authority's as `ca`, "
            "and use the name that it holds, or set `insecure`"
        )
    if isinstance(error, TimeoutError):
        return av.error.TimeoutError(0, "timed out")
    if isinstance(error, HTTPException | ValueError):
        return InputError("its answer is cut off, or is not valid HTTP")
    return InputError(getattr(error, "strerror", None) or "it cannot be reached")


def _is_numeric(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False
