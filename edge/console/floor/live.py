"""Subscribes to the pipeline, and keeps its newest status and people."""

import logging
import math
import re
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from calibration.poses import STANDARD
from edge.console.workspace import Workspace
from edge.view.feed import Feed, Message
from engines.errors import InputError
from engines.records import StatusMessage

log = logging.getLogger(__name__)

STATUS_TIMEOUT_S = 2.0  # a status comes every second
PERSON_TIMEOUT_S = 2.0
UNSUBSCRIBE_AFTER_S = 10.0  # with no request for people; the sink then need not publish joints
BATCH_INTERVAL_S, RECONNECT_S = 0.05, 5.0


@dataclass
class _LivePerson:
    received_at: float = 0.0
    action: str | None = None
    body: Message = field(default_factory=dict)

    def describe(self, name: str) -> dict[str, Any]:
        seen = self.body.get("joints", {})
        joints = [seen.get(joint) for joint in STANDARD]
        return (self.body.get("work") or {}) | {
            "person": name,
            "action": self.action,
            "joints": [xyz and [round(value, 2) for value in xyz] for xyz in joints],
        }


class LiveFeed:
    """Listens on a thread of its own. Like any subscriber, it can never delay the pipeline."""

    def __init__(self, workspace: Workspace, key: Path | None) -> None:
        self._workspace, self._key = workspace, key
        self._status: StatusMessage | None = None
        self._received_at = self._requested_at = -math.inf
        self._people: dict[str, dict[str, _LivePerson]] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        if workspace.config.events.key and not key:
            raise InputError("the events use CURVE: give --key, with a client's NAME.key_secret")
        feed = Feed(*(subscription := self._subscription()))
        self._thread = threading.Thread(target=self._run, args=(feed, subscription), daemon=True)
        self._thread.start()

    @property
    def status(self) -> StatusMessage | None:
        """The newest status, or None if the pipeline has stopped sending it."""
        return self._status if time.monotonic() - self._received_at < STATUS_TIMEOUT_S else None

    def people(self, source: str, limit: int) -> list[dict[str, Any]]:
        self._requested_at = time.monotonic()
        with self._lock:
            present = list(self._people.get(source, {}).items())[:limit]
        return [person.describe(name) for name, person in present]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _subscription(self) -> tuple[str, list[str], Path | None, Path | None]:
        events = self._workspace.config.events
        endpoint = re.sub(r"//(\*|0\.0\.0\.0|lo):", "//127.0.0.1:", events.endpoint)
        watched = time.monotonic() - self._requested_at < UNSUBSCRIBE_AFTER_S
        topics = ["status", "state/", "joints/"] if watched else ["status"]
        key, server_key = (self._key, events.key) if self._key and events.key else (None, None)
        return endpoint.replace("//[::]:", "//[::1]:"), topics, key, server_key

    def _run(self, feed: Feed, subscription: tuple[Any, ...]) -> None:
        while True:
            for batch in feed:
                with self._lock:
                    self._update(batch)
                if self._closing.wait(BATCH_INTERVAL_S):
                    return
                if subscription != (subscription := self._subscription()):
                    break
            while True:
                try:
                    feed = Feed(*(subscription := self._subscription()))
                    break
                except InputError as error:
                    log.warning("%s", error)
                    if self._closing.wait(RECONNECT_S):
                        return

    def _update(self, batch: list[tuple[str, Message]]) -> None:
        now = time.monotonic()

        def person(source: str, name: str) -> _LivePerson:
            found = self._people.setdefault(source, {}).setdefault(name, _LivePerson())
            found.received_at = now
            return found

        for family, message in batch:
            if family == "status":
                self._status, self._received_at = cast(StatusMessage, message), now
            elif family == "state":
                person(message["source"], message["person"]).action = message["action"]
            elif family == "joints":
                for name, body in message["people"].items():
                    person(message["source"], name).body |= body
        for people in self._people.values():
            for name, one in list(people.items()):
                if now - one.received_at > PERSON_TIMEOUT_S:
                    del people[name]
