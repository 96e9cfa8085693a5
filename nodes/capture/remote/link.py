"""The messages between a capture node on another host and its pipeline, and their validation.

The capture node sends a Report, alone or followed by a packet's frames. The pipeline answers each
with the newest packet's number, or with the text of its refusal. Both must be of one release, so a
report's first value and a refusal's form are all that later releases have to keep.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any, NamedTuple

import msgpack
import numpy as np
import zmq

from calibration.camera import Intrinsics
from calibration.poses import MAX_JOINTS, MAX_NAME, MAX_PEOPLE, Poses, is_name
from engines.pose.frame import MAX_SIDE, MIN_SIDE, Frame
from engines.stages.packet import RESTART, SILENCE, STOP, Packet
from nodes.packets import MAX_PACKET_ROWS
from nodes.source import Quiet
from nodes.transport import wire

LINK_TIMEOUT_S = 3.0  # with no sign of the other end, after which the connection is dropped
PING_INTERVAL_MS = 500
REPORT_INTERVAL_S = 0.25  # when there is no packet to send
VACANT_AFTER_S = 1.0  # with no report, after which another connection may take the source
MAX_TIME_S = 1e11  # past this a float no longer tells one model step from the next
MAX_PACKET_AGE_S = 1e8
TROUBLE_HOLD_S = 1.5  # for which the capture node repeats its source's last trouble
MAX_REASON_CHARS = 1000


class Report(NamedTuple):
    """What the capture node has counted, sent with each message."""

    version: str  # its release of edge
    dropped: int  # frames, since the last report
    malformed: int  # messages, likewise
    trouble: str = ""  # why its input cannot be trusted


@dataclass(frozen=True)
class Losses(Quiet):
    """What a capture node on another host has counted."""

    dropped: int = 0
    malformed: int = 0


@cache
def own_version() -> str:
    """The release of edge on this host."""
    from importlib.metadata import version

    return version("edge")


def set_timeouts(socket: zmq.Socket) -> None:
    """Has the socket notice a dead link in seconds. TCP alone can miss one for hours."""
    socket.heartbeat_ivl, socket.heartbeat_timeout = PING_INTERVAL_MS, int(LINK_TIMEOUT_S * 1000)
    socket.handshake_ivl = socket.connect_timeout = int(LINK_TIMEOUT_S * 1000)


def read(frames: Sequence[Any]) -> tuple[Report, Packet | None]:
    """Decodes a message. Raises ValueError for whatever could harm the nodes that sources share."""
    try:
        values = msgpack.unpackb(frames[0])
        _check_version(values[0])
        version, dropped, malformed, trouble = values
        for count in (dropped, malformed):
            _check(_is_int(count, 0, 2**32), "its counts are impossible")
        _check(type(trouble) is str, "its trouble is no text")
        packet = _validated(wire.decode(frames[1:])) if frames[1:] else None
        return Report(version, dropped, malformed, trouble[:MAX_REASON_CHARS]), packet
    except (
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        msgpack.UnpackException,
    ) as error:
        raise ValueError("it is no packet") from error


def _check_version(version: Any) -> None:
    if version != own_version():
        name = "0.1.0" if version == 1 else version  # that release sent a number
        _check(is_name(name), "it is no packet")
        raise ValueError(
            f"the capture node runs edge {name}, and the pipeline runs edge {own_version()}. "
            "Install the same version on both hosts"
        )


def _validated(packet: Packet) -> Packet:
    """A copy with only the fields that a capture node may set, once they have been checked."""
    poses, frame, stamps = packet.poses, packet.frame, packet.stamps
    _check(is_name(packet.source) and _is_int(packet.number, 0, 2**62), "it is no packet")
    _check(packet.kind in ("", RESTART, SILENCE, STOP), "its kind is unknown")
    parts = bool(packet.kind) + (poses is not None) + (frame is not None)
    _check(parts == 1, "it must hold one of a state, joints and an image")
    _check(type(packet.text) is str, "its reason is no text")
    if not packet.kind:
        _check(0 <= float(stamps[-1] - stamps[0]) < MAX_PACKET_AGE_S, "its age is impossible")
    if poses is not None:
        _check_poses(poses)
    if frame is not None:
        _check_frame(frame)
    why = packet.text[:MAX_REASON_CHARS]
    return Packet(packet.source, packet.number, 0, packet.kind, why, stamps, poses, frame=frame)


def _check_poses(poses: Poses) -> None:
    _check(poses.t.ndim == 1 and 0 < len(poses) <= MAX_PACKET_ROWS, "it has no rows, or too many")
    _check(np.abs(poses.t).max() < MAX_TIME_S, "its times are not seconds")
    _check(poses.xyz.dtype == np.float32, "its joints are not float32")
    _check(len(poses.extra) <= MAX_JOINTS, f"it has more than {MAX_JOINTS} joints")
    for names in (poses.person, poses.extra):
        _check(
            type(names) is tuple and all(map(is_name, names)),
            f"a name is not one line of 1 to {MAX_NAME} characters",
        )
    for column in (poses.pixels, poses.confidence):
        _check(column is None or column.dtype == np.float32, "its pixels are not float32")
    if poses.image_size is not None:
        sides = [_is_int(side, 1, 2**16) for side in poses.image_size]
        _check(type(poses.image_size) is tuple and sides == [True, True], "its image has no size")
    _check(poses.cameras is None, "it has a station's cameras")
    for hands in poses.hands or ():
        _check(len(hands) <= 2 * MAX_PEOPLE, "it has too many hands")
        _check(all(hand.side in ("left", "right") for hand in hands), "a hand has no side")


def _check_frame(frame: Frame) -> None:
    """Checks that the geometry is a real camera's, since the kernels check no index."""
    _check(abs(frame.t) < MAX_TIME_S, "its time is not seconds")
    _check(type(frame.depth_scale) is float and 0 < frame.depth_scale <= 0.1, "its scale is wrong")
    camera, lens = frame.camera, frame.lens
    if frame.depth is not None:
        _check_image(frame.depth, np.uint16, _checked_size(camera))
    else:
        _check(frame.colour is not None and lens is None, "it holds no image")
    colour_size = _checked_size(camera if lens is None else lens.camera)
    if frame.colour is not None:
        _check_image(frame.colour, np.uint8, (*colour_size, 3))
    if lens is not None:
        _check(
            (lens.from_depth.shape, lens.distortion.shape) == ((3, 4), (5,))
            and lens.from_depth.dtype == lens.distortion.dtype == np.float32
            and np.abs(lens.from_depth[:, :3] - np.eye(3)).max() <= 0.05
            and np.abs(lens.from_depth[:, 3]).max() <= 1
            and np.abs(lens.distortion).max() <= 100
            and max(lens.camera.fx / camera.fx, lens.camera.fy / camera.fy) <= 16,
            "its colour camera does not stand beside its depth camera",
        )


def _checked_size(camera: Intrinsics) -> tuple[int, int]:
    """The height and width of its images, once its intrinsics have been checked."""
    width, height, fx, fy, cx, cy = astuple(camera)
    for side, focus, centre in ((width, fx, cx), (height, fy, cy)):
        _check(_is_int(side, MIN_SIDE, MAX_SIDE), f"a side is not {MIN_SIDE} to {MAX_SIDE} pixels")
        _check(side / 8 <= focus <= 1e5 and 0 <= centre <= side, "its optics are impossible")
    return height, width


def _check_image(image: Any, dtype: type, shape: tuple[int, ...]) -> None:
    _check(image.dtype == dtype and image.shape == shape, "an image does not fit its camera")


def _is_int(number: Any, low: int, high: int) -> bool:
    return type(number) is int and low <= number <= high


def _check(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
