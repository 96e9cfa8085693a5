"""Checks the images that a program pushes, and converts them as a source would."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from edge.api.arguments import as_frame_time
from edge.api.memory import as_array
from edge.options import option_errors
from engines.errors import InputError
from engines.pose.finders import FinderChoice
from engines.pose.frame import MAX_SIDE, MIN_SIDE, Frame
from engines.pose.rotation.frames import rotated
from engines.settings import unknown
from engines.stages.spec import CameraSpec
from nodes.capture.cameras.folder import CameraFile
from nodes.capture.cameras.video.pictures import FrameSampler, frame_of, scaled_size
from nodes.files.hints import Hints

CAMERA_DEFAULTS = {"depth_scale": 0.001, "rate": 1.0}  # the rate is not used, as frames have a `t`


class ImageInput:
    """Makes Frames of images, as a video or an RGB-D folder gives them."""

    def __init__(self, hints: Hints, camera: object, model_rate: float) -> None:
        self._hints, self._sampler = hints, FrameSampler(model_rate)
        self._camera = None if camera is None else _as_camera(camera)

    def convert(self, t: object, rgb: object, depth: object) -> Frame | None:
        """Return the frame, or None for one of colour alone that the model would not use."""
        frame = self._as_it_comes(t, rgb, depth)
        return frame and rotated(frame, self._hints.rotate or 0)

    def _as_it_comes(self, t: object, rgb: object, depth: object) -> Frame | None:
        seconds = as_frame_time(t)
        colour = None if rgb is None else _as_image(rgb, "rgb", np.uint8, channels=[3])
        if depth is not None:
            return self._with_depth(seconds, colour, _as_image(depth, "depth", np.uint16, []))
        if colour is None or self._hints.finder == "ddskel":
            raise InputError(
                "give `depth`" + (" for 'ddskel'" if self._hints.finder else " or `rgb`")
            )
        try:
            size = scaled_size(colour.shape[1], colour.shape[0])
        except ValueError as error:
            raise InputError(f"rgb: {error}") from error
        camera = _intrinsics(self._camera, colour).fitted(*size) if self._camera else None
        return (
            frame_of(seconds, _scaled(colour, *size), camera)
            if self._sampler.picks(seconds)
            else None
        )

    def spec_for(self, first: Frame) -> CameraSpec:
        """Choose the finder for a camera that gives frames like `first`."""
        hints = self._hints
        finder = hints.finder or ("ddskel" if first.colour is None else "blazepose")
        choice = FinderChoice(
            finder, hints.ddskel, fall_back_to_depth=True, is_upright=hints.rotate == 0
        )
        return CameraSpec(choice, hints.chosen_mounting() or Mounting())

    def _with_depth(self, t: float, colour: NDArray[Any] | None, depth: NDArray[Any]) -> Frame:
        if not self._camera:
            raise InputError("`depth` needs the Processor's `camera`, with fx, fy, cx and cy")
        if min(depth.shape) < MIN_SIDE or max(depth.shape) > MAX_SIDE:
            raise InputError(
                f"`depth` is {depth.shape}: a side has {MIN_SIDE} to {MAX_SIDE} pixels"
            )
        if colour is None and self._hints.finder == "blazepose":
            raise InputError("give `rgb` for 'blazepose'")
        if colour is not None and colour.shape[:2] != depth.shape:
            raise InputError(f"`rgb` is {colour.shape} and `depth` {depth.shape}: align the two")
        colour = None if colour is None or self._hints.finder == "ddskel" else colour.copy()
        camera = _intrinsics(self._camera, depth)
        return Frame(t, camera, depth.copy(), self._camera.depth_scale, colour)


def _as_camera(camera: object) -> CameraFile:
    if not isinstance(camera, Mapping) or not camera.keys() >= {"fx", "fy", "cx", "cy"}:
        raise InputError("camera: give a mapping with fx, fy, cx and cy, in pixels")
    for key in camera.keys() - {*CameraFile.model_fields, "width", "height"}:
        raise InputError(f"camera: {unknown('key', str(key), CameraFile.model_fields)}")
    with option_errors("camera: {name}={value!r:.80}"):
        return CameraFile.model_validate({**CAMERA_DEFAULTS, **camera})


def _as_image(image: object, name: str, dtype: type, channels: Sequence[int]) -> NDArray[Any]:
    array = as_array(image, f"`{name}`")
    if (
        array.dtype != dtype
        or array.ndim < 2
        or list(array.shape[2:]) != channels
        or not array.size
    ):
        shape = ", ".join(["height", "width", *map(str, channels)])
        raise InputError(
            f"`{name}` is {array.dtype} of shape {array.shape}: give {dtype.__name__} of shape "
            f"({shape})"
        )
    return array


def _intrinsics(camera: CameraFile, image: NDArray[Any]) -> Intrinsics:
    height, width = image.shape[:2]
    if not (intrinsics := camera.intrinsics(width, height)):
        raise InputError(f"camera: cx and cy lie outside the {width}×{height} image; give pixels")
    return intrinsics


def _scaled(colour: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Return a copy at that size. The stages keep images, and a caller may reuse its buffer."""
    if colour.shape[:2] == (height, width):
        return colour.copy()
    from av import VideoFrame  # FFmpeg is slow to load

    picture = VideoFrame.from_ndarray(np.ascontiguousarray(colour), "rgb24")
    return np.ascontiguousarray(picture.reformat(width, height).to_ndarray(), np.uint8)
