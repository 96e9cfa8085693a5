"""Turns what a live tracker says, in its own names and axes, into standard Poses."""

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
from calibration.vocabulary import Vocabulary
from nodes.files.hints import UNCLEAR_UP, BodyHints, to_room
from nodes.source import Malformed, Quiet, Reading

log = logging.getLogger(__name__)

BATCH = 512  # messages that a source takes from its socket before it passes them on
MAX_HELD = 20_000  # rows kept while the body does not show which way is up
MIRROR_ROWS = 30  # rows kept, while more keep coming, to see whether space is mirrored
WATCH_ROWS = 2_000  # rows over which the first choice of handedness may still be corrected
WATCH_POSES = (25, 500)  # different poses between which that of the up axis may
WATCH_EVERY = 20  # rows: a look at them costs more than all else that a frame does here


class Observation(NamedTuple):
    """One person in one frame. With no names, it says only that time has passed."""

    t: float
    person: str
    names: tuple[str, ...] = ()
    xyz: NDArray[np.floating] = np.empty((0, 3))  # (names, 3) in the tracker's axes and units


Heard = Observation | Malformed


def as_person(name: str, number: int) -> str:
    """A skeleton's name made fit to be a person's, or its number if it has none."""
    return CONTROL.sub("", name)[:MAX_NAME] or str(number)


class _PendingRows(NamedTuple):
    t: Sequence[float]
    people: Sequence[str]
    joints: Array  # (rows, joints, 3), retargeted but in the tracker's axes and units


class LiveJoints:
    """`stated` is the unit that the tracker's protocol names."""

    def __init__(self, hints: BodyHints, place: str, stated: Units | None = None) -> None:
        self._hints, self._place, self._stated = hints, place, stated
        self._vocabulary = Vocabulary(hints.chosen_layout(), place)
        self._mounting = mounting = hints.chosen_mounting()
        self._survey: Survey | None = Survey(mounting.tilt if mounting else 0)  # until it is final
        self._axes: Axes | None = None
        self._to_room = to_room(Axes(metres=np.nan), None)  # until somebody is seen, nothing is
        self._held: deque[_PendingRows] = deque()
        self._held_rows = 0
        self._unsurveyed: list[Array] = []

    def convert(self, heard: Sequence[Heard], why: str = "") -> Iterator[Reading]:
        """All that can be passed on now; `why` explains the silence if that is nothing."""
        yield from self._hold(heard)
        if self._survey and not self._axes and self._look(self._survey):
            if self._can_choose(self._survey, more_is_coming=bool(heard)):
                self._adopt(self._hints.choose_axes(self._survey, self._place, self._stated))
            else:
                while self._held_rows > MAX_HELD:
                    yield from [Malformed(UNCLEAR_UP)] * len(self._release().t)
                yield Quiet("" if self._hints.up or self._survey.up else UNCLEAR_UP)
                return
        if not self._held:
            yield Quiet(why)
        while self._held:
            yield self._poses()
        if self._survey and self._axes and sum(map(len, self._unsurveyed)) >= WATCH_EVERY:
            self._reconsider(self._survey, self._axes)

    def _hold(self, heard: Sequence[Heard]) -> list[Malformed]:
        faults, runs = list[Malformed](), list[list[Observation]]()
        for each in heard:
            if isinstance(each, Malformed):
                faults.append(each)
            elif runs and runs[-1][0].names == each.names:
                runs[-1].append(each)
            else:
                runs.append([each])
        for run in runs:
            t, people, names, xyz = zip(*run, strict=True)
            try:
                joints = self._vocabulary.retarget(names[0], np.array(xyz, float))
            except ValueError as error:
                faults += [Malformed(str(error))] * len(t)
                continue
            self._held.append(_PendingRows(t, people, joints))
            self._held_rows += len(t)
            if self._survey:
                self._unsurveyed.append(joints[:, : len(STANDARD)])
        return faults

    def _look(self, survey: Survey) -> bool:
        """Brings the survey up to date, and returns whether it has seen anyone."""
        if self._unsurveyed:
            survey.add(np.concatenate(self._unsurveyed))
            self._unsurveyed.clear()
        return survey.rows > 0

    def _release(self) -> _PendingRows:
        self._held_rows -= len(self._held[0].t)
        return self._held.popleft()

    def _can_choose(self, survey: Survey, more_is_coming: bool) -> bool:
        hints = self._hints
        if hints.up and hints.units:
            return True
        mirror_is_known = hints.handedness or survey.handedness or survey.rows >= MIRROR_ROWS
        return bool((hints.up or survey.up) and (mirror_is_known or not more_is_coming))

    def _reconsider(self, survey: Survey, axes: Axes) -> None:
        """The first frames may have shown someone lying down, or standing too straight to tell."""
        self._look(survey)
        hints, young = self._hints, survey.rows <= WATCH_ROWS
        up = hints.up or (survey.up if survey.poses >= WATCH_POSES[0] else None)
        handedness = hints.handedness or (survey.handedness if young else axes.handedness)
        better = replace(axes, up=up or axes.up, handedness=handedness or axes.handedness)
        if better != axes:
            log.warning(
                "%s: the body now shows %s up, %s-handed; `up` and `handedness` settle it at once",
                *(self._place, better.up.upper(), better.handedness),
            )
            self._adopt(better)
        if handedness and (hints.up or (not young and survey.poses >= WATCH_POSES[1])):
            self._survey = None

    def _adopt(self, axes: Axes) -> None:
        self._axes, self._to_room = axes, to_room(axes, self._mounting)

    def _poses(self) -> Poses:
        parts, rows, extra = [], 0, self._vocabulary.extra
        levelled, offset = bool(self._mounting), self._vocabulary.neck_offset
        while self._held and rows < BATCH:
            t, people, joints = self._release()
            xyz = self._to_room(self._vocabulary.widen(joints))
            times = np.array(t, float)
            parts.append(Poses(times, people, xyz, extra, levelled=levelled, neck_offset=offset))
            rows += len(t)
        return parts[0] if len(parts) == 1 else Poses.join(parts)
