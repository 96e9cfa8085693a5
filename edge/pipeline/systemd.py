"""Tells systemd that the pipeline is ready, alive or stopping, as sd_notify(3) describes."""

import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress


class Notifier:
    """Notifies systemd, if that has named a socket."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = min(int(os.environ.get("WATCHDOG_USEC") or 10**7) / 4e6, 2.5)  # seconds
        self._due, self._ready = 0.0, False

    def notify(self, awaited: Sequence[str]) -> None:
        """Sends any message that is due. `awaited` are the nodes that have yet to start."""
        if not self._address or (time.monotonic() < self._due and (self._ready or awaited)):
            return
        self._due = time.monotonic() + self._interval
        if awaited:
            self._send(f"STATUS=Starting {', '.join(awaited[:5])}")
        elif self._ready:
            self._send("WATCHDOG=1")
        else:
            self._ready = self._send("READY=1\nSTATUS=Running")

    def stop(self) -> None:
        if self._address:
            self._send("STOPPING=1\nSTATUS=Stopping")

    def _send(self, state: str) -> bool:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            return bool(line.sendto(state.encode(), socket.MSG_DONTWAIT, self._address))
        return False
