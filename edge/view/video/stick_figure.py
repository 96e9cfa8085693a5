"""A picture of one person, for someone who must tell what they are doing."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, BONES, HEAD, HIPS, SHOULDERS, WRISTS
from edge.view.palette import SIDE_COLOURS

WIDTH, HEIGHT = 768, 432  # pixels: the room on the left, and the profile on the right
SCALE = HEIGHT / 2.7  # pixels a metre
FLOOR = 0.87 * HEIGHT  # the row of the floor under the person
TILT = 0.3  # radians by which the room is seen from above
GRID_HEIGHTS_M = (0.5, 1.0, 1.5, 2.0)

PAPER, GRID, INK = "#fafafa", "#d4d4d4", "#262626"
JOINT_COLOURS = [SIDE_COLOURS.get(name.partition("_")[0], INK) for name in STANDARD]  # and bones'
RADII_M, JOINT_RADIUS_M = {HEAD: 0.09, **dict.fromkeys(WRISTS, 0.04)}, 0.015
TRUNK_M, ANKLE_HEIGHT_M, HIP_HEIGHT_M = 0.5, 0.08, 0.9
FONT = ImageFont.load_default(18)

Points = NDArray[np.floating]


class StickFigure:
    """Draws one person. Their whole `track`, (frames, STANDARD, 3), sets the floor and view."""

    def __init__(self, name: str | None, track: Points) -> None:
        feet = np.fmin(*track[:, ANKLES, 2].T) - ANKLE_HEIGHT_M
        guessed = np.median(_hips(track)[:, 2]) - HIP_HEIGHT_M
        self._floor = np.nanmedian(feet) if np.isfinite(feet).any() else guessed
        self._room = _view_matrix(np.median(_leftwards(track), axis=0), turn=0.6, tilt=TILT)

        self._backdrop = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        pen = ImageDraw.Draw(self._backdrop)
        pen.text((8, 6), "" if name is None else f"person {name}", INK, FONT)
        for (side, colour), column in zip(SIDE_COLOURS.items(), (8, 48), strict=True):
            pen.text((column, 28), side, colour, FONT)
        for height in (0, *GRID_HEIGHTS_M):
            row = FLOOR - SCALE * height
            pen.line((0.55 * WIDTH, row, WIDTH - 8, row), GRID)
            pen.text((WIDTH - 8, row - 2), f"{height:g} m", "#909090", FONT, "rd")

    def draw(self, xyz: Points) -> Image.Image:
        picture = self._backdrop.copy()
        pen = ImageDraw.Draw(picture)
        under = np.array([*_hips(xyz)[:2], self._floor])

        # The floor's lines stay where they are in the room, so that walking shows.
        lines = (np.floor(2 * under[:2]) + np.arange(-1, 3)[:, None]) / 2 - under[:2]
        for x, y in lines:
            for ends in ([[x, -0.9, 0], [x, 0.9, 0]], [[-0.9, y, 0], [0.9, y, 0]]):
                pen.line(_pixels(np.array(ends) @ self._room, WIDTH / 4).ravel().tolist(), GRID)

        _draw_body(pen, (xyz - under) @ self._room, WIDTH / 4)
        _draw_body(pen, (xyz - under) @ _view_matrix(_leftwards(xyz), np.pi / 2, 0), 0.72 * WIDTH)
        return picture


def _hips(xyz: Points) -> Points:
    """Between the hips, or under the shoulders of someone behind a bench."""
    hips, shoulders = (xyz[..., pair, :].mean(axis=-2) for pair in (HIPS, SHOULDERS))
    return np.where(np.isfinite(hips), hips, shoulders - [0, 0, TRUNK_M])


def _leftwards(xyz: Points) -> Points:
    left, right = zip(HIPS, SHOULDERS, strict=True)
    return np.nansum(xyz[..., left, :2] - xyz[..., right, :2], axis=-2)


def _view_matrix(left: Points, turn: float, tilt: float) -> Points:
    """The rotation to (right, up, near) for a viewer `turn` radians round from the front."""
    angle = np.arctan2(left[1], left[0]) - turn
    right, up = np.array([np.cos(angle), np.sin(angle), 0]), np.array([0, 0, 1])
    near = np.cross(right, up)
    cos, sin = np.cos(tilt), np.sin(tilt)
    return np.stack([right, cos * up - sin * near, cos * near + sin * up], axis=1)


def _pixels(seen: Points, column: float) -> Points:
    return np.clip([column, FLOOR] + SCALE * seen[:, :2] * [1, -1], -4 * WIDTH, 4 * WIDTH)


def _draw_body(pen: ImageDraw.ImageDraw, seen: Points, column: float) -> None:
    pixels = _pixels(seen, column)
    bones = [bone for bone in BONES if np.isfinite(seen[list(bone)]).all()]
    for start, end in sorted(bones, key=lambda bone: seen[bone[1], 2]):  # the farthest first
        pen.line([*pixels[start], *pixels[end]], JOINT_COLOURS[end], 5)
        pen.circle(tuple(pixels[end]), SCALE * RADII_M.get(end, JOINT_RADIUS_M), JOINT_COLOURS[end])
