"""Checks the joints that a program pushes, and converts them as a source would."""

from collections.abc import Callable, Mapping
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.poses import MAX_NAME, UNTRACKED, Poses, is_name
from edge.api.arguments import as_frame_time
from edge.api.memory import as_array
from engines.errors import InputError
from nodes.capture.live import Observation
from nodes.capture.live_keypoints import LiveInput
from nodes.files.hints import Hints
from nodes.source import Degraded, Malformed, Quiet

JointsArg = Mapping[str, ArrayLike | None] | ArrayLike

UNSEEN = (np.nan,) * 3


class JointsInput:
    """Makes standard Poses of joints or keypoints, as the `zmq` source does."""

    def __init__(self, hints: Hints, place: str, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._live_joints, self._layout = LiveInput(hints, place), hints.chosen_layout()

    def convert(self, t: object, joints: object, person: object) -> list[Poses]:
        """Return the rows that can go on. The first are held until the body shows its axes."""
        observation = Observation(as_frame_time(t), _as_person(person), *self._named(joints))
        readings = list(self._live_joints.convert([observation]))
        for reading in readings:
            if isinstance(reading, Malformed):
                raise InputError(f"joints: {reading.why}")
            if isinstance(reading, Degraded):
                self._warn(reading.why)
        return [reading for reading in readings if isinstance(reading, Poses)]

    def flush(self) -> list[Poses]:
        """Return the rows that are still held, or raise InputError if their axes stay unclear."""
        readings = list(self._live_joints.convert([]))
        for reading in readings:
            if isinstance(reading, Quiet) and reading.why:
                raise InputError(f"joints: {reading.why}")
        return [reading for reading in readings if isinstance(reading, Poses)]

    def _named(self, joints: object) -> tuple[tuple[str, ...], NDArray[np.float64], bool]:
        """The last three fields of an Observation."""
        if isinstance(joints, Mapping):
            given = (point for point in joints.values() if not _is_unseen(point))
            blank = np.full(as_array(next(given, UNSEEN), "`joints`").shape, np.nan)
            points = [blank if _is_unseen(point) else point for point in joints.values()]
            names, xyz = tuple(joints), as_array(points or np.empty((0, 3)), "`joints`")
        elif self._layout:
            names, xyz = self._layout.order, as_array(joints, "`joints`")
        else:
            raise InputError("`joints` is no mapping by name, so give the Processor a `layout`")
        if xyz.shape not in [(len(names), values) for values in (2, 3, 4)]:
            raise InputError(
                f"`joints` has the shape {xyz.shape}: give [x, y, z] for each of one person's "
                f"{len(names)} joints, or [x, y] and perhaps a confidence for each keypoint"
            )
        if xyz.shape[1] == 2:
            return names, np.column_stack([xyz, np.ones(len(xyz))]), True
        seen = ~(xyz[:, 3:] <= 0).any(axis=1, keepdims=True)  # a fourth value is a confidence
        return names, np.where(seen, xyz[:, :3], np.nan), False


def _as_person(person: object) -> str:
    if not (person is None or isinstance(person, Integral) or is_name(person)):
        raise InputError(f"person: give a whole number, or one line of 1 to {MAX_NAME} characters")
    return UNTRACKED if person is None else str(person)


def _is_unseen(point: object) -> bool:
    return point is None or (isinstance(point, float) and point != point)
