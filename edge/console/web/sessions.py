"""Who is signed in: the passwords or the token that let one in, and the sessions that they open."""

import hashlib
import hmac
import logging
import secrets
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from edge.console.errors import HttpError
from edge.console.files import read_json, write_json
from edge.console.web.access import Access
from engines.errors import InputError
from engines.stages.packet import unix_now

log = logging.getLogger(__name__)

Role = Literal["watch", "edit"]

MIN_PASSWORD_CHARS = 8
SECRET_BYTES = 24
LIFETIME_S: dict[Role, int] = {"watch": 30 * 86400, "edit": 12 * 3600}
TOKEN_LIFETIME_S = 30 * 86400
MAX_SESSIONS = 1000  # of each role, past which the oldest is signed out
MAX_FAILURES, FAILURE_WINDOW_S = 5, 60.0  # wrong passwords from one address
MAX_TOTAL_FAILURES = 1000  # wrong passwords from all addresses, past which everyone waits


class Session(NamedTuple):
    """A new sign-in."""

    role: Role
    cookie: str
    lifetime_s: int


class Sessions:
    """Keeps the open sessions in the console's folder, so that they outlast a restart.

    A console with no passwords has a `token` in their place, which is new at each start.
    """

    def __init__(self, access: Access, folder: Path) -> None:
        files: dict[Role, Path | None] = {"watch": access.watch_file, "edit": access.edit_file}
        self._passwords = {role: _read_password(path) for role, path in files.items() if path}
        if len(set(self._passwords.values())) == 1:
            raise InputError("the two passwords are the same, so whoever watches could edit")
        self.token = None if self._passwords else secrets.token_hex(SECRET_BYTES)
        # A browser sends a cookie to every port of a host, so each console names its own.
        self.cookie_name = f"edge-session-{_digest(str(folder)).hex()[:8]}"
        self._path = folder / "sessions.json"
        # For each role, the Unix time at which each session ends, by its key
        self._open: dict[Role, dict[str, float]] = read_json(self._path, {"watch": {}, "edit": {}})
        self._failures: deque[tuple[float, str]] = deque()

    def sign_in(self, secret: str, client: str) -> Session:
        """Takes a password or the token. Call it from one thread, or the rate limit could race."""
        if self.token:  # too long to guess, and a limit would let any user of the box lock out all
            if not _is_same(secret, self.token):
                raise HttpError(401, "that is not the token that this console printed at its start")
            return self._begin("edit", TOKEN_LIFETIME_S)
        role = self._check_password(secret, client)
        return self._begin(role, LIFETIME_S[role])

    def sign_out(self, cookie: str) -> None:
        if role := self.role(cookie):
            del self._open[role][self._key(cookie, role)]
            self._save()

    def role(self, cookie: str) -> Role | None:
        for role, ends in self._open.items():
            if ends.get(self._key(cookie, role), 0) > unix_now():
                return role
        return None

    def _check_password(self, password: str, client: str) -> Role:
        while self._failures and time.monotonic() - self._failures[0][0] > FAILURE_WINDOW_S:
            self._failures.popleft()
        tries = sum(who == client for _, who in self._failures)
        if tries >= MAX_FAILURES or len(self._failures) >= MAX_TOTAL_FAILURES:
            raise HttpError(429, "too many wrong passwords: wait a minute, and try again")
        for role, right in self._passwords.items():
            if _is_same(password, right):
                return role
        self._failures.append((time.monotonic(), client))
        raise HttpError(401, "that is not the password")

    def _begin(self, role: Role, lifetime_s: int) -> Session:
        cookie, now = secrets.token_hex(SECRET_BYTES), unix_now()
        ends = [(key, end) for key, end in self._open[role].items() if end > now]
        ends.append((self._key(cookie, role), now + lifetime_s))
        self._open[role] = dict(ends[-MAX_SESSIONS:])
        self._save()
        return Session(role, cookie, lifetime_s)

    def _key(self, cookie: str, role: Role) -> str:
        """Hashes a cookie with its password, so a new password ends the sessions of the old."""
        return hmac.digest(_digest(cookie), _digest(self._passwords.get(role, "")), "sha256").hex()

    def _save(self) -> None:
        """On a full disk, signing in still works, and no ended session returns with a restart."""
        try:
            write_json(self._path, self._open)
        except OSError as error:
            log.warning("%s: %s, so a restart will sign everyone out", self._path, error.strerror)
            with suppress(OSError):
                self._path.unlink()


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_digest(given.strip()), _digest(secret))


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
