"""Joints or keypoints pushed by any tracker, one msgpack map for each person in each frame."""

import time
from collections.abc import Iterator
from math import inf, nan
from types import NoneType
from typing import Any, Literal

import msgpack
import numpy as np
import zmq
from numpy.typing import NDArray
from zmq.utils.monitor import recv_monitor_message

from calibration.poses import MAX_JOINTS, MAX_NAME, UNTRACKED, is_name
from engines.keypoints.lifter import warm_up
from nodes.capture.live import MAX_BATCH, Observation, Received
from nodes.capture.live_keypoints import LiveInput
from nodes.files.hints import MAX_TIME, KeypointHints
from nodes.source import MAX_READ_WAIT_S, Malformed, Reading, Source
from nodes.transport.security import SocketSecurity, close_context, unlink_socket

MAX_MESSAGE_BYTES = 1 << 18  # bytes
DISCONNECT_BYTES = 1 << 26  # at which libzmq drops the peer without reading the message
MAX_QUEUED = 64  # messages from each peer, which bounds the memory that oversized ones can take
RECONNECT_S = 0.5  # in which a peer that was cut off is back
CUT_OFF = Malformed(
    "a connection broke and came straight back, as after a message of over "
    f"{DISCONNECT_BYTES:,} bytes"
)

_EVENTS = int(zmq.EVENTS)
_NUMBERS = {float, int, NoneType}
_UNSEEN = [nan] * 3
_FORMS = {"joints": "three numbers, [x, y, z]", "keypoints": "[x, y] and perhaps a confidence"}


class ZmqSource(Source, KeypointHints, SocketSecurity):
    """The source `zmq`."""

    kind: Literal["zmq"] = "zmq"
    endpoint: str = "tcp://127.0.0.1:5550"

    def check(self) -> None:
        self.check_files()
        self.check_bind(self.endpoint, f"source {self.name}: endpoint")
        if self.dimensions != 3:
            warm_up()

    def has_picture(self) -> bool:
        return bool(self.image_size)

    def stream(self) -> Iterator[Reading]:
        joints = LiveInput(self, f"source {self.name}")
        why = f"nothing is being sent to {self.endpoint}; connect a PUSH socket to it"
        context = zmq.Context()
        socket = context.socket(zmq.PULL)
        socket.maxmsgsize, socket.rcvtimeo = DISCONNECT_BYTES, int(MAX_READ_WAIT_S * 1000)
        socket.rcvhwm, disconnects = MAX_QUEUED, _DisconnectMonitor(socket)
        try:
            self.bind(socket, self.endpoint)
            while True:
                yield from joints.convert(_drain(socket) + disconnects.since_last(), why)
        finally:
            close_context(context)
            unlink_socket(self.endpoint)


class _DisconnectMonitor:
    """Notices a peer that reconnects at once: libzmq's only sign of an oversized message."""

    def __init__(self, socket: zmq.Socket) -> None:
        events = zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED
        self._monitor, self._polled_at, self._broke = socket.get_monitor_socket(events), 0.0, -inf

    def since_last(self) -> list[Received]:
        found, now = list[Received](), time.monotonic()
        if now - self._polled_at > MAX_READ_WAIT_S / 2:
            self._polled_at = now
            while self._monitor.poll(0):
                broke = recv_monitor_message(self._monitor)["event"] == zmq.EVENT_DISCONNECTED
                found += [CUT_OFF] * (not broke and now - self._broke < RECONNECT_S)
                self._broke = now if broke else -inf
        return found


def _drain(socket: zmq.Socket) -> list[Received]:
    heard: list[Received] = []
    try:
        heard.append(parse(socket.recv()))
        while (
            socket.get(_EVENTS) and len(heard) < MAX_BATCH
        ):  # asking costs less than being refused
            heard.append(parse(socket.recv()))
    except zmq.Again:
        pass
    return heard


def parse(message: bytes) -> Received:
    if len(message) > MAX_MESSAGE_BYTES:
        return Malformed(f"a message of {len(message):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
    try:
        fields = msgpack.unpackb(message)
    except (ValueError, msgpack.UnpackException):
        return Malformed("a message is not msgpack with text keys; send msgpack.packb(a dict)")
    if not isinstance(fields, dict):
        return Malformed("a message is not a map; send one with the keys 't' and 'joints'")

    key = "keypoints" if fields.get("keypoints") is not None else "joints"
    t, person, joints = fields.get("t"), fields.get("person"), fields.get(key)
    if (type(t) is not float and type(t) is not int) or not abs(t) < MAX_TIME:
        return Malformed(f"'t' must be a number of seconds, and less than {MAX_TIME:g}")
    if person is None:
        person = UNTRACKED
    elif type(person) is int:
        person = str(person)
    if person != UNTRACKED and not is_name(person):
        return Malformed(f"'person' must be one line of text, of at most {MAX_NAME} characters")
    if not isinstance(joints, dict) or len(joints) > MAX_JOINTS:
        return Malformed(f"'{key}' must be a map of at most {MAX_JOINTS} names to {_FORMS[key]}")
    if not joints:
        return Observation(t, person)
    points = list(joints.values())
    xyz, is_2d = _coordinates(points), key == "keypoints"
    if xyz is None and (is_2d or not any(_has_length(point, 3) for point in points)):
        xyz, is_2d = _coordinates([[*p, 1] if _has_length(p, 2) else p for p in points]), True
    if xyz is None:
        return Malformed(f"each joint must be {_FORMS[key]}, or nil if it was not seen")
    return Observation(t, person, tuple(joints), xyz, is_2d)


def _has_length(point: object, length: int) -> bool:
    return type(point) is list and len(point) == length


def _coordinates(points: list[Any]) -> NDArray[np.floating] | None:
    values = []
    for point in points:
        if type(point) is list and len(point) == 3:
            values += point
        elif point is None or point != point:
            values += _UNSEEN
        else:
            return None
    if not _NUMBERS.issuperset(map(type, values)):
        return None
    return np.array(values, float).reshape(-1, 3)  # nil becomes NaN
