"""People's joints and actions, drawn over the real picture."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from calibration.skeleton import BONES
from edge.display import printable
from edge.view.palette import colours
from edge.view.video.stick_figure import INK, JOINT_COLOURS
from engines.dest.card import UNKNOWN
from engines.records import EventMessage

Joints = NDArray[np.float32]  # (STANDARD, 2) pixels; NaN if unseen

HOLD_S = 0.15  # for which joints stay in the picture when no later ones follow
MAX_GAP_S = 0.5  # between two frames of joints that are interpolated


class Overlay:
    """Collects people's joints and actions, and then draws them on the picture of any time."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._joints: list[dict[str, Joints]] = []
        self._actions: dict[str, list[tuple[float, str]]] = {}  # each person's starts

    def add_joints(self, t: float, people: Sequence[str], joints: NDArray[np.float32]) -> None:
        if not self._times or t > self._times[-1]:
            self._times.append(t)
            self._joints.append(dict(zip(people, joints, strict=True)))

    def add_event(self, event: EventMessage) -> None:
        starts = self._actions.setdefault(event["person"], [])
        if event["kind"] == "start":
            starts.append((event["t"], event["action"]))

    def draw(self, t: float, colour: NDArray[np.uint8], actions: Iterable[str]) -> Image.Image:
        """`actions` are all that the model has, so that each gets its usual colour."""
        picture, tints = Image.fromarray(colour), colours([*actions, UNKNOWN])
        for person, joints in self._joints_at(t).items():
            starts = self._actions.get(person, [])
            begun = bisect_right(starts, t, key=lambda start: start[0])
            action = starts[begun - 1][1] if begun else ""
            caption = f"{person}: {action}" if action else person
            _draw_person(picture, joints, printable(caption), tints.get(action, tints[UNKNOWN]))
        return picture

    def _joints_at(self, t: float) -> dict[str, Joints]:
        later = bisect_right(self._times, t)
        if not later:
            return {}
        since, before = t - self._times[later - 1], self._joints[later - 1]
        gap = self._times[later] - self._times[later - 1] if later < len(self._times) else np.inf
        after = self._joints[later] if gap <= MAX_GAP_S else {}
        return {
            person: joints + np.nan_to_num(after.get(person, joints) - joints) * (since / gap)
            for person, joints in before.items()
            if person in after or since <= HOLD_S
        }


def _draw_person(picture: Image.Image, joints: Joints, caption: str, tint: str) -> None:
    seen = np.isfinite(joints.sum(axis=1))
    if not seen.any():
        return
    pen, unit = ImageDraw.Draw(picture), max(round(max(picture.size) / 320), 2)
    points = joints.clip(-max(picture.size), 2 * max(picture.size)).tolist()
    for start, end in BONES:
        if seen[start] and seen[end]:
            colour = JOINT_COLOURS[end]
            pen.line([*points[start], *points[end]], "white" if colour == INK else colour, unit)
    for point, shown in zip(points, seen, strict=True):
        if shown:
            pen.circle(point, unit, "white", INK)

    font = ImageFont.load_default(7 * unit)
    width, height = pen.textlength(caption, font) + 4 * unit, 10 * unit
    corner = np.median(joints[seen, 0]) - width / 2, joints[seen, 1].min() - 2.5 * height
    left, top = np.minimum(corner, np.subtract(picture.size, (width, height))).clip(0).tolist()
    pen.rounded_rectangle((left, top, left + width, top + height), unit, tint)
    ink = INK if sum(ImageColor.getrgb(tint)) > 450 else "white"
    pen.text((left + width / 2, top + height / 2), caption, ink, font, "mm")
