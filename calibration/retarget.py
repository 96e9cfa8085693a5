"""Recognises which system's names a list of joints has, and maps them to the standard joints."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from calibration.layouts import LANDMARKS, Blend, Layout, built_in
from calibration.markers import move_to_centres
from calibration.poses import JOINT, STANDARD, TORSO
from calibration.skeleton import HEAD, SIDES

LIMBS = STANDARD[3:]
REQUIRED = LIMBS[:6]  # the arms: a sensor at a bench sees no hips or legs

MAX_COORDINATE = 1e12  # in any unit: a larger one is a tracker's way to say "not seen"
MIN_CONFIDENCE = 0.3  # of a keypoint that was seen

_CENTRES = {"pelvis": "hip", "neck": "shoulder"}  # each lies between its pair, unless it is given


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


class Skeleton:
    """One body among a source's joint `names`: those that start with `prefix`, read by `layout`."""

    def __init__(self, names: Sequence[str], layout: Layout, prefix: str = "") -> None:
        self.names, self.layout, self.prefix = names, layout, prefix
        own = {i: name[len(prefix) :] for i, name in enumerate(names) if name.startswith(prefix)}
        columns = {fold(name): i for i, name in reversed(own.items())}
        blends = {
            point: _column_weights(point, layout, columns) for point in (*STANDARD, *LANDMARKS)
        }
        self._is_marker_set = all(blends[point] for point in LANDMARKS)

        self.used = {i for blend in blends.values() for i in blend}
        standard = {fold(name) for name in STANDARD}
        kept = [
            i for key, i in columns.items() if i not in self.used and key and key not in standard
        ]
        self.extra = tuple(own[i] for i in sorted(kept))

        for centre, pair in _CENTRES.items():
            left, right = (blends[f"{side}_{pair}"] for side in SIDES)
            if left and right and not blends[centre] and not self._is_marker_set:
                blends[centre] = {i: (left.get(i, 0) + right.get(i, 0)) / 2 for i in left | right}
        self._blends = [blends[joint] for joint in STANDARD] + [{i: 1.0} for i in sorted(kept)]
        self._blends += [blends[point] for point in LANDMARKS if self._is_marker_set]

        hips = {"left_hip", "right_hip"} if self._is_marker_set else set()
        self.found = {joint for joint in LIMBS if blends[joint]} | hips
        matching = sum(fold(name) in columns for name in layout.order)
        self.fit = (len(self.found), 2 * matching - len(layout.order or STANDARD))
        # A rig that merely shares a few names with a layout says nothing of where its head is.
        is_that_system = 2 * matching >= len(layout.order)
        self.neck_offset = _neck_offset(layout, columns) if is_that_system else 0.0  # degrees

    @property
    def missing(self) -> list[str]:
        return [joint for joint in REQUIRED if joint not in self.found]

    def retarget(self, xyz: NDArray[np.float64]) -> NDArray[np.float64]:
        """(rows, names, 3) to (rows, STANDARD + extra, 3), in the same axes and units."""
        # This is on every live frame's path, where each call into NumPy costs more than its sums.
        if np.count_nonzero(xyz) == xyz.size and np.vdot(xyz, xyz) < MAX_COORDINATE**2:
            points = self._weights @ xyz
            if not self._is_marker_set:
                return points
        else:
            squares = np.einsum("rjc,rjc->rj", xyz, xyz)
            lost = ~(
                (squares > 0) & (squares < MAX_COORDINATE**2)
            )  # trackers write zeros for those too
            points = self._weights @ np.where(lost[..., None], 0.0, xyz)
            points[lost @ np.abs(self._weights.T) > 0] = np.nan
        if self._is_marker_set:
            points, landmarks = np.split(points, [-len(LANDMARKS)], axis=1)
            move_to_centres(points, landmarks)
        for centre, pair in _CENTRES.items():
            between = (points[:, JOINT[f"left_{pair}"]] + points[:, JOINT[f"right_{pair}"]]) / 2
            np.copyto(points[:, JOINT[centre]], between, where=np.isnan(points[:, JOINT[centre]]))
        return points

    def retarget_keypoints(self, keypoints: NDArray[np.float64]) -> NDArray[np.float64]:
        """(rows, names, 3) to (rows, STANDARD + extra, 3), as x, y and a confidence.

        A keypoint with a low confidence was not seen. In profile, one ear stands for the head.
        """
        # Detectors also put what they did not find at (0, 0).
        is_seen = (keypoints[..., 2] >= MIN_CONFIDENCE) & keypoints[..., :2].any(axis=-1)
        if is_seen.all():
            return self.retarget(keypoints)
        keypoints = np.where(is_seen[..., None], keypoints, np.nan)
        points, head = self.retarget(keypoints), keypoints[:, list(self._blends[HEAD])]
        either = np.fmax.reduce(head, axis=1, initial=np.nan)
        np.copyto(points[:, HEAD], either, where=np.isnan(points[:, HEAD]))
        return points

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        """(points, names); NaN for a point that the names do not give."""
        weights = np.zeros((len(self._blends), len(self.names)))
        for row, blend in zip(weights, self._blends, strict=True):
            row[list(blend) or slice(None)] = list(blend.values()) or np.nan
        return weights


