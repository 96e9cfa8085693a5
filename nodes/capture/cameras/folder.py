"""An RGB-D folder: depth/*.png, optionally color/*.png aligned to it, and camera.json."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from calibration.camera import Intrinsics
from engines.errors import InputError
from engines.pose.frame import MAX_SIDE, MIN_SIDE, Frame
from engines.settings import describe_faults

NEEDED = "fx, fy, cx and cy in pixels, depth_scale in metres per unit, and rate in frames a second"

Form = TypeVar("Form", bound=BaseModel)


class CameraFile(BaseModel):
    """An RGB-D folder's `camera.json`."""

    model_config = ConfigDict(allow_inf_nan=False)

    fx: float = Field(ge=10)
    fy: float = Field(ge=10)
    cx: float
    cy: float
    depth_scale: float = Field(gt=0, le=0.1)
    rate: float = Field(gt=0, le=1000)

    def intrinsics(self, width: int, height: int) -> Intrinsics | None:
        """The camera for images of that size, or None if `cx` and `cy` lie outside them."""
        is_inside = 1 <= self.cx < width and 1 <= self.cy < height
        return Intrinsics(width, height, self.fx, self.fy, self.cx, self.cy) if is_inside else None


def read_folder(folder: Path, with_colour: bool = True) -> Iterator[Frame]:
    depths, colours = _images(folder / "depth"), _images(folder / "color") if with_colour else []
    if not depths:
        raise InputError(f"{folder} has no depth: an RGB-D folder holds 16-bit depth/*.png")
    if colours and len(colours) != len(depths):
        raise InputError(
            f"{folder} has {len(depths)} depth images but {len(colours)} colour images: "
            "give one of each for every frame, or no colour at all"
        )
    stated = read_camera_file(folder / "camera.json", CameraFile, NEEDED)
    height, width = _depth(depths[0]).shape
    if not (camera := stated.intrinsics(width, height)):
        raise InputError(
            f"{folder / 'camera.json'}: cx and cy lie outside the {width}×{height} images: "
            "give the intrinsics in pixels, for this size"
        )
    for index, path in enumerate(depths):
        depth = _sized(_depth(path), path, camera)
        colour = _sized(_pixels(colours[index], "RGB"), colours[index], camera) if colours else None
        yield Frame(index / stated.rate, camera, depth, stated.depth_scale, colour)


def natural(path: Path) -> list[Any]:
    """A key by which 9.png comes before 10.png."""
    parts = re.split("([0-9]+)", path.stem)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _images(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[pP][nN][gG]"), key=natural)


def read_camera_file(path: Path, form: type[Form], needed: str) -> Form:
    try:
        return form.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        cause = error.strerror
    except ValidationError as error:
        cause = "; ".join(describe_faults(error))
    except ValueError as error:
        cause = f"not JSON: {error}"
    raise InputError(f"{path}: no usable intrinsics ({cause}). It must give {needed}")


def _pixels(path: Path, mode: str | None = None) -> NDArray[Any]:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            if min(image.size) < MIN_SIDE or max(image.size) > MAX_SIDE:
                raise InputError(
                    f"{path} is {image.width}×{image.height}: resize it, since a side must have "
                    f"{MIN_SIDE} to {MAX_SIDE} pixels"
                )
            return np.array(image.convert(mode) if mode else image)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} is cut off, damaged or no PNG ({error}): copy it again"
        ) from error


def _depth(path: Path) -> NDArray[np.uint16]:
    pixels = _pixels(path)
    if pixels.ndim != 2 or pixels.itemsize == 1:
        kind = "a colour image" if pixels.ndim != 2 else "an 8-bit image"
        raise InputError(f"{path} is {kind}: save the raw depth, as 16-bit with one channel")
    return pixels.astype(np.uint16, copy=False)


def _sized(pixels: NDArray[Any], path: Path, camera: Intrinsics) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    if (width, height) != (camera.width, camera.height):
        raise InputError(
            f"{path} is {width}×{height} but the first depth image is "
            f"{camera.width}×{camera.height}: all must be one size, with colour aligned to depth"
        )
    return pixels
