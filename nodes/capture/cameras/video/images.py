"""A folder of colour images, in natural name order, with their rate in camera.json."""

import re
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field

from calibration.camera import Intrinsics
from engines.dest.features.presence import TOLERANCE_S
from engines.errors import InputError
from engines.pose.frame import Frame
from nodes.capture.cameras.folder import natural, read_camera_file
from nodes.capture.cameras.video.pictures import (
    SCALED_SIDE_PX,
    FrameSampler,
    NextWanted,
    frame_of,
    scaled_size,
)

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".webp": "WEBP"}
NEEDED = "rate in frames a second, and may give fx, fy, cx and cy in pixels"


class ColourFile(BaseModel):
    """The `camera.json` of a folder that has no depth."""

    model_config = ConfigDict(allow_inf_nan=False)

    rate: float | None = Field(default=None, gt=0, le=1000)
    fx: float | None = Field(default=None, ge=10)
    fy: float | None = Field(default=None, ge=10)
    cx: float | None = Field(default=None, ge=1)
    cy: float | None = Field(default=None, ge=1)

    def optics(self, width: int, height: int) -> Intrinsics | None:
        if not (focal := self.fx or self.fy):
            return None
        centre = self.cx or (width - 1) / 2, self.cy or (height - 1) / 2
        if centre[0] >= width or centre[1] >= height:
            raise ValueError(f"camera.json's cx and cy lie outside its {width}×{height} pixels")
        return Intrinsics(width, height, focal, self.fy or focal, *centre)


class ImageFolder:
    """Frame `i` has t = i / rate. A given `rate` takes the place of the folder's own."""

    notes: Sequence[str] = ()

    def __init__(self, folder: Path, rate: float | None) -> None:
        self._paths = _images(folder / "color") or _images(folder)
        if not self._paths:
            raise InputError(f"{folder} holds no colour images ({', '.join(FORMATS)})")
        file = folder / "camera.json"
        self._stated = read_camera_file(file, ColourFile, NEEDED) if file.exists() else ColourFile()
        if not (rate := rate or self._stated.rate):
            raise InputError(
                f"{folder}: images do not say how fast they were taken; give the frames a second "
                'as `rate` (--rate), or in a camera.json beside them, such as {"rate": 30}'
            )
        self._rate = rate

    def times(self) -> NDArray[np.float64]:
        return np.arange(len(self._paths)) / self._rate

    key_times = times  # any image can be skipped to

    def frames(
        self, sampler: FrameSampler, longest: int = SCALED_SIDE_PX, wanted: NextWanted | None = None
    ) -> Generator[Frame, None, None]:
        for index, path in enumerate(self._paths):
            t = index / self._rate
            if sampler.picks(t) and (not wanted or wanted(t) <= t + TOLERANCE_S):
                try:
                    frame = self._read(path, t, longest)
                except (OSError, SyntaxError, Image.DecompressionBombError) as error:
                    raise InputError(f"{path} is damaged ({error}): copy it again") from error
                except ValueError as error:
                    raise InputError(f"{path}: {error}") from error
                yield frame

    def _read(self, path: Path, t: float, longest: int) -> Frame:
        with Image.open(path, formats=list(FORMATS.values())) as stored:
            scaled_size(*stored.size)
            if stored.mode.startswith(("I", "F")):
                raise ValueError("this looks like depth, which belongs in an RGB-D folder's depth/")
            image = ImageOps.exif_transpose(stored).convert("RGB")
        size, camera = scaled_size(*image.size, longest), self._stated.optics(*image.size)
        colour = np.array(image.resize(size, Image.Resampling.BILINEAR))
        return frame_of(t, colour, camera and camera.fitted(*size))


def is_sequence(folder: Path) -> bool:
    """Whether it is a video's numbered frames, and not takes with a picture or two among them."""
    if _images(folder / "color"):
        return True
    names = Counter(re.sub("[0-9]+", "0", path.name) for path in _images(folder))
    most = max(names.values(), default=0)
    return most > 1 and most > 0.75 * len(list(folder.glob("[!.]*")))


def _images(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("[!.]*") if p.suffix.lower() in FORMATS), key=natural)
