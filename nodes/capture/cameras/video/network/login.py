"""Basic and Digest authentication (RFC 7617 and 7616), which HTTP and RTSP share."""

import hashlib
import re
import secrets
from base64 import b64encode
from collections.abc import Collection, Iterable
from urllib.request import parse_http_list

BASIC = "Basic"

# hashlib's name for each algorithm, the strongest first. Some cameras leave out the hyphen.
_HASHES = {"SHA512256": "sha512_256", "SHA256": "sha256", "MD5": "md5"}
_CHALLENGES = re.compile(r"(?:^|,)\s*(?=(?:basic|digest)\s)", re.IGNORECASE)


class Login:
    """Answers a camera's challenges, but not with the algorithms that have already `failed`.

    Cameras lock an account after a few wrong passwords, so none is tried twice.
    """

    def __init__(self, user: str, password: str, failed: Collection[str] = ()) -> None:
        self._user, self._password, self._failed = user, password, failed
        self._challenge: dict[str, str] = {}
        self._count = 0

    def accept(self, headers: Iterable[str]) -> bool:
        """Takes the values of `WWW-Authenticate`, and says whether it can answer one."""
        offered = [_parsed(one) for header in headers for one in _CHALLENGES.split(header) if one]
        usable = [one for one in offered if one["algorithm"] not in self._failed]
        ranked = (one for name in (*_HASHES, "BASIC") for one in usable if _hash_of(one) == name)
        self._challenge, self._count = next(ranked, {}) if self._user else {}, 0
        return bool(self._challenge)

    def authorization(self, method: str, uri: str) -> str | None:
        """The value of `Authorization` for a request, once a challenge is accepted."""
        if not (challenge := self._challenge):
            return None
        if challenge["algorithm"] == BASIC:
            return f"{BASIC} {b64encode(f'{self._user}:{self._password}'.encode()).decode()}"

        def digest(*parts: str) -> str:
            return hashlib.new(_HASHES[_hash_of(challenge)], ":".join(parts).encode()).hexdigest()

        self._count += 1
        realm, nonce = challenge.get("realm", ""), challenge.get("nonce", "")
        count, own_nonce = f"{self._count:08x}", secrets.token_hex(8)
        secret = digest(self._user, realm, self._password)
        if challenge["algorithm"].lower().endswith("-sess"):
            secret = digest(secret, nonce, own_nonce)
        quoted = {"username": self._user, "realm": realm, "nonce": nonce, "uri": uri}
        quoted |= {key: challenge[key] for key in ("opaque",) if key in challenge}
        bare, protection = {"algorithm": challenge["algorithm"]}, []
        if "qop" in challenge:
            quoted["cnonce"], protection = own_nonce, [count, own_nonce, "auth"]
            bare |= {"qop": "auth", "nc": count}
        quoted["response"] = digest(secret, nonce, *protection, digest(method, uri))
        fields = {
            key: '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' for key, text in quoted.items()
        }
        return "Digest " + ", ".join(f"{key}={value}" for key, value in (fields | bare).items())


def _parsed(challenge: str) -> dict[str, str]:
    """A challenge's parameters. The `algorithm` of any scheme but Digest is the scheme's name."""
    scheme, _, rest = challenge.strip().partition(" ")
    if scheme.lower() != "digest":
        return {"algorithm": scheme.title()}
    pairs = (item.partition("=") for item in parse_http_list(rest))
    return {"algorithm": "MD5"} | {k.strip().lower(): v.strip().strip('"') for k, _, v in pairs}


def _hash_of(challenge: dict[str, str]) -> str:
    return challenge["algorithm"].upper().removesuffix("-SESS").replace("-", "")
