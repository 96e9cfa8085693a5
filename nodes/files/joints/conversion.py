"""Converts a file's joints or keypoints to standard Poses."""

import logging
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

import numpy as np

from calibration.axes import Axes, Survey
from calibration.camera import Mounting
from calibration.keypoints import with_bodies
from calibration.kinematics import Array
from calibration.poses import MAX_JOINTS, MAX_NAME, SOLE_PERSON, STANDARD, Poses
from calibration.retarget import LIMBS, Skeleton
from engines.errors import InputError
from nodes.files.hints import UNCLEAR_UP, Hints, to_room
from nodes.files.joints.export import NO_BODY, NO_FRAMES, Export, Frames, warn_if_sparse
from nodes.files.layouts import find_bodies
from nodes.files.tables.rows import NOT_UTF8, is_utf8

log = logging.getLogger(__name__)

# How much of a file is surveyed for its axes and units.
MIN_SURVEY_S = 30.0  # with a person in view: longer than anyone stays bent over
MIN_SURVEY_POSES = 40  # different ones, since someone who lies still shows the wrong axis
MAX_SURVEY_ROWS = 20_000  # if it stays unclear
MAX_STILL_ROWS = 200_000  # if nobody moves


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
    if _are_keypoints(export, bodies, hints, place):
        from nodes.files.joints.lifting import lifted_poses  # its kernels are slow to load

        return lifted_poses(export, bodies, hints, path)
    mounting = hints.chosen_mounting()
    axes = _find_axes(path, export, bodies, hints, Survey(mounting.tilt if mounting else 0))
    return _poses(export, bodies, axes, mounting)


def _are_keypoints(export: Export, bodies: list[Skeleton], hints: Hints, place: str) -> bool:
    if export.is_2d and hints.dimensions == 3:
        raise InputError(f"{place}: its points have no Z, so `dimensions` (--dimensions) is not 3")
    if export.is_2d or hints.dimensions:
        return export.is_2d or hints.dimensions == 2
    for frames in export.frames() if export.may_be_2d else ():
        if len(seen := with_bodies(np.concatenate([_in_3d(frames, body) for body in bodies]))):
            return hints.choose_dimensions(seen, place) == 2
    return False


def _find_axes(
    path: Path | str, export: Export, bodies: list[Skeleton], hints: Hints, survey: Survey
) -> Axes:
    seconds, times = 0.0, list[float]()
    for frames in export.frames():
        before = survey.rows
        for body in bodies:
            survey.add(_in_3d(frames, body))
        times += frames.t[: MAX_SURVEY_ROWS - len(times)].tolist()
        seconds += np.ptp(frames.t) * (survey.rows - before) / (len(bodies) * len(frames.t))
        clear = (hints.up or survey.up) and (hints.handedness or survey.handedness)
        enough = (clear and seconds >= MIN_SURVEY_S) or survey.rows >= MAX_SURVEY_ROWS
        varied = survey.poses >= MIN_SURVEY_POSES or survey.rows >= MAX_STILL_ROWS
        if enough and (hints.up or varied):
            break
    if not times:
        raise InputError(f"{path}: {NO_FRAMES}")
    warn_if_sparse(path, times)
    if not survey.rows:
        log.warning("%s: %s", path, NO_BODY)
        return Axes()
    if not survey.hands:
        log.warning("%s: no wrist is seen in its first %.0f s, so no pick can be", path, seconds)
    if not (hints.up or survey.up):
        raise InputError(f"{path}: {UNCLEAR_UP}")
    return hints.choose_axes(survey, f"{path}: layout {bodies[0].layout.name}", export.units)


def _in_3d(frames: Frames, body: Skeleton) -> Array:
    if frames.confidence is None:
        return body.retarget(frames.xyz)
    return body.retarget(np.where(frames.confidence[..., None] <= 0, np.nan, frames.xyz))


def _poses(
    export: Export, bodies: list[Skeleton], axes: Axes, mounting: Mounting | None
) -> Iterator[Poses]:
    convert = to_room(axes, mounting)
    extra = bodies[0].extra if len({body.extra for body in bodies}) == 1 else ()
    for frames in export.frames():
        kept = [_in_3d(frames, body) for body in bodies]
        xyz = convert(np.stack([x[:, : len(STANDARD) + len(extra)] for x in kept], axis=1))
        t, people, actions = export.rows(frames, bodies)
        yield Poses(
            t,
            [person or SOLE_PERSON for person in people],
            xyz.reshape(-1, *xyz.shape[2:]),
            extra,
            actions,
            levelled=bool(mounting and mounting.knows_tilt),
            neck_offset=bodies[0].neck_offset,
        )
