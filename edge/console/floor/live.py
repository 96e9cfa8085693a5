"""Subscribes to the pipeline, and keeps its newest status, people and hands."""

import logging
import math
import re
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD
from edge.console.workspace import Workspace
from edge.view.feed import Feed, Message
from engines.errors import InputError
from engines.records import StatusMessage
from engines.work.reaches.pictures import grip

log = logging.getLogger(__name__)

STATUS_TIMEOUT_S = 2.0  # a status comes every second
PERSON_TIMEOUT_S = 2.0
MAX_HANDS = 16  # that are sent for one source
HANDS_AT_WORK_S = 5.0  # after a hand was seen, since hands leave a close view all the time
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


@dataclass
class _LiveHands:
    """The hands in a source's newest frame, and the pass that arms alone are doing."""

    received_at: float = -math.inf
    seen_at: float = -math.inf  # when a frame last had a hand with no body
    hands: list[Message] = field(default_factory=list)
    work: Message = None

    def describe(self, now: float) -> dict[str, Any]:
        hands = self.hands[:MAX_HANDS] if now - self.received_at < PERSON_TIMEOUT_S else []
        is_at_work = now - self.seen_at < HANDS_AT_WORK_S
        return {
            "hands": [_describe_hand(hand) for hand in hands],
            "arms": (self.work or {}) if is_at_work else None,
        }


def _describe_hand(hand: Message) -> dict[str, Any]:
    pixels = np.array(hand["pixels"], np.float32)
    return {key: hand[key] for key in ("side", "person", "camera", "size", "measured")} | {
        "pixels": _rounded(pixels),
        "grip": _rounded(grip(pixels)[None])[0],
        "xyz": hand["xyz"] and _rounded(np.array(hand["xyz"], np.float32)),
    }


def _rounded(points: NDArray[np.float32]) -> list[list[float] | None]:
    rounded = points.astype(float).round(3).tolist()
    return [point if math.isfinite(sum(point)) else None for point in rounded]


class LiveFeed:
    """Listens on a thread of its own. Like any subscriber, it can never delay the pipeline."""

    def __init__(self, workspace: Workspace, key: Path | None) -> None:
        self._workspace, self._key = workspace, key
        self._status: StatusMessage | None = None
        self._received_at = self._requested_at = -math.inf
        self._people: dict[str, dict[str, _LivePerson]] = {}
        self._hands: dict[str, _LiveHands] = {}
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

    def hands(self, source: str) -> dict[str, Any]:
        """Returns the `hands` in view, and as `arms` the work of arms alone if hands are about."""
        with self._lock:
            return self._hands.get(source, _LiveHands()).describe(time.monotonic())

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
                own = self._hands.setdefault(message["source"], _LiveHands())
                own.hands, own.work = message.get("hands") or [], message.get("arms")
                own.received_at = now
                if any(hand["person"] is None for hand in own.hands):
                    own.seen_at = now
        for people in self._people.values():
            for name, one in list(people.items()):
                if now - one.received_at > PERSON_TIMEOUT_S:
                    del people[name]
