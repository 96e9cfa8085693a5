"""Converts arrays, joints, items and images to and from plain values for msgpack.

Given `frames`, a large array is appended there to travel without a copy. Recordings store joints,
items and a camera's frames with no `frames`, so those forms belong to the recording format.
"""

from collections.abc import Sequence
from dataclasses import astuple
from operator import index
from typing import Any

import numpy as np

from calibration.camera import Intrinsics, Mounting
from calibration.poses import HAND_POINTS, STANDARD, Hand, InPicture, Poses
from engines.items.item import Item
from engines.pose.finder import Thumbnail, View
from engines.pose.frame import ColourLens, Frame
from engines.stages.rounding import STEPS_PER_M, STEPS_PER_PIXEL

MAX_INLINE_BYTES = 16 * 1024  # a smaller array costs less to copy than to send as its own frame
_DTYPES = ("<f4", "<f8", "<u2", "<i2", "|u1", "f", "d", "H", "B")  # as stored; shorter on the wire
_HAND_STEPS = np.array([STEPS_PER_PIXEL] * 2 + [STEPS_PER_M] * 3, np.float32)  # for each column
_UNKNOWN_STEPS = -(2**15)  # stands for NaN

Packed = Sequence[Any]
Frames = list[Any] | None


def pack_array(array: np.ndarray | None, frames: Frames) -> Packed | None:
    """The array's type, its shape, and its bytes or their place in `frames`."""
    if array is None:
        return None
    if frames is None:
        return array.dtype.str, array.shape, array.tobytes()
    if array.nbytes < MAX_INLINE_BYTES:
        return array.dtype.char, array.shape, array.tobytes()
    frames.append(np.ascontiguousarray(array))
    return array.dtype.char, array.shape, len(frames) - 1


def unpack_array(packed: Packed, frames: Packed) -> np.ndarray:
    dtype, shape, data = packed
    if dtype not in _DTYPES:
        raise ValueError(f"no array travels as {dtype!r}")
    # Writable, as a received frame is, or Numba would compile everything a second time.
    memory = frames[data] if isinstance(data, int) else bytearray(memoryview(data))
    return np.frombuffer(memory, dtype).reshape(shape)


def pack_poses(poses: Poses, frames: Frames = None) -> Packed:
    """All of the fields but `action`: labels never travel."""
    in_image = None
    if poses.pixels is not None or poses.confidence is not None or poses.hands or poses.image_size:
        hands = [list(map(_pack_hand, row)) for row in poses.hands] if poses.hands else None
        pixels, confidence = pack_array(poses.pixels, frames), pack_array(poses.confidence, frames)
        in_image = pixels, confidence, hands, poses.image_size
    return (
        poses.t.tolist(), poses.person, pack_array(poses.xyz, frames), poses.extra, poses.levelled,
        None if poses.misplaced is None else poses.misplaced.tolist(),
        poses.neck_offset or 0,  # an integer takes one byte
        in_image,
        poses.cameras and [list(map(_pack_in_picture, row)) for row in poses.cameras],
        poses.lifted,
    )  # fmt: skip


def unpack_poses(packed: Packed, frames: Packed = ()) -> Poses:
    """Raises ValueError unless all the columns agree in their rows and joints."""
    t, person, xyz, extra, levelled, misplaced, neck_offset, in_image, cameras, lifted = packed
    xyz, shape = unpack_array(xyz, frames), (len(t), len(STANDARD) + len(extra))
    if xyz.shape != (*shape, 3) or len(person) != len(t):
        raise ValueError("times, people and joints differ in number")
    if cameras is not None and len(cameras) != len(t):
        raise ValueError("times and rows of cameras differ in number")
    pixels, confidence, hands, size = _unpack_in_image(in_image or [None] * 4, frames, shape)
    return Poses(
        np.array(t, np.float64), person, xyz, extra, None, levelled is True,
        None if misplaced is None else np.array(misplaced, bool).reshape(len(t)),
        float(neck_offset or 0), pixels, confidence, hands, size,
        cameras and [tuple(map(_unpack_in_picture, row)) for row in cameras], lifted is True,
    )  # fmt: skip


def _unpack_in_image(packed: Packed, frames: Packed, shape: tuple[int, int]) -> Packed:
    """The pixels, confidence, hands and image size of poses that have `shape` (rows, joints)."""
    pixels, confidence, hands, size = packed
    if hands is not None and len(hands) != shape[0]:
        raise ValueError("times and rows of hands differ in number")
    return (
        None if pixels is None else unpack_array(pixels, frames).reshape(*shape, 2),
        None if confidence is None else unpack_array(confidence, frames).reshape(shape),
        None if hands is None else [tuple(map(_unpack_hand, row)) for row in hands],
        size,
    )


def _pack_hand(hand: Hand) -> Packed:
    """Its points are counted in 16 bits where that is exact, as it is for a camera's own."""
    points = np.hstack([hand.pixels, hand.xyz], dtype=np.float32)
    steps = np.nan_to_num(points * _HAND_STEPS, nan=_UNKNOWN_STEPS).clip(-(2**15), 2**15 - 1)
    short = steps.astype(np.int16)
    is_exact = np.array_equal(_from_steps(short), points, equal_nan=True)
    packed = pack_array(short if is_exact else points, None)
    return hand.side, int(hand.track), bool(hand.has_person), float(hand.confidence), packed


def _from_steps(steps: np.ndarray) -> np.ndarray:
    return np.where(steps == _UNKNOWN_STEPS, np.float32(np.nan), steps / _HAND_STEPS)


def _unpack_hand(packed: Packed) -> Hand:
    side, track, has_person, confidence, points = packed
    points = unpack_array(points, ()).reshape(HAND_POINTS, 5)
    points = _from_steps(points) if points.dtype == np.int16 else points
    pixels, xyz = points[:, :2].astype(np.float32), points[:, 2:].astype(np.float32)
    return Hand(side, index(track), has_person is True, float(confidence), pixels, xyz)


def _pack_in_picture(shown: InPicture) -> Packed:
    wrists = pack_array(shown.wrists, None)
    return shown.camera, shown.size, wrists, list(map(_pack_hand, shown.hands))


def _unpack_in_picture(packed: Packed) -> InPicture:
    camera, size, wrists, hands = packed
    wrists = unpack_array(wrists, ()).reshape(2, 2)
    return InPicture(camera, size, wrists, tuple(map(_unpack_hand, hands)))


def unpack_items(packed: Packed | None) -> Sequence[Item] | None:
    """Items hold only plain values, so msgpack packs them as they are."""
    return packed and tuple(map(Item._make, packed))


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
