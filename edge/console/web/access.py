"""Where the console can be reached, and the passwords that it then asks for."""

import hashlib
import hmac
import secrets
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from edge.console.errors import HttpError
from engines.disk.private import private_opener
from engines.errors import InputError
from nodes.transport.security import is_loopback

Role = Literal["watch", "edit"]

MIN_PASSWORD_CHARS = 8
SECRET_BYTES = 32
SESSION_LIFETIME_S: dict[Role, int] = {"watch": 30 * 86400, "edit": 12 * 3600}
MAX_FAILURES, FAILURE_WINDOW_S = 5, 60.0  # wrong passwords from one address
MAX_TOTAL_FAILURES = 1000  # wrong passwords from all addresses, past which everyone waits


@dataclass(frozen=True)
class Access:
    """How the console is reached. It refuses flags that would leave the console unprotected."""

    host: str = "127.0.0.1"
    certificate: Path | None = None
    private_key: Path | None = None
    proxy: str | None = None  # the address at which browsers reach a proxy that has the TLS
    watch_file: Path | None = None
    edit_file: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.private_key):
            raise InputError("--tls-cert and --tls-key go together: give both")
        if bool(self.watch_file) != bool(self.edit_file):
            raise InputError("--watch-password-file and --edit-password-file go together")
        if self.proxy:
            parts = urlsplit(self.proxy)
            if parts.scheme != "https" or not parts.hostname or parts.path.strip("/"):
                raise InputError(f"--proxy {self.proxy}: write it as https://edge.example.com")
        if self.proxy or not is_loopback(self.host):
            where = self.proxy or self.host
            if not self.is_encrypted:
                raise InputError(
                    f"{where} can be reached from other machines, so it needs TLS: give --tls-cert "
                    "and --tls-key, or --proxy https://NAME where a proxy has the certificate"
                )
            if not self.edit_file:
                raise InputError(
                    f"{where} can be reached from other machines, so it needs two passwords: give "
                    "--watch-password-file and --edit-password-file"
                )

    @property
    def is_encrypted(self) -> bool:
        return bool(self.certificate or self.proxy)

    def allows_host(self, host: str) -> bool:
        """Whether to serve a request with this Host header, which guards against DNS rebinding.

        With the console's own certificate, the browser has checked the name already.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if self.proxy and name == urlsplit(self.proxy).hostname:
            return True
        return bool(self.certificate and self.edit_file) or (is_loopback(name) and name != "lo")

    def origin(self, host: str) -> str:
        """Returns the Origin header that a browser sends from the console's own page."""
        if self.proxy:
            return f"https://{urlsplit(self.proxy).netloc.lower().removesuffix(':443')}"
        return f"{'https' if self.certificate else 'http'}://{host.lower()}"


class Sessions:
    """Turns a password into a signed cookie, which outlasts a restart but not a new password."""

    def __init__(self, access: Access, folder: Path) -> None:
        files: dict[Role, Path | None] = {"watch": access.watch_file, "edit": access.edit_file}
        self._passwords = {role: _read_password(path) for role, path in files.items() if path}
        if len(set(self._passwords.values())) == 1:
            raise InputError("the two passwords are the same, so whoever watches could edit")
        self._secret = _secret(folder / "session.key") if self._passwords else b""
        self._failures: deque[tuple[float, str]] = deque()

    @property
    def requires_password(self) -> bool:
        return bool(self._passwords)

    def sign_in(self, password: str, client: str) -> tuple[Role, str]:
        """Returns a role and its cookie. Call it from one thread, or the rate limit could race."""
        while self._failures and time.monotonic() - self._failures[0][0] > FAILURE_WINDOW_S:
            self._failures.popleft()
        tries = sum(who == client for _, who in self._failures)
        if tries >= MAX_FAILURES or len(self._failures) >= MAX_TOTAL_FAILURES:
            raise HttpError(429, "too many wrong passwords: wait a minute, and try again")
        for role, right in self._passwords.items():
            if hmac.compare_digest(_digest(password.strip()), _digest(right)):
                return role, self._cookie(role, str(_now() + SESSION_LIFETIME_S[role]))
        self._failures.append((time.monotonic(), client))
        raise HttpError(401, "that is not the password")

    def role(self, cookie: str) -> Role | None:
        if not self._passwords:
            return "edit"
        until = cookie.partition(".")[0]
        for role in self._passwords:
            if hmac.compare_digest(_digest(cookie), _digest(self._cookie(role, until))):
                return role if int(until) > _now() else None
        return None

    def _cookie(self, role: Role, until: str) -> str:
        signed = _digest(f"{role}\n{until}\n{self._passwords[role]}")
        return f"{until}.{hmac.new(self._secret, signed, 'sha256').hexdigest()}"


def _now() -> int:
    return int(time.time())  # noqa: TID251


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _read_password(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            password = file.readline(1024).strip()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as a password ({error})") from error
    if len(password) < MIN_PASSWORD_CHARS:
        raise InputError(f"{path}: put a password of {MIN_PASSWORD_CHARS} characters or more in it")
    return password


def _secret(path: Path) -> bytes:
    if not path.exists() or path.stat().st_size < SECRET_BYTES:
        write_private(path, secrets.token_bytes(SECRET_BYTES))
    return path.read_bytes()


def write_private(path: Path, content: bytes) -> None:
    with open(path, "wb", opener=private_opener) as file:
        file.write(content)
