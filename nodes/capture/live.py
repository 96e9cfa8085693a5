"""Converts a live tracker's joints, in its own names and axes, into standard Poses."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.axes import Axes, Survey, Units
from calibration.kinematics import Array
from calibration.poses import CONTROL, MAX_NAME, STANDARD, Poses
from calibration.stream_retargeter import StreamRetargeter
from nodes.files.hints import UNCLEAR_UP, BodyHints, to_room
from nodes.source import Malformed, Quiet, Reading

log = logging.getLogger(__name__)

MAX_BATCH = 512  # messages that a source takes from its socket before it passes them on
MAX_PENDING_ROWS = 20_000  # rows kept while the body does not show which way is up
MIN_HANDEDNESS_ROWS = 30  # kept, while more keep coming, to see whether space is mirrored
MAX_HANDEDNESS_ROWS = 2_000  # after which the choice of handedness is final
MIN_UP_POSES, MAX_UP_POSES = 25, 500  # different poses between which the up axis may be corrected
RECHECK_EVERY_ROWS = 20  # since a check costs more than all else that a frame does here


class Observation(NamedTuple):
    """One person in one frame. With no names, it says only that time has passed."""

    t: float
    person: str
    names: tuple[str, ...] = ()
    xyz: NDArray[np.floating] = np.empty((0, 3))  # (names, 3) in the tracker's axes and units
    is_2d: bool = False  # whether each point is known to be x, y and a confidence instead


Received = Observation | Malformed


def as_person(name: str, number: int) -> str:
    """Return a skeleton's name as a valid person's name, or its number if it has none."""
    return CONTROL.sub("", name)[:MAX_NAME] or str(number)


class _PendingRows(NamedTuple):
    t: Sequence[float]
    people: Sequence[str]
    joints: Array  # (rows, joints, 3), retargeted but in the tracker's axes and units


class LiveJoints:
    """Finds a tracker's axes and converts its joints. `stated` is its protocol's unit."""

    def __init__(self, hints: BodyHints, place: str, stated: Units | None = None) -> None:
        self._hints, self._place, self._stated = hints, place, stated
        self._vocabulary = StreamRetargeter(hints.chosen_layout(), place)
        self._mounting = mounting = hints.chosen_mounting()
        self._survey: Survey | None = Survey(mounting.tilt if mounting else 0)  # until it is final
        self._axes: Axes | None = None
        self._to_room = to_room(Axes(metres=np.nan), None)  # until somebody is seen, nothing is
        self._pending: deque[_PendingRows] = deque()
        self._pending_rows = 0
        self._unsurveyed: list[Array] = []

    def convert(self, received: Sequence[Received], why: str = "") -> Iterator[Reading]:
        """Yield the rows that are ready and the faults, or else Quiet with the reason `why`."""
        yield from self._queue(received)
        if self._survey and not self._axes and self._update_survey(self._survey):
            if self._can_choose(self._survey, more_is_coming=bool(received)):
                self._set_axes(self._hints.choose_axes(self._survey, self._place, self._stated))
            else:
                while self._pending_rows > MAX_PENDING_ROWS:
                    yield from [Malformed(UNCLEAR_UP)] * len(self._dequeue().t)
                yield Quiet("" if self._hints.up or self._survey.up else UNCLEAR_UP)
                return
        if not self._pending:
            yield Quiet(why)
        while self._pending:
            yield self._poses()
        if self._survey and self._axes and sum(map(len, self._unsurveyed)) >= RECHECK_EVERY_ROWS:
            self._recheck_axes(self._survey, self._axes)

    def _queue(self, received: Sequence[Received]) -> list[Malformed]:
        faults, runs = list[Malformed](), list[list[Observation]]()
        for each in received:
            if isinstance(each, Malformed):
                faults.append(each)
            elif runs and runs[-1][0].names == each.names:
                runs[-1].append(each)
            else:
                runs.append([each])
        for run in runs:
            t, people, names, xyz, _ = zip(*run, strict=True)
            try:
                joints = self._vocabulary.retarget(names[0], np.array(xyz, float))
            except ValueError as error:
                faults += [Malformed(str(error))] * len(t)
                continue
            self._pending.append(_PendingRows(t, people, joints))
            self._pending_rows += len(t)
            if self._survey:
                self._unsurveyed.append(joints[:, : len(STANDARD)])
        return faults

    def _update_survey(self, survey: Survey) -> bool:
        """Add the new rows to the survey, and return whether it has seen anyone."""
        if self._unsurveyed:
            survey.add(np.concatenate(self._unsurveyed))
            self._unsurveyed.clear()
        return survey.rows > 0

    def _dequeue(self) -> _PendingRows:
        self._pending_rows -= len(self._pending[0].t)
        return self._pending.popleft()

    def _can_choose(self, survey: Survey, more_is_coming: bool) -> bool:
        hints = self._hints
        if hints.up and hints.units:
            return True
        mirror_is_known = (
            hints.handedness or survey.handedness or survey.rows >= MIN_HANDEDNESS_ROWS
        )
        return bool((hints.up or survey.up) and (mirror_is_known or not more_is_coming))

    def _recheck_axes(self, survey: Survey, axes: Axes) -> None:
        """Correct the axes, since the first frames may have shown someone lying or too straight."""
        self._update_survey(survey)
        hints, early = self._hints, survey.rows <= MAX_HANDEDNESS_ROWS
        up = hints.up or (survey.up if survey.poses >= MIN_UP_POSES else None)
        handedness = hints.handedness or (survey.handedness if early else axes.handedness)
        better = replace(axes, up=up or axes.up, handedness=handedness or axes.handedness)
        if better != axes:
            log.warning(
                "%s: the body now shows %s up, %s-handed; `up` and `handedness` settle it at once",
                *(self._place, better.up.upper(), better.handedness),
            )
            self._set_axes(better)
        if handedness and (hints.up or (not early and survey.poses >= MAX_UP_POSES)):
            self._survey = None

    def _set_axes(self, axes: Axes) -> None:
        self._axes, self._to_room = axes, to_room(axes, self._mounting)

    def _poses(self) -> Poses:
        parts, rows, extra = [], 0, self._vocabulary.extra
        levelled = bool(self._mounting and self._mounting.knows_tilt)
        offset = self._vocabulary.neck_offset
        while self._pending and rows < MAX_BATCH:
            t, people, joints = self._dequeue()
            xyz = self._to_room(self._vocabulary.widen(joints))
            times = np.array(t, float)
            parts.append(Poses(times, people, xyz, extra, levelled=levelled, neck_offset=offset))
            rows += len(t)
        return parts[0] if len(parts) == 1 else Poses.join(parts)
