"""People's joints and hands in the standard form that every source gives."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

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

HAND_POINTS = 21  # the wrist, then four from base to tip for each finger, the thumb first
FINGERS = {
    "thumb": ("cmc", "mcp", "ip", "tip"),
    **dict.fromkeys(("index", "middle", "ring", "little"), ("mcp", "pip", "dip", "tip")),
}
# The names by which a model can use a hand's points as joints, each with its side and its point.
HAND_JOINTS = {
    f"{side}_{name}": (side, point)
    for side in ("left", "right")
    for point, name in enumerate((f"{f}_{part}" for f in FINGERS for part in FINGERS[f]), start=1)
}
MEASURED_CONFIDENCE = 0.5  # a hand with less is a guess, from its arm or from motion

SOLE_PERSON = "1"  # the name of the person in a source that does not name its people
UNTRACKED = ""  # the person in a detection that has no track id, until it is given one

MAX_PEOPLE = 1024  # in one source at one time
MAX_JOINTS = 1024
MAX_NAME = 128  # characters in the name of a source, person, joint or action
# What could steer a terminal or forge a line: controls, line breaks and changes of direction.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def is_name(text: object) -> bool:
    """Whether this is one short line of text. Wide spaces and joiners are part of real names."""
    return isinstance(text, str) and 0 < len(text) <= MAX_NAME and not CONTROL.search(text)


class Hand(NamedTuple):
    """One hand in one frame."""

    side: Literal["left", "right"]
    track: int  # stays the same from frame to frame while the hand is followed
    has_person: bool  # whether it is the hand of its row's person; if not, it is nobody's
    confidence: float  # from 0 to 1
    pixels: NDArray[np.float32]  # (HAND_POINTS, 2) as in Poses
    xyz: NDArray[np.float32]  # (HAND_POINTS, 3) as in Poses; NaN where the depth is unknown

    @property
    def is_measured(self) -> bool:
        """Whether its fingers were seen. A guessed hand has only a rough place and size."""
        return self.confidence >= MEASURED_CONFIDENCE


class InPicture(NamedTuple):
    """What one camera's picture shows of one row of Poses."""

    camera: str
    size: tuple[int, int]  # the picture's width and height in pixels
    wrists: NDArray[np.float32]  # (2, 2) the pixels of the body's left and right; NaN if not seen
    hands: Sequence[Hand]


