"""Another system's joints as a format's reader gives them, and their conversion to Poses."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.axes import Axes, Survey, Units
from calibration.camera import Mounting
from calibration.poses import MAX_JOINTS, MAX_NAME, SOLE_PERSON, STANDARD, Poses
from calibration.retarget import LIMBS, Skeleton
from engines.errors import InputError
from nodes.files.hints import UNCLEAR_UP, Hints, to_room
from nodes.files.layouts import find_bodies
from nodes.files.tables.rows import NOT_UTF8, is_utf8

log = logging.getLogger(__name__)

# How much of a file is surveyed for its axes and units.
MIN_SURVEY_S = 30.0  # with a person in view: longer than anyone stays bent over
MIN_SURVEY_POSES = 40  # different ones, since someone who lies still shows the wrong axis
MAX_SURVEY_ROWS = 20_000  # if it stays unclear
MAX_STILL_ROWS = 200_000  # if nobody moves


@dataclass(frozen=True)
class Frames:
    """Some consecutive rows of an export."""

    t: NDArray[np.float64]  # (rows,) seconds
    xyz: NDArray[np.float64]  # (rows, names, 3) in the file's own axes and units
    person: Sequence[str] | None = None  # (rows,)
    action: Sequence[str] | None = None  # (rows,)


@dataclass(frozen=True)
class Export:
    """A file's joint names, and a way to read its frames."""

    names: Sequence[str]
    frames: Callable[[], Iterator[Frames]]  # reads from the start each time
    units: Units | None = None  # where the file states them
    line: int | None = None  # of the names
    prefix_is_person: bool = False  # even where there is just one


@lru_cache(maxsize=1)  # a short file is read to its end twice
def warn_cut_off(path: Path, frames: int, promised: int) -> None:
    log.warning("%s: cut off after %d of its %d frames", path, frames, promised)


def to_poses(export: Export, hints: Hints, path: Path | str) -> Iterator[Poses]:
    """The export as standard Poses. `path` names it in messages.

    The call itself surveys the first frames for their axes. They are read again when iterated.
    """
    place = f"{path}:{export.line}" if export.line else str(path)
    for name in filterfalse(is_utf8, export.names):
        raise InputError(f"{path}: a joint is called {name[:40]!r}; {NOT_UTF8}")
    if len(export.names) > MAX_JOINTS or any(len(n) > MAX_NAME for n in export.names):
        raise InputError(
            f"{place}: the limit is {MAX_JOINTS} joints with names of {MAX_NAME} characters; "
            "export the skeletons alone"
        )
    bodies = find_bodies(export.names, hints.chosen_layout(), place)
    if absent := [joint for joint in LIMBS if any(joint not in b.found for b in bodies)]:
        log.warning("%s: no name gives %s; `layout` can map them", place, ", ".join(absent))
    mounting = hints.chosen_mounting()
    axes = _find_axes(path, export, bodies, hints, Survey(mounting.tilt if mounting else 0))
    return _poses(export, bodies, axes, mounting)


def _find_axes(
    path: Path | str, export: Export, bodies: list[Skeleton], hints: Hints, survey: Survey
) -> Axes:
    seconds, times = 0.0, list[float]()
    for frames in export.frames():
        before = survey.rows
        for body in bodies:
            survey.add(body.retarget(frames.xyz))
        times += frames.t[: MAX_SURVEY_ROWS - len(times)].tolist()
        seconds += np.ptp(frames.t) * (survey.rows - before) / (len(bodies) * len(frames.t))
        clear = (hints.up or survey.up) and (hints.handedness or survey.handedness)
        enough = (clear and seconds >= MIN_SURVEY_S) or survey.rows >= MAX_SURVEY_ROWS
        varied = survey.poses >= MIN_SURVEY_POSES or survey.rows >= MAX_STILL_ROWS
        if enough and (hints.up or varied):
            break
    if not times:
        raise InputError(f"{path}: the file holds no frames; export it again")
    if len(steps := np.diff(np.unique(times))) and np.median(steps) >= 1:
        log.warning(
            "%s: its frames are %g s apart, too far to follow anyone. If its times are no seconds, "
            "call their column t_ms, or give the frames a second as `rate` (--rate)",
            *(path, np.median(steps)),
        )
    if not survey.rows:
        log.warning("%s: nobody was ever seen: no frame has both shoulders and a limb", path)
        return Axes()
    if not survey.hands:
        log.warning("%s: no wrist is seen in its first %.0f s, so no pick can be", path, seconds)
    if not (hints.up or survey.up):
        raise InputError(f"{path}: {UNCLEAR_UP}")
    return hints.choose_axes(survey, f"{path}: layout {bodies[0].layout.name}", export.units)


def _poses(
    export: Export, bodies: list[Skeleton], axes: Axes, mounting: Mounting | None
) -> Iterator[Poses]:
    people, convert = [SOLE_PERSON], to_room(axes, mounting)
    if len(bodies) > 1 or export.prefix_is_person:
        people = [body.prefix.strip(" :_-.") or SOLE_PERSON for body in bodies]
    extra = bodies[0].extra if len({body.extra for body in bodies}) == 1 else ()

    for frames in export.frames():
        kept = [body.retarget(frames.xyz) for body in bodies]
        xyz = convert(np.stack([x[:, : len(STANDARD) + len(extra)] for x in kept], axis=1))
        named = frames.person if frames.person and len(bodies) == 1 else people * len(frames.t)
        yield Poses(
            frames.t.repeat(len(bodies)),
            named,
            xyz.reshape(-1, *xyz.shape[2:]),
            extra,
            frames.action and [action for action in frames.action for _ in bodies],
            levelled=bool(mounting),
            neck_offset=bodies[0].neck_offset,
        )
