"""Checks the joints that a program pushes, and converts them as a source would."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.poses import MAX_NAME, SOLE_PERSON, Poses, is_name
from edge.api.arguments import as_frame_time
from edge.api.memory import as_array
from engines.errors import InputError
from nodes.capture.live import LiveJoints, Observation
from nodes.files.hints import Hints
from nodes.source import Malformed, Quiet

JointsArg = Mapping[str, ArrayLike | None] | ArrayLike

UNSEEN = (np.nan,) * 3


class JointsInput:
    """Gives joints the standard names, axes and units, as the `zmq` source does."""

    def __init__(self, hints: Hints, place: str) -> None:
        self._live_joints, self._layout = LiveJoints(hints, place), hints.chosen_layout()

    def convert(self, t: object, joints: object, person: object) -> list[Poses]:
        """Return the rows that can go on. The first are held until the body shows its axes."""
        observation = Observation(as_frame_time(t), _as_person(person), *self._named(joints))
        readings = list(self._live_joints.convert([observation]))
        for reading in readings:
            if isinstance(reading, Malformed):
                raise InputError(f"joints: {reading.why}")
        return [reading for reading in readings if isinstance(reading, Poses)]

    def flush(self) -> list[Poses]:
        """Return the rows that are still held, or raise InputError if their axes stay unclear."""
        readings = list(self._live_joints.convert([]))
        for reading in readings:
            if isinstance(reading, Quiet) and reading.why:
                raise InputError(f"joints: {reading.why}")
        return [reading for reading in readings if isinstance(reading, Poses)]

    def _named(self, joints: object) -> tuple[tuple[str, ...], NDArray[np.float64]]:
        if isinstance(joints, Mapping):
            points = [UNSEEN if _is_unseen(point) else point for point in joints.values()]
            names, xyz = tuple(joints), as_array(points or np.empty((0, 3)), "`joints`")
        elif self._layout:
            names, xyz = self._layout.order, as_array(joints, "`joints`")
        else:
            raise InputError("`joints` is no mapping by name, so give the Processor a `layout`")
        if xyz.shape not in ((len(names), 3), (len(names), 4)):
            raise InputError(
                f"`joints` has the shape {xyz.shape}: give [x, y, z] for each of one person's "
                f"{len(names)} joints"
            )
        seen = ~(xyz[:, 3:] <= 0).any(axis=1, keepdims=True)  # a fourth value is a confidence
        return names, np.where(seen, xyz[:, :3], np.nan)


def _as_person(person: object) -> str:
    if not (person is None or isinstance(person, Integral) or is_name(person)):
        raise InputError(f"person: give a whole number, or one line of 1 to {MAX_NAME} characters")
    return SOLE_PERSON if person is None else str(person)


def _is_unseen(point: object) -> bool:
    return point is None or (isinstance(point, float) and point != point)
