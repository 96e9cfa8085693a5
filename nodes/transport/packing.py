"""Arrays, joints and images as plain values for msgpack.

Given `frames`, a large array is appended there to travel without a copy. Recordings store joints
and a camera's frames with none, so those two forms belong to the recording format.
"""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from calibration.camera import Intrinsics, Mounting
from calibration.poses import Poses
from engines.pose.finder import Thumbnail, View
from engines.pose.frame import ColourLens, Frame

INLINE = 16 * 1024  # bytes: a smaller array costs less to copy than to send as a frame of its own

Packed = Sequence[Any]
Frames = list[Any] | None

_UNSET: Packed = (False, None, 0.0)  # the last values of packed joints, where they are left out


def pack_array(array: np.ndarray | None, frames: Frames) -> Packed | None:
    if array is None:
        return None
    if frames is None or array.nbytes < INLINE:
        return array.dtype.str, array.shape, array.tobytes()
    frames.append(np.ascontiguousarray(array))
    return array.dtype.str, array.shape, len(frames) - 1


def unpack_array(packed: Packed, frames: Packed) -> np.ndarray:
    dtype, shape, data = packed
    if dtype not in ("<f4", "<f8", "<u2", "|u1"):
        raise ValueError(f"no array travels as {dtype!r}")
    # Writable, as a received frame is, or Numba would compile everything a second time.
    memory = frames[data] if isinstance(data, int) else bytearray(memoryview(data))
    return np.frombuffer(memory, dtype).reshape(shape)


def pack_poses(poses: Poses, frames: Frames = None) -> Packed:
    """`levelled`, `misplaced` and `neck_offset` follow only up to the last that is set, so that
    other joints keep their first form.
    """
    packed = poses.t.tolist(), poses.person, pack_array(poses.xyz, frames), poses.extra
    misplaced = None if poses.misplaced is None else poses.misplaced.tolist()
    if poses.neck_offset:
        return *packed, poses.levelled, misplaced, poses.neck_offset
    if misplaced is not None:
        return *packed, poses.levelled, misplaced
    return (*packed, True) if poses.levelled else packed


def unpack_poses(packed: Packed, frames: Packed = ()) -> Poses:
    t, person, xyz, extra = packed[:4]
    levelled, misplaced, neck_offset = [*packed[4:7], *_UNSET[len(packed) - 4 :]]
    poses = Poses(
        np.array(t, np.float64),
        person,
        unpack_array(xyz, frames),
        extra,
        levelled=levelled is True,
        misplaced=None if misplaced is None else np.array(misplaced, bool).reshape(len(t)),
        neck_offset=float(neck_offset),
    )
    if poses.xyz.shape != (len(poses), len(poses.names), 3) or len(person) != len(poses):
        raise ValueError("times, people and joints differ in number")
    return poses


def pack_frame(frame: Frame, frames: Frames = None) -> Packed:
    lens = frame.lens and (
        astuple(frame.lens.camera),
        pack_array(frame.lens.from_depth, frames),
        pack_array(frame.lens.distortion, frames),
    )
    depth, colour = pack_array(frame.depth, frames), pack_array(frame.colour, frames)
    return frame.t, astuple(frame.camera), depth, frame.depth_scale, colour, lens


def unpack_frame(packed: Packed, frames: Packed = ()) -> Frame:
    t, camera, depth, scale, colour, lens = packed
    depth, colour = (image and unpack_array(image, frames) for image in (depth, colour))
    lens = lens and ColourLens(Intrinsics(*lens[0]), *(unpack_array(a, frames) for a in lens[1:]))
    return Frame(t, Intrinsics(*camera), depth, scale, colour, lens)


def pack_view(view: View, frames: Frames) -> Packed:
    depth, colour = pack_array(view.depth, frames), pack_array(view.colour, frames)
    small = astuple(view.small.camera), pack_array(view.small.depth, frames)
    return view.t, astuple(view.camera), depth, colour, small, astuple(view.mounting)


def unpack_view(packed: Packed, frames: Packed) -> View:
    t, camera, depth, colour, small, mounting = packed
    depth, colour = unpack_array(depth, frames), colour and unpack_array(colour, frames)
    small = Thumbnail(Intrinsics(*small[0]), unpack_array(small[1], frames))
    return View(t, Intrinsics(*camera), depth, colour, small, Mounting(*mounting))
