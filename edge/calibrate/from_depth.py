"""A depth camera's mounting, from the floor that it measures."""

from __future__ import annotations

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from calibration.camera import Mounting
from calibration.fitting.floor import NoFloor, fit_floor, on_floor
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.extras import extra
from engines.pose.frame import Frame
from nodes.capture.cameras.source import CameraSource
from nodes.source import Quiet

if TYPE_CHECKING:
    from engines.pose.finder import Thumbnail

log = logging.getLogger(__name__)

MEDIAN_FRAMES = 15  # their median removes noise, and people who walk through
FRAME_TIMEOUT_S = 6.0
MIN_FLOOR_SHARE = 0.1  # of the image, for a good fit
THUMBNAIL_SIZE = 160, 120


def calibrate(
    camera: CameraSource, picture: Path, measured: Mounting | None, tilt: float | None
) -> Mounting:
    """Fits the floor, unless the mounting is `measured`, and draws it. `tilt` is a rough hint."""
    image = _median_depth(camera)
    try:
        mounting = measured or fit_floor(image.depth, image.camera, tilt)
    except NoFloor as error:
        raise InputError(
            f"no floor is in view: {error}. Measure the camera's place and give --height METRES "
            "--tilt DEGREES; if it looks straight down at the floor, --tilt 90 is enough"
        ) from error
    if not measured and on_floor(image.depth, image.camera, mounting).mean() < MIN_FLOOR_SHARE:
        log.warning("little floor is in view, so the fit is rough: check the height with a tape")
    with replacing(picture) as draft:
        _draw(image, mounting, draft)
    log.info("in %s the floor, and nothing else, should be green", picture)
    return mounting


def _median_depth(camera: CameraSource) -> Thumbnail:
    """The median of some frames, aligned to the colour lens only if the finder uses colour."""
    from engines.pose.finder import Thumbnail
    from engines.pose.preprocessing import Preprocessor

    preprocessor, images = Preprocessor(THUMBNAIL_SIZE, Mounting()), []
    why = "the camera sends no images with depth"
    deadline = time.monotonic() + FRAME_TIMEOUT_S
    with camera.model_copy(update={"speed": None}).opened() as readings:
        for reading in readings:
            if isinstance(reading, Frame) and reading.depth is not None:
                images.append(preprocessor.view(reading).small)
                deadline = time.monotonic() + FRAME_TIMEOUT_S
            elif isinstance(reading, Quiet) and reading.why not in ("", why):
                log.warning("%s", why := reading.why)
            if len(images) == MEDIAN_FRAMES or time.monotonic() > deadline:
                break
    if not images:
        raise InputError(why)
    depths = np.ma.masked_equal([image.depth for image in images], 0)
    return Thumbnail(images[0].camera, np.ma.median(depths, axis=0).filled(0))


def _draw(image: Thumbnail, mounting: Mounting, path: Path) -> None:
    with extra("camera"):
        from matplotlib.figure import Figure

    floor, known = on_floor(image.depth, image.camera, mounting), image.depth > 0
    grey = np.where(known, 0.85 - 0.6 * image.depth / max(image.depth.max(), 1), 1)[..., None]
    colours = np.where(floor[..., None], (0.1, 0.75, 0.25), grey)
    _, ahead, up = mounting.to_room(image.camera.cloud(image.depth)[known]).T

    figure = Figure((12, 4.8), layout="constrained")
    figure.suptitle(mounting.describe())
    front, side = figure.subplots(1, 2)
    front.imshow(colours)
    front.set(title="From the camera: the floor should be green", xticks=[], yticks=[])
    side.scatter(ahead, up, 1, colours[known])
    side.plot(0, mounting.height, "rs")
    side.axhline(0, color="black", linewidth=0.5)
    side.set(title="From the side: walls should be upright", aspect="equal")
    side.set(xlabel="metres ahead of the camera", ylabel="metres above the floor")
    figure.savefig(path)
