"""A picture of one person, for someone who must tell what they are doing."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from calibration.poses import JOINT

WIDTH, HEIGHT = 768, 432  # pixels: the room on the left, and the profile on the right
SCALE = HEIGHT / 2.7  # pixels a metre
FLOOR = 0.87 * HEIGHT  # the row of the floor under the person
TILT = 0.3  # radians by which the room is seen from above
SHELVES = (0.5, 1.0, 1.5, 2.0)  # metres

PAPER, GRID, INK = "#fafafa", "#d4d4d4", "#262626"
COLOURS = {"left": "#0072b2", "right": "#d55e00"}  # told apart by the colour-blind too
BONES = [
    ("pelvis", "neck", INK),
    ("neck", "head", INK),
    *(
        (start.format(side), end.format(side), colour)
        for side, colour in COLOURS.items()
        for start, end in (
            ("neck", "{}_shoulder"), ("{}_shoulder", "{}_elbow"), ("{}_elbow", "{}_wrist"),
            ("pelvis", "{}_hip"), ("{}_hip", "{}_knee"), ("{}_knee", "{}_ankle"),
        )
    ),
]  # fmt: skip
DOTS = {"head": 0.09, "left_wrist": 0.04, "right_wrist": 0.04}  # each one's radius in metres
HIPS = [JOINT["left_hip"], JOINT["right_hip"]]
SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
TRUNK = 0.5  # metres
FONT = ImageFont.load_default(18)

Points = NDArray[np.floating]


class StickFigure:
    """Follows the person whose whole `track` is (frames, STANDARD, 3), with shoulders in each."""

    def __init__(self, name: str, track: Points) -> None:
        feet = np.fmin(track[:, JOINT["left_ankle"], 2], track[:, JOINT["right_ankle"], 2]) - 0.08
        guessed = np.median(_hips(track)[:, 2]) - 0.9
        self._floor = np.nanmedian(feet) if np.isfinite(feet).any() else guessed
        self._room = _view(np.median(_leftwards(track), axis=0), turn=0.6, tilt=TILT)

        self._backdrop = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
        pen = ImageDraw.Draw(self._backdrop)
        pen.text((8, 6), f"person {name}", INK, FONT)
        for (side, colour), column in zip(COLOURS.items(), (8, 48), strict=True):
            pen.text((column, 28), side, colour, FONT)
        for height in (0, *SHELVES):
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
        _draw_body(pen, (xyz - under) @ _view(_leftwards(xyz), np.pi / 2, 0), 0.72 * WIDTH)
        return picture


def _hips(xyz: Points) -> Points:
    """Between the hips, or under the shoulders of someone behind a bench."""
    hips, shoulders = (xyz[..., pair, :].mean(axis=-2) for pair in (HIPS, SHOULDERS))
    return np.where(np.isfinite(hips), hips, shoulders - [0, 0, TRUNK])


def _leftwards(xyz: Points) -> Points:
    left, right = ([JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]] for side in COLOURS)
    return np.nansum(xyz[..., left, :2] - xyz[..., right, :2], axis=-2)


def _view(left: Points, turn: float, tilt: float) -> Points:
    """(3, 3) to rightwards, upwards and nearer, for a viewer who has `turn`ed from face to face."""
    angle = np.arctan2(left[1], left[0]) - turn
    right, up = np.array([np.cos(angle), np.sin(angle), 0]), np.array([0, 0, 1])
    near = np.cross(right, up)
    cos, sin = np.cos(tilt), np.sin(tilt)
    return np.stack([right, cos * up - sin * near, cos * near + sin * up], axis=1)


def _pixels(seen: Points, column: float) -> Points:
    return np.clip([column, FLOOR] + SCALE * seen[:, :2] * [1, -1], -4 * WIDTH, 4 * WIDTH)


def _draw_body(pen: ImageDraw.ImageDraw, seen: Points, column: float) -> None:
    pixels = _pixels(seen, column)
    there = [bone for bone in BONES if np.isfinite(seen[[JOINT[bone[0]], JOINT[bone[1]]]]).all()]
    for start, end, colour in sorted(there, key=lambda bone: seen[JOINT[bone[1]], 2]):
        pen.line([*pixels[JOINT[start]], *pixels[JOINT[end]]], colour, 5)
        pen.circle(tuple(pixels[JOINT[end]]), SCALE * DOTS.get(end, 0.015), colour)
