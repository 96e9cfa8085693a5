"""A colour camera's mounting and lens, from points that were measured on the floor."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from calibration.camera import USUAL_FOV, Intrinsics, Mounting
from calibration.fitting.floor_points import NoFit, fit_points
from engines.disk.atomic import replacing
from engines.errors import InputError
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.camera_calibration import as_stored

log = logging.getLogger(__name__)

MAX_COORDINATE = 10_000  # pixels or metres
MAX_HEIGHT_ERROR = 0.05  # the height's standard error, as a share of it
GRID_REACH_M = 12  # of the drawn floor, in each direction
RULER_SPACING_PX = 100  # between the lines from which points are read off


class Points(NamedTuple):
    """Places on the floor."""

    pixels: NDArray[np.float64]  # (n, 2) column and row in the full-size picture
    metres: NDArray[np.float64]  # (n, 2) along any two directions at a right angle


def read(flags: Sequence[str]) -> Points:
    """Parses the values of `--point`."""
    values = np.empty((len(flags), 2, 2))
    for row, flag in zip(values, flags, strict=True):
        try:
            (column, line), (x, y) = (map(float, half.split(",")) for half in flag.split("="))
            row[:] = (column, line), (x, y)
        except ValueError:
            row[:] = np.nan
        if not (abs(row) < MAX_COORDINATE).all():
            raise InputError(f"--point {flag}: give COLUMN,ROW=X,Y, such as 412,630=0,1.5")
    return Points(values[:, 0], values[:, 1])


def calibrate(
    source: VideoSource,
    picture: Path,
    measured: Mounting | None,
    points: Points,
    height: float | None,
    fov: float | None,
) -> Mounting:
    """Fits the mounting to the points, unless it is `measured`, and draws it in `picture`.

    With neither, it draws a ruler from which to read the points, and raises InputError.
    """
    image = Image.fromarray(source.still())
    width, rows = image.size
    camera = Intrinsics(width, rows, 1, 1, (width - 1) / 2, (rows - 1) / 2).with_fov(USUAL_FOV)
    if not measured and not len(points.pixels):
        _save(_with_ruler(image), picture)
        raise InputError(
            f"a video shows no distances. Choose four or more spots on the floor in {picture}, "
            "measure where they are in metres, and give each as --point COLUMN,ROW=X,Y; or give "
            "--height METRES --tilt DEGREES"
        )
    mounting = measured or _fit(camera, points, height, fov)
    camera = camera.with_fov(mounting.fov or USUAL_FOV)
    _save(_with_floor(image, camera, mounting, points.pixels), picture)
    log.info("in %s the green squares should lie on the floor, each a metre wide", picture)
    return mounting


def _fit(camera: Intrinsics, points: Points, height: float | None, fov: float | None) -> Mounting:
    for column, row in points.pixels:
        if not (0 <= column <= camera.width and 0 <= row <= camera.height):
            raise InputError(
                f"--point {column:g},{row:g} is outside the picture of {camera.width} by "
                f"{camera.height}: give the column first, counted from the top left"
            )
    try:
        fit = fit_points(camera, *points, height, fov)
    except NoFit as error:
        raise InputError(
            f"--point: {error}. Each is a pixel on the floor, and its place in metres"
        ) from error
    as_stored(fit.mounting)  # refuses what no camera can be, such as points in centimetres
    seen = fit.mounting.to_floor(camera.with_fov(fit.mounting.fov), points.pixels)
    misses = np.linalg.norm(seen - fit.places, axis=1)
    for own, place, miss in zip(points.metres, fit.places, misses, strict=True):
        log.info(
            "the point %g,%g has the position %.2f, %.2f; it fits to %.2f m", *own, *place, miss
        )
    if fit.height_error > MAX_HEIGHT_ERROR * fit.mounting.height:
        log.warning(
            "these points leave the height open by %.1f m: spread them wider, or add --height",
            fit.height_error,
        )
    return fit.mounting


def _with_ruler(image: Image.Image) -> Image.Image:
    pen, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(16)
    for at in range(RULER_SPACING_PX, max(image.size), RULER_SPACING_PX):
        for start, end in (((at, 0), (at, image.height)), ((0, at), (image.width, at))):
            pen.line([start, end], (255, 255, 0, 140))
            pen.text(start, str(at), "yellow", font, stroke_width=2, stroke_fill="black")
    return image


def _with_floor(
    image: Image.Image, camera: Intrinsics, mounting: Mounting, given: NDArray[np.float64]
) -> Image.Image:
    """Draws a grid of metres with the `position` of its crossings, and the given points in red."""
    unit = max(max(image.size) // 640, 1)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(8 + 4 * unit)
    along = np.arange(-GRID_REACH_M, GRID_REACH_M + 0.1, 0.25)
    points = mounting.to_camera(
        np.stack([*np.meshgrid(along, along), np.zeros(2 * [len(along)])], -1)
    )
    points[points[..., 2] < 0.2] = np.nan
    pixels = camera.project(points)
    for line in (*pixels[::4], *pixels.swapaxes(0, 1)[::4]):
        if in_front := line[np.isfinite(line[:, 0])].ravel().tolist():
            pen.line(in_front, (25, 220, 65), unit)
    for row, column in np.argwhere(points[::4, ::4, 2] < 3 * mounting.height) * 4:
        pen.text(tuple(pixels[row, column]), f" {along[column]:g}, {along[row]:g}", "white", font)
    for pixel in given:
        pen.circle(tuple(pixel), 3 * unit, "red")
    return image


def _save(image: Image.Image, path: Path) -> None:
    with replacing(path) as draft:
        image.save(draft)
