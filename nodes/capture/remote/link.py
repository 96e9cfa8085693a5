"""The link between a capture node on another host and its pipeline.

The far end sends a report, alone or followed by a packet's frames. The pipeline answers each with
the newest packet's number, or with the text of why it takes none. Nothing that comes is trusted.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import msgpack
import numpy as np
import zmq

from calibration.camera import Intrinsics
from calibration.poses import MAX_JOINTS, MAX_NAME, Poses, is_name
from engines.pose.frame import MAX_SIDE, MIN_SIDE, Frame
from engines.stages.packet import RESTART, SILENCE, STOP, Packet
from nodes.capture.outlet import PACKET_ROWS
from nodes.source import Quiet
from nodes.transport import wire

VERSION = 1
CUT_AFTER = 3.0  # seconds with no sign of the other end, after which the connection is dropped
REPORT_EVERY = 0.25  # seconds, when there is no packet to send
VACANT_AFTER = 1.0  # seconds without one, after which another connection may take the source
LATEST = 1e11  # seconds: past this a float no longer tells one model step from the next
OLDEST = 1e8  # seconds that a packet may have waited
TROUBLED_FOR = 1.5  # seconds for which the far end repeats its source's last trouble
LONGEST_WHY = 1000  # characters


class Report(NamedTuple):
    """What the far end has counted, sent with each message."""

    version: int
    dropped: int  # frames, since the last report
    malformed: int  # messages, likewise
    trouble: str = ""  # why its input cannot be trusted; not sent while it can


@dataclass(frozen=True)
class Losses(Quiet):
    """What a capture node on another host has counted."""

    dropped: int = 0
    malformed: int = 0


def tune(socket: zmq.Socket) -> None:
    """TCP alone can miss a cut for hours."""
    socket.heartbeat_ivl, socket.heartbeat_timeout = 500, int(CUT_AFTER * 1000)
    socket.handshake_ivl = socket.connect_timeout = int(CUT_AFTER * 1000)


def read(frames: Sequence[Any]) -> tuple[Report, Packet | None]:
    """Raises ValueError for whatever could harm the nodes that all sources share."""
    try:
        version, *told = msgpack.unpackb(frames[0])
        counts, trouble = told[:2], "".join(told[2:])[:LONGEST_WHY]
        _need(version == VERSION, "it is of another version of edge; upgrade both hosts")
        _need(all(_whole(count, 0, 2**32) for count in counts), "its counts are impossible")
        packet = wire.decode(frames[1:]) if frames[1:] else None
        return Report(version, counts[0], counts[1], trouble), packet and _vetted(packet)
    except (
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        msgpack.UnpackException,
    ) as error:
        raise ValueError("it is no packet") from error


def _vetted(packet: Packet) -> Packet:
    poses, frame, stamps = packet.poses, packet.frame, packet.stamps
    _need(is_name(packet.source) and _whole(packet.number, 0, 2**62), "it is no packet")
    _need(packet.mark in ("", RESTART, SILENCE, STOP), "its mark is unknown")
    parts = bool(packet.mark) + (poses is not None) + (frame is not None)
    _need(parts == 1, "it must hold one of a mark, joints and an image")
    _need(type(packet.why) is str, "its reason is no text")
    if not packet.mark:
        _need(0 <= float(stamps[-1] - stamps[0]) < OLDEST, "its age is impossible")
    if poses is not None:
        _vet_poses(poses)
    if frame is not None:
        _vet_frame(frame)
    why = packet.why[:LONGEST_WHY]
    return Packet(packet.source, packet.number, 0, packet.mark, why, stamps, poses, frame=frame)


def _vet_poses(poses: Poses) -> None:
    _need(poses.t.ndim == 1 and 0 < len(poses) <= PACKET_ROWS, "it has no rows, or too many")
    _need(np.abs(poses.t).max() < LATEST, "its times are not seconds")
    _need(poses.xyz.dtype == np.float32, "its joints are not float32")
    _need(len(poses.extra) <= MAX_JOINTS, f"it has more than {MAX_JOINTS} joints")
    for names in (poses.person, poses.extra):
        _need(
            type(names) is tuple and all(map(is_name, names)),
            f"a name is not one line of 1 to {MAX_NAME} characters",
        )


def _vet_frame(frame: Frame) -> None:
    """The kernels that take a frame check no index, so its geometry must be a real camera's."""
    _need(abs(frame.t) < LATEST, "its time is not seconds")
    _need(type(frame.depth_scale) is float and 0 < frame.depth_scale <= 0.1, "its scale is wrong")
    camera, lens = frame.camera, frame.lens
    if frame.depth is not None:
        _vet_image(frame.depth, np.uint16, _size(camera))
    else:
        _need(frame.colour is not None and lens is None, "it holds no image")
    colour_size = _size(camera if lens is None else lens.camera)
    if frame.colour is not None:
        _vet_image(frame.colour, np.uint8, (*colour_size, 3))
    if lens is not None:
        _need(
            (lens.from_depth.shape, lens.distortion.shape) == ((3, 4), (5,))
            and lens.from_depth.dtype == lens.distortion.dtype == np.float32
            and np.abs(lens.from_depth[:, :3] - np.eye(3)).max() <= 0.05
            and np.abs(lens.from_depth[:, 3]).max() <= 1
            and np.abs(lens.distortion).max() <= 100
            and max(lens.camera.fx / camera.fx, lens.camera.fy / camera.fy) <= 16,
            "its colour camera does not stand beside its depth camera",
        )


def _size(camera: Intrinsics) -> tuple[int, int]:
    width, height, fx, fy, cx, cy = astuple(camera)
    for side, focus, centre in ((width, fx, cx), (height, fy, cy)):
        _need(_whole(side, MIN_SIDE, MAX_SIDE), f"a side is not {MIN_SIDE} to {MAX_SIDE} pixels")
        _need(side / 8 <= focus <= 1e5 and 0 <= centre <= side, "its optics are impossible")
    return height, width


def _vet_image(image: Any, dtype: type, shape: tuple[int, ...]) -> None:
    _need(image.dtype == dtype and image.shape == shape, "an image does not fit its camera")


def _whole(number: Any, least: int, most: int) -> bool:
    return type(number) is int and least <= number <= most


def _need(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
