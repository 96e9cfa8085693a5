"""The pipeline's status and its people, as its topics tell of them."""

import logging
import math
import re
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from calibration.poses import STANDARD
from edge.console.workspace import Workspace
from edge.view.feed import Feed, Message
from engines.errors import InputError

log = logging.getLogger(__name__)

DEAD_AFTER = 2.0  # seconds without a status, which comes every second
GONE_AFTER = 2.0  # seconds without a word of a person
UNWATCHED_AFTER = 10.0  # seconds; the sink then need not make messages of joints


@dataclass
class _LivePerson:
    heard: float = 0.0
    state: Message = field(default_factory=dict)
    body: Message = field(default_factory=dict)

    def describe(self, name: str) -> dict[str, Any]:
        seen = self.body.get("joints", {})
        joints = [seen.get(joint) for joint in STANDARD]
        return (self.body.get("work") or {}) | {
            "person": name,
            "action": self.state.get("action"),
            "joints": [xyz and [round(value, 2) for value in xyz] for xyz in joints],
        }


class Live:
    """Listens on a thread of its own. As any subscriber, it can never hold the pipeline up."""

    def __init__(self, workspace: Workspace, key: Path | None) -> None:
        self._workspace, self._key = workspace, key
        self._status: Message | None = None
        self._heard = self._watched = -math.inf
        self._people: dict[str, dict[str, _LivePerson]] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        if workspace.config.events.key and not key:
            raise InputError("the events use CURVE: give --key, with a client's NAME.key_secret")
        wanted = self._wanted()
        self._thread = threading.Thread(target=self._run, args=(Feed(*wanted), wanted), daemon=True)
        self._thread.start()

    @property
    def status(self) -> Message | None:
        """None unless the pipeline is alive."""
        return self._status if time.monotonic() - self._heard < DEAD_AFTER else None

    def people(self, source: str, most: int) -> list[dict[str, Any]]:
        self._watched = time.monotonic()
        with self._lock:
            present = list(self._people.get(source, {}).items())[:most]
        return [person.describe(name) for name, person in present]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _wanted(self) -> tuple[str, list[str], Path | None, Path | None]:
        events = self._workspace.config.events
        endpoint = re.sub(r"//(\*|0\.0\.0\.0|lo):", "//127.0.0.1:", events.endpoint)
        watched = time.monotonic() - self._watched < UNWATCHED_AFTER
        topics = ["status", "state/", "joints/"] if watched else ["status"]
        key, server_key = (self._key, events.key) if self._key and events.key else (None, None)
        return endpoint.replace("//[::]:", "//[::1]:"), topics, key, server_key

    def _run(self, feed: Feed, wanted: tuple[Any, ...]) -> None:
        while True:
            for batch in feed:
                with self._lock:
                    self._take(batch)
                if self._closing.wait(0.05):  # messages gather meanwhile
                    return
                if wanted != (wanted := self._wanted()):
                    break
            while True:
                try:
                    feed = Feed(*(wanted := self._wanted()))
                    break
                except InputError as error:
                    log.warning("%s", error)
                    if self._closing.wait(5):
                        return

    def _take(self, batch: list[tuple[str, Message]]) -> None:
        now = time.monotonic()

        def person(source: str, name: str) -> _LivePerson:
            found = self._people.setdefault(source, {}).setdefault(name, _LivePerson())
            found.heard = now
            return found

        for family, message in batch:
            if family == "status":
                self._status, self._heard = message, now
            elif family == "state":
                person(message["source"], message["person"]).state = message
            elif family == "joints":
                for name, body in message["people"].items():
                    person(message["source"], name).body |= body
        for people in self._people.values():
            for name in [name for name, one in people.items() if now - one.heard > GONE_AFTER]:
                del people[name]