@dataclass(frozen=True, slots=True)
class Poses:
    """A row for each person in each frame, in the order in which they were captured.

    A frame that shows nobody is one row of NaN, so that time still passes. Change a field with
    `dataclasses.replace`, and choose rows with a slice or `select`, so that no field is lost.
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
    pixels: NDArray[np.float32] | None = None  # (rows, joints, 2) X right, Y down; NaN if not seen
    confidence: NDArray[np.float32] | None = None  # (rows, joints) from 0 to 1; NaN if unknown
    # (rows,) the hands of each row's person. Those of nobody are with their frame's first row.
    hands: Sequence[Sequence[Hand]] | None = None
    image_size: tuple[int, int] | None = None  # the width and height in pixels, where known
    # (rows,) a station's: each camera that shows the row's person. A frame's first row has every
    # camera that has a picture then.
    cameras: Sequence[Sequence[InPicture]] | None = None
    lifted: bool = False  # whether the joints were 2D keypoints, so that depth is estimated

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice) -> Poses:
        return Poses(
            self.t[rows],
            self.person[rows],
            self.xyz[rows],
            self.extra,
            self.action and self.action[rows],
            self.levelled,
            None if self.misplaced is None else self.misplaced[rows],
            self.neck_offset,
            None if self.pixels is None else self.pixels[rows],
            None if self.confidence is None else self.confidence[rows],
            self.hands and self.hands[rows],
            self.image_size,
            self.cameras and self.cameras[rows],
            self.lifted,
        )

    def select(self, rows: NDArray[Any]) -> Poses:
        """The rows that a mask or an array of indices chooses."""
        chosen = np.arange(len(self))[rows]
        columns: dict[str, Any] = {
            name: column[chosen] if isinstance(column, np.ndarray) else [column[i] for i in chosen]
            for name in ("t", "person", "xyz", *_OPTIONAL_COLUMNS)
            if (column := getattr(self, name)) is not None
        }
        return replace(self, **columns)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all the joints, in the order of `xyz`."""
        return (*STANDARD, *self.extra)

    @property
    def places(self) -> NDArray[np.float32]:
        """`xyz` for positions, zones and bins: NaN in the rows that are `misplaced`."""
        if self.misplaced is None:
            return self.xyz
        return np.where(self.misplaced[:, None, None], np.float32(np.nan), self.xyz)

    def in_pictures(self, source: str) -> Sequence[Sequence[InPicture]]:
        """Each row in the pictures of a station's cameras, or in that of the camera `source`."""
        if self.pixels is None or self.image_size is None:
            return self.cameras or [()] * len(self)
        wrists = self.pixels[:, [JOINT["left_wrist"], JOINT["right_wrist"]]]
        rows = zip(wrists, self.hands or [()] * len(self), strict=True)
        return [(InPicture(source, self.image_size, *row),) for row in rows]

    def with_hand_joints(self, wanted: Iterable[str]) -> Poses:
        """Adds those of the `wanted` joints that are HAND_JOINTS as extra joints, for a model.

        They are seen only where a person's hand is measured. Poses with no `hands` get none.
        """
        names = [name for name in wanted if name in HAND_JOINTS and name not in self.extra]
        if not names or self.hands is None:
            return self
        sides, points = map(np.array, zip(*(HAND_JOINTS[name] for name in names), strict=True))
        added = np.full((len(self), len(names), 3), np.nan, np.float32)
        for row, hands in enumerate(self.hands):
            for hand in (hand for hand in hands if hand.has_person and hand.is_measured):
                # Hung from the body's wrist, so that a disagreement about it bends no finger.
                own, wrist = sides == hand.side, self.xyz[row, JOINT[f"{hand.side}_wrist"]]
                added[row, own] = wrist + hand.xyz[points[own]] - hand.xyz[0]
        xyz, extra = np.concatenate([self.xyz, added], axis=1), (*self.extra, *names)
        return replace(self, xyz=xyz, extra=extra, pixels=None, confidence=None)

    def can_join(self, other: Poses) -> bool:
        """Whether the two have the same joints, levelling, image and depth, as `join` requires."""
        mine, theirs = ((p.extra, p.levelled, p.image_size, p.lifted) for p in (self, other))
        return mine == theirs

    @staticmethod
    def join(parts: Sequence[Poses]) -> Poses:
        """The rows of all `parts`. A column that only some of them have is filled with blanks."""
        return Poses(
            np.concatenate([part.t for part in parts]),
            [person for part in parts for person in part.person],
            np.concatenate([part.xyz for part in parts]),
            parts[0].extra,
            levelled=parts[0].levelled,
            neck_offset=parts[-1].neck_offset,  # a live tracker's head may be seen late
            image_size=parts[0].image_size,
            lifted=parts[0].lifted,
            **_join_optional_columns(parts),
        )


# The fields of Poses that may have a value for each row, and the value in a row that has none.
_OPTIONAL_COLUMNS: dict[str, Any] = {
    "action": "",
    "misplaced": False,
    "pixels": np.nan,
    "confidence": np.nan,
    "hands": (),
    "cameras": (),
}


def _join_optional_columns(parts: Sequence[Poses]) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    given = {
        name: column
        for part in parts
        for name in _OPTIONAL_COLUMNS
        if (column := getattr(part, name)) is not None
    }
    for name, example in given.items():
        pairs, blank = [(getattr(part, name), len(part)) for part in parts], _OPTIONAL_COLUMNS[name]
        if isinstance(blank, str | tuple):
            joined[name] = [cell for column, rows in pairs for cell in column or [blank] * rows]
        else:
            shape, dtype = example.shape[1:], example.dtype
            joined[name] = np.concatenate(
                [np.full((rows, *shape), blank, dtype) if c is None else c for c, rows in pairs]
            )
    return joined
