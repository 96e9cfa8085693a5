"""Decides what to blur in a picture, from the heads in it and in the pictures around it.

A head that is missing from a picture, but is in one shortly before or after, is either at the same
place or somewhere that the two pictures differ. So both are blurred, as far as it could have gone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from calibration.skeleton import HEAD, SIDE_SEGMENTS
from engines.pose.frame import Heads, Picture
from engines.privacy.blur import Cells, shrunk
from engines.privacy.faces import HEAD_MARGIN, Head

THUMBNAIL_SIDE = 80  # cells along a picture's longer side
MIN_CHANGE = 16  # of 255, by which a cell must differ
CHANGE_MARGIN = 2  # cells, since the middle of a plain thing that has moved can look unchanged
FACE_RADII, MIN_MOVING = 0.5, 0.2  # a head has moved if this share of its middle has changed
MAX_SPEED = 10.0  # head radii a second, which is a brisk walk
UNSURE_HOLD_S = 1.0  # for which something counts that may be no head
MAX_DETECTION_DELAY_S = 1.0  # that it takes to find someone who comes into view
LIMB_RADIUS = 0.3  # of a person's longest bone
BONES = np.reshape(SIDE_SEGMENTS, (-1, 2))


@dataclass
class Evidence:
    """What one picture shows of where heads are."""

    t: float
    thumbnail: NDArray[np.int16]  # (rows, columns, 3): each cell's mean colour
    scale: NDArray[np.float64]  # (2,) cells for each pixel, across and down
    bodies: Cells  # the trunks and limbs of the people whose joints were found
    seen: list[Head]  # those people's heads, and any faces
    guessed: list[Head]  # the tracker's other heads: out of sight, or not yet confirmed
    searched: bool = True  # False if the search for faces failed

    @staticmethod
    def of(picture: Picture, image: Image.Image, heads: Heads) -> Evidence:
        """Returns the evidence of the tracker's joints and heads, before any search for faces."""
        small = shrunk(image, THUMBNAIL_SIDE)
        scale = np.divide(small.size, image.size)
        bodies = _draw_bodies(picture.joints * scale, small.size)
        evidence = Evidence(picture.t, np.asarray(small, np.int16), scale, bodies, [], [])
        found = picture.joints[:, HEAD]
        for column, row, radius in heads[np.isfinite(heads).all(axis=1)].tolist():
            has_joints = (np.linalg.norm(found - (column, row), axis=1) < radius).any()
            (evidence.seen if has_joints else evidence.guessed).append(Head(column, row, radius))
        return evidence

    def cells_around(self, head: Head, radii: float) -> tuple[slice, slice]:
        """Returns an index for the cells within so many of the head's radii."""
        centre, reach = np.array(head[:2]) * self.scale, head.radius * radii * self.scale
        corners = np.concatenate([centre - reach, centre + reach + 1]).clip(0, THUMBNAIL_SIDE)
        left, top, right, bottom = corners.astype(int)
        return slice(top, bottom), slice(left, right)

    def is_on_body(self, head: Head) -> bool:
        return bool(self.bodies[self.cells_around(head, 0)].any())

    def differs_from(self, other: Evidence) -> Cells:
        """Returns the cells that differ. A change of exposure, which scales all, does not count."""
        own, theirs = self.thumbnail, other.thumbnail
        gain = np.median((own[::4, ::4] + 1) / (theirs[::4, ::4] + 1), axis=(0, 1))
        difference = np.minimum(abs(own - theirs), abs(own - theirs * gain))
        return np.asarray((difference > MIN_CHANGE).any(axis=2))


def what_to_blur(
    own: Evidence, before: Sequence[Evidence], after: Sequence[Evidence], *, early: bool
) -> tuple[list[Head], Cells]:
    """Returns the heads and the other cells to blur in the picture whose evidence is `own`.

    `before` and `after` are in order of time. If it is `early`, `after` has been cut short.
    """
    heads, cells = list(own.guessed), np.zeros_like(own.bodies)
    if not own.searched:
        return heads, ~cells
    motion = cells.copy()
    for other in (*before[:1], *after[-1:]):
        motion |= own.differs_from(other) & ~own.bodies

    present = [(head, own) for head in own.seen]
    for head, source in (*present, *_missing(before, own), *_missing(after[::-1], own)):
        elapsed, face = abs(own.t - source.t), own.cells_around(head, FACE_RADII)
        if head.sure:
            heads.append(head)
            if elapsed and _has_moved((changed := own.differs_from(source))[face]):
                reach = own.cells_around(head, HEAD_MARGIN + MAX_SPEED * elapsed)
                cells[reach] |= changed[reach]
        elif elapsed <= UNSURE_HOLD_S and _has_moved(motion[face]) and not own.is_on_body(head):
            heads.append(head)  # unlike a pattern on a wall, or a tracked person's hand

    if early and (after[-1].t if after else own.t) - own.t < MAX_DETECTION_DELAY_S:
        recent = [other for other in before if own.t - other.t <= MAX_DETECTION_DELAY_S]
        for other in recent[:1] or after[-1:]:  # whatever moves may be a newcomer
            cells |= own.differs_from(other)
    return heads, ndimage.maximum_filter(cells, 2 * CHANGE_MARGIN + 1) & ~own.bodies


def _has_moved(changed: Cells) -> bool:
    """Whether enough cells have changed. A head beyond the picture has none, and may have."""
    return not changed.size or bool(changed.mean() > MIN_MOVING)


def _missing(others: Sequence[Evidence], own: Evidence) -> list[tuple[Head, Evidence]]:
    """Returns the heads in `others`, which end next to `own`, that cannot be traced to it."""
    missing: list[tuple[Head, Evidence]] = []
    for earlier, later in pairwise([*others, own]):
        missing = [
            (head, source)
            for head, source in (*missing, *((head, earlier) for head in earlier.seen))
            if not any(other.matches(head) and other.sure >= head.sure for other in later.seen)
        ]
    return missing


def _draw_bodies(people: NDArray[np.floating], size: tuple[int, int]) -> Cells:
    """Returns a mask of the trunks and limbs of (people, STANDARD, 2) joints, given in cells."""
    mask = Image.new("1", size)
    draw = ImageDraw.Draw(mask)
    for joints in people:
        bones = joints[BONES]
        bones = bones[(abs(bones) < 4 * THUMBNAIL_SIDE).all(axis=(1, 2))]  # neither NaN nor wild
        radius = LIMB_RADIUS * np.linalg.norm(bones[:, 0] - bones[:, 1], axis=1).max(initial=0)
        for start, end in bones:
            draw.line([*start, *end], 1, round(2 * radius))
            draw.circle(end, radius, 1)
    return np.asarray(mask)
