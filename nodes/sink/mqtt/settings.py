"""The config's `mqtt` section."""

import re
import socket
from typing import Any

from pydantic import Field

from engines.errors import InputError
from nodes.settings import ConfigPath, Settings
from nodes.transport.security import is_loopback

_BROKER = re.compile(r"mqtt(?P<tls>s?)://(?P<host>[\w.-]+|\[[\da-fA-F:]+\])(:(?P<port>\d{1,5}))?/?")


class Mqtt(Settings):
    """The broker and its credentials. Secrets stay in files, so no config holds one."""

    broker: str
    topic: str = Field(default_factory=lambda: f"edge/{socket.gethostname()}", max_length=1024)
    username: str | None = None
    password_file: ConfigPath | None = None
    ca: ConfigPath | None = None  # None trusts the system's authorities
    cert: ConfigPath | None = None
    key: ConfigPath | None = None
    insecure: bool = False

    def check(self) -> None:
        host, _, tls = self.address()
        if not tls and (self.ca or self.cert):
            raise InputError("mqtt.broker: `ca` and `cert` are for TLS, so write mqtts://")
        if not (tls or is_loopback(host) or self.insecure):
            raise InputError(
                "mqtt.broker: mqtt:// can be read on its way. Write mqtts:// for TLS, or set "
                "`insecure: true`"
            )
        if not re.fullmatch(r"[^+#$][^+#]*", self.topic) or not self.topic.isprintable():
            raise InputError("mqtt.topic: give one line without '+', '#' or a leading '$'")
        if self.password_file and not self.username:
            raise InputError("mqtt.username: is missing, and `password_file` needs it; add it")
        if self.key and not self.cert:
            raise InputError("mqtt.cert: is missing, and `key` needs it; add it")
        self.password()
        self.tls()

    def address(self) -> tuple[str, int, bool]:
        """The broker's host and port, and whether it speaks TLS."""
        parts = _BROKER.fullmatch(self.broker)
        if not parts or not 0 < int(parts["port"] or 1) < 65536:
            # The value is not repeated, since it may hold a password.
            raise InputError(
                "mqtt.broker: write mqtts://HOST:PORT and no more. Credentials go in `username` "
                "and `password_file`"
            )
        tls = bool(parts["tls"])
        return parts["host"].strip("[]"), int(parts["port"] or (8883 if tls else 1883)), tls

    def password(self) -> str | None:
        try:
            text = self.password_file.read_text("utf-8-sig") if self.password_file else None
        except OSError as error:
            raise InputError(f"mqtt.password_file: {error}; give a file that holds it") from error
        except UnicodeError:
            raise InputError("mqtt.password_file: this is not UTF-8; save it as that") from None
        return text and text.rstrip("\n")

    def tls(self) -> Any:
        import ssl

        if not self.address()[2]:
            return None
        place = f"mqtt.ca: {self.ca}"
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.cert:
                place = f"mqtt.cert: {self.cert} with the key in {self.key or self.cert}"
                context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise InputError(
                f"{place} cannot be used ({error.strerror}); give PEM files with no passphrase"
            ) from error
        return context
