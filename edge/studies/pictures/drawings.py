"""Draws a worker where there is no footage of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from calibration.poses import STANDARD
from calibration.skeleton import PELVIS, SHOULDERS
from edge.view.palette import SIDE_COLOURS
from edge.view.video.stick_figure import HEIGHT, PAPER, WIDTH, StickFigure
from engines.work.templates.points import Points

HAND_RADIUS, MARGIN, KEY_HEIGHT = 14, 24, 52  # pixels; the last is of a StickFigure's own text
MAX_INK_GREY = 128  # the floor and the scale are lighter than the body


def draw_bodies(bodies: NDArray[np.float32]) -> list[Image.Image]:
    """A picture of each of (rows, joints, 3) in which the shoulders are seen."""
    bodies = bodies[np.isfinite(bodies[:, SHOULDERS]).all(axis=(1, 2))]
    if not len(bodies):
        return []
    bodies, spine = np.split(bodies, [len(STANDARD)], axis=1)
    if spine.size:  # a track's one extra joint, from which the trunk rises behind a bench
        bodies[:, PELVIS] = np.where(np.isnan(bodies[:, PELVIS]), spine[:, 0], bodies[:, PELVIS])
    figure = StickFigure(None, bodies)
    return _cropped([figure.draw(body) for body in bodies])


def draw_hands(points: Points, rows: Sequence[int]) -> list[Image.Image]:
    """For arms alone: the hands' paths through `points`, and their places at each of `rows`."""
    places = points[:, :2, :2]
    if not np.isfinite(places).any():
        return []
    low, high = np.nanmin(places, axis=(0, 1)), np.nanmax(places, axis=(0, 1))
    scale = min(WIDTH, 0.8 * HEIGHT / max(high[1] - low[1], 1e-3))
    pixels = (places - (low + high) / 2) * scale + (WIDTH / 2, HEIGHT / 2)
    pictures = []
    for row in rows:
        pictures.append(picture := Image.new("RGB", (WIDTH, HEIGHT), PAPER))
        pen = ImageDraw.Draw(picture)
        for path, colour in zip(pixels.swapaxes(0, 1), SIDE_COLOURS.values(), strict=True):
            pen.line(path[np.isfinite(path).all(axis=1)].ravel().tolist(), colour, 2)
            if np.isfinite(path[row]).all():
                pen.circle(path[row].tolist(), HAND_RADIUS, colour)
    return pictures


def _cropped(pictures: Sequence[Image.Image]) -> list[Image.Image]:
    """Cuts all to one box that holds the body in each, and keeps their shape."""
    darkest = np.min([np.asarray(picture.convert("L")) for picture in pictures], axis=0)
    ink = np.argwhere(darkest[KEY_HEIGHT:] < MAX_INK_GREY)[:, ::-1] + (0, KEY_HEIGHT)
    if not len(ink):
        return list(pictures)
    whole = np.array([WIDTH, HEIGHT])
    size = whole * min(((np.ptp(ink, axis=0) + 2 * MARGIN) / whole).max(), 1)
    corner = np.clip((ink.min(axis=0) + ink.max(axis=0) - size) / 2, 0, whole - size)
    return [picture.crop((*corner, *(corner + size))) for picture in pictures]
