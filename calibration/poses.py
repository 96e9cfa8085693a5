"""People's joints in the one form that everything after a source understands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STANDARD = (
    "pelvis", "neck", "head",
    "left_shoulder", "left_elbow", "left_wrist",
    "right_shoulder", "right_elbow", "right_wrist",
    "left_hip", "left_knee", "left_ankle",
    "right_hip", "right_knee", "right_ankle",
)  # fmt: skip
JOINT = {name: index for index, name in enumerate(STANDARD)}
MIRRORED = [  # each joint's twin on the other side
    JOINT[name.replace("left", "*").replace("right", "left").replace("*", "right")]
    for name in STANDARD
]

# These give the body its frame. Behind a bench there are only the shoulders.
TORSO = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")

SOLE_PERSON = "1"  # the name of the person in a source that does not name its people

MAX_PEOPLE = 1024  # in one source at one time
MAX_JOINTS = 1024
MAX_NAME = 128  # characters in the name of a source, person, joint or action
# What could steer a terminal or forge a line: controls, line breaks and changes of direction.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def is_name(text: object) -> bool:
    """One line of text. Wide and non-breaking spaces and joiners are part of many real names."""
    return isinstance(text, str) and 0 < len(text) <= MAX_NAME and not CONTROL.search(text)


@dataclass(frozen=True)
class Poses:
    """A row for each person in each frame, in the order in which they were captured.

    A frame that shows nobody is one row of NaN, so that time still passes.
    """

    t: NDArray[np.float64]  # (rows,) seconds on the source's timeline, finite
    person: Sequence[str]  # (rows,)
    xyz: NDArray[np.float32]  # (rows, joints, 3) metres, right-handed, Z up; NaN if not seen
    extra: Sequence[str] = ()  # the names of the joints that follow the STANDARD ones
    action: Sequence[str] | None = None  # (rows,) where the source is labelled; "" if a row is not
    levelled: bool = False  # whether the sensor's tilt is known, and has been taken out
    # (rows,) where the body's shape is right but its place in the room is not, as after a camera
    # was bumped. None if there is no such row.
    misplaced: NDArray[np.bool_] | None = None
    neck_offset: float = 0.0  # the degrees of neck flexion that this source gives someone upright

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice) -> Poses:
        action = None if self.action is None else self.action[rows]
        misplaced = None if self.misplaced is None else self.misplaced[rows]
        t, person, xyz = self.t[rows], self.person[rows], self.xyz[rows]
        return Poses(t, person, xyz, self.extra, action, self.levelled, misplaced, self.neck_offset)

    @property
    def names(self) -> tuple[str, ...]:
        return (*STANDARD, *self.extra)

    @property
    def places(self) -> NDArray[np.float32]:
        """`xyz` for positions, zones and bins: NaN in the rows that are `misplaced`."""
        if self.misplaced is None:
            return self.xyz
        return np.where(self.misplaced[:, None, None], np.float32(np.nan), self.xyz)

    @staticmethod
    def join(parts: Sequence[Poses]) -> Poses:
        """The rows of all `parts`, which must have the same joints."""
        labelled = any(part.action is not None for part in parts)
        misplaced = None
        if any(part.misplaced is not None for part in parts):
            misplaced = np.concatenate(
                [np.zeros(len(p), bool) if p.misplaced is None else p.misplaced for p in parts]
            )
        return Poses(
            np.concatenate([part.t for part in parts]),
            [person for part in parts for person in part.person],
            np.concatenate([part.xyz for part in parts]),
            parts[0].extra,
            [a for part in parts for a in part.action or [""] * len(part)] if labelled else None,
            parts[0].levelled,
            misplaced,
            parts[-1].neck_offset,  # a live tracker's head may be seen late
        )
