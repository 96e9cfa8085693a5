"""A table with a row for each joint in each frame, as scripts around MediaPipe often write it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_JOINTS, UNTRACKED
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.export import NO_FRAMES, Export, Frames
from nodes.files.joints.joint_columns import CONFIDENCE, SHORT_CONFIDENCE
from nodes.files.layouts import names_in_order, usual_layout
from nodes.files.tables.clock import FRAME, PER_SECOND, SECONDS, RowClock
from nodes.files.tables.table import ACTION, CHUNK, PERSON, Table

MAX_ROWS = 30_000_000  # its rows may be in any order, so it is read whole: 8 hours of 33 at 30 Hz
_KINDS = (
    "keypoint",
    "joint",
    "landmark",
    "bodypart",
    "part",
    "point",
    "marker",
    "node",
    "kp",
    "lm",
)
# The column that says which joint a row is of. A name is better than a number.
JOINT = (
    *(kind + "name" for kind in _KINDS),
    *_KINDS,
    "name",
    *(kind + ending for kind in (*_KINDS, "") for ending in ("id", "index", "idx", "number")),
)
HEADER = re.compile(rb"(?i)\b(%b)[^\r\n]*\bx\W+y\b" % "|".join(_KINDS).encode())


def is_header(keys: list[str]) -> bool:
    has_time = any(key in (*SECONDS, *PER_SECOND, *FRAME) for key in keys)
    return has_time and {"x", "y"} <= set(keys) and any(key in JOINT for key in keys)


def export(table: Table, hints: Hints) -> Export:
    axes = [column for axis in "xyz" if (column := table.column(axis)) is not None]
    score = table.column(*CONFIDENCE, *SHORT_CONFIDENCE)
    columns = axes if score is None else [*axes, score]
    t, values, (joints, people, actions) = _read(table, hints, columns)
    names, joint = _joint_names(table, hints, joints, has_z=len(axes) == 3)

    # A joint that comes again in one frame, and has no person, is another detection's.
    order = np.lexsort((joint, people.codes, t))
    repeat = np.empty(len(t), np.int64)
    repeat[order] = _place_among_equals(t[order], people.codes[order], joint[order])
    order = np.lexsort((repeat, people.codes, t))
    firsts = np.flatnonzero(_place_among_equals(t[order], people.codes[order], repeat[order]) == 0)
    edges = np.append(firsts, len(t))

    def frames() -> Iterator[Frames]:
        for start in range(0, len(firsts), CHUNK):
            own = edges[start : start + CHUNK + 1]
            rows, heads = order[own[0] : own[-1]], order[own[:-1]]
            points = np.full((len(heads), len(names), values.shape[1]), np.nan)
            points[np.arange(len(heads)).repeat(np.diff(own)), joint[rows]] = values[rows]
            yield Frames(
                t[heads],
                points[..., : len(axes)],
                people.texts(heads),
                None if actions.column is None else actions.texts(heads),
                None if score is None else points[..., -1],
            )

    return Export(names, frames, None, table.line, is_2d=len(axes) == 2, may_be_2d=True)


class _TextColumn:
    """A column of few different texts, kept as a number for each row."""

    def __init__(self, column: int | None) -> None:
        self.column, self.known = column, dict[str, int]()
        self._parts: list[NDArray[np.int32]] = []
        self.codes = np.zeros(0, np.int32)

    def add(self, cells: Sequence[str]) -> None:
        known = self.known
        self._parts.append(np.array([known.setdefault(c, len(known)) for c in cells], np.int32))

    def finish(self) -> None:
        self.codes, self._parts = np.concatenate(self._parts), []

    def texts(self, rows: NDArray[np.intp]) -> list[str]:
        texts = list(self.known)
        return [texts[code] for code in self.codes[rows]]


def _read(
    table: Table, hints: Hints, columns: Sequence[int]
) -> tuple[NDArray[np.float64], NDArray[np.float32], list[_TextColumn]]:
    """Each row's time, its values in `columns`, and its joint, person and action."""
    texts = [_TextColumn(table.column(*names)) for names in (JOINT, PERSON, ACTION)]
    has_times = table.column(*SECONDS, *PER_SECOND) is not None
    clock = RowClock(table, None if has_times else hints.rate)
    times, values, count = [], [], 0
    for rows in table.chunks():
        if (count := count + len(rows)) > MAX_ROWS:
            raise InputError(f"{table.path}: over {MAX_ROWS:,} rows; give each joint its columns")
        times.append(clock.seconds(rows))
        values.append(rows.points(columns, len(columns))[:, 0].astype(np.float32))
        for text in texts:
            text.add([UNTRACKED] * len(rows) if text.column is None else rows.people(text.column))
    if not times:
        raise InputError(f"{table.path}: {NO_FRAMES}")
    for text in texts:
        text.finish()
    t = np.concatenate(times)
    if has_times and hints.rate:
        t = np.unique(t, return_inverse=True)[1] / hints.rate
    return t, np.concatenate(values), texts


def _joint_names(
    table: Table, hints: Hints, joints: _TextColumn, *, has_z: bool
) -> tuple[Sequence[str], NDArray[np.int32]]:
    """The joints' names, and each row's place among them."""
    names, place = list(joints.known), f"{table.path}:{table.line}"
    if len(names) > MAX_JOINTS:
        raise InputError(f"{place}: {len(names)} joints; the limit is {MAX_JOINTS}")
    if not all(re.fullmatch("[0-9]{1,3}", name) for name in names):
        return names, joints.codes
    numbers = np.array(names, np.int32)
    numbers -= numbers.min() == 1 and numbers.max() == len(numbers)  # counted from 1
    count = int(numbers.max()) + 1
    usual = usual_layout(count, has_z=has_z)
    return names_in_order(count, hints.chosen_layout(), place, usual), numbers[joints.codes]


def _place_among_equals(*keys: NDArray[np.generic]) -> NDArray[np.int64]:
    """For sorted rows, how many of those before each have the same keys."""
    rows = np.arange(len(keys[0]))
    is_first = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
    return rows - np.maximum.accumulate(np.where(is_first, rows, 0))