def recognise(names: Sequence[str], layout: Layout | None = None) -> list[Skeleton]:
    """The best-fitting Skeleton for each prefix among `names`, best first. It may lack joints."""
    layouts = [layout] if layout else list(built_in().values())
    readings = [
        max((Skeleton(names, each, prefix) for each in layouts), key=lambda s: s.fit)
        for prefix in _prefixes(names, layouts)
    ]
    return sorted(readings, key=lambda s: len(s.found), reverse=True)


def no_body_message(names: Sequence[str], nearest: Skeleton) -> str:
    """The message for names that make up no body."""
    shown = ", ".join(repr(name[:40]) for name in names[:60]) + (", …" if len(names) > 60 else "")
    missing = nearest.missing if len(nearest.found) > 1 else REQUIRED  # one match is chance
    return (
        f"these names make up no body: {shown or 'there are none'}. "
        f"Missing joints: {', '.join(missing)}. Export a skeleton that has them, "
        "or map your names to them in a YAML file and give it as `layout` (--layout)"
    )


def _spellings(name: str, point: str) -> list[str]:
    part, side = fold(name), point.partition("_")[0]
    if "*" not in name or side not in SIDES:
        return [part]
    return [side + part, part + side, side[0] + part, part + side[0]]


def _column_weights(point: str, layout: Layout, columns: dict[str, int]) -> dict[int, float]:
    """The weight of each column in `point`; empty if the names do not give it."""
    choices = (_blend_weights(blend, point, columns) for blend in layout.joints.get(point, ()))
    return next(filter(None, choices), {})


def _blend_weights(blend: Blend, point: str, columns: dict[str, int]) -> dict[int, float]:
    """The weight of each column in one blend; empty if any of its names is absent."""
    found = {
        next((columns[s] for s in _spellings(name, point) if s in columns), -1): weight
        for name, weight in blend.items()
    }
    return {} if -1 in found else found


def _neck_offset(layout: Layout, columns: dict[str, int]) -> float:
    """The layout's neck offset for whichever of its choices of head the names give."""
    choices = zip(layout.joints.get("head", ()), cycle(layout.neck_offset))
    return next(
        (offset for blend, offset in choices if _blend_weights(blend, "head", columns)), 0.0
    )


def _prefixes(names: Sequence[str], layouts: Iterable[Layout]) -> list[str]:
    """The empty prefix, and any that a left shoulder has, such as `Worker1:` or `mixamorig`."""
    endings = {
        spelling
        for layout in layouts
        for blend in layout.joints.get("left_shoulder", ())
        for name in blend
        for spelling in _spellings(name, "left_shoulder")
    }
    prefixes = []
    for name in names:
        if fold(name).endswith(tuple(endings)):
            starts = (i for i, letter in enumerate(name) if letter.isalnum())
            prefixes.append(next((name[:i] for i in starts if fold(name[i:]) in endings), ""))
    shared = (
        p for p in dict.fromkeys(prefixes) if sum(n.startswith(p) for n in names) >= len(TORSO)
    )
    return list(dict.fromkeys(["", *shared]))
