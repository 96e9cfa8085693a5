"""Where the console can be reached, and what it then needs: TLS and passwords."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from engines.errors import InputError
from nodes.transport.security import is_loopback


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
