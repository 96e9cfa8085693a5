"""Converts a file's 2D keypoints to standard Poses."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration import keypoints
from calibration.kinematics import Array
from calibration.poses import STANDARD, UNTRACKED, Poses
from calibration.retarget import Skeleton
from engines.errors import InputError
from engines.keypoints.lifter import Lifter
from engines.keypoints.picture import KeypointPicture
from nodes.files.hints import NEVER_UPRIGHT, Hints, log_picture
from nodes.files.joints.export import NO_BODY, NO_FRAMES, Export, Frames, warn_if_sparse

log = logging.getLogger(__name__)

# The pictures that keypoints from 0 to 1 are tried in. Only their shape matters.
USUAL_SIZES = ((1280, 720), (1280, 960), (960, 960), (960, 1280), (720, 1280))
SHAPE_ROWS = 2000  # of people, from which that shape is chosen


class _Rows(NamedTuple):
    """The arguments of `Lifter.lift`."""

    t: Array
    person: Sequence[str]
    keypoints: Array
    action: Sequence[str] | None


def lifted_poses(
    export: Export, bodies: Sequence[Skeleton], hints: Hints, path: Path | str
) -> Iterator[Poses]:
    """As `to_poses`, for an export whose points are 2D keypoints."""
    full = None if export.is_2d else _full_confidence(export, bodies)

    def chunks() -> Iterator[_Rows]:
        for frames in export.frames():
            t, people, actions = export.rows(frames, bodies)
            points = _with_confidence(frames, full)
            joints = [body.retarget_keypoints(points)[:, : len(STANDARD)] for body in bodies]
            people = [UNTRACKED] * len(t) if export.has_slots else people
            yield _Rows(t, people, np.stack(joints, axis=1).reshape(len(t), -1, 3), actions)

    picture = hints.picture(export.image_size)
    if sample := _first_bodies(chunks(), path):
        picture = _describe(picture, sample, f"{path}: layout {bodies[0].layout.name}")
        if hints.rotate is None and not _is_ever_upright(chunks(), picture):
            raise InputError(f"{path}: {NEVER_UPRIGHT}")
    else:
        log.warning("%s: %s", path, NO_BODY)
    lifter = Lifter(picture)
    return (lifter.lift(*rows) for rows in chunks())


def _full_confidence(export: Export, bodies: Sequence[Skeleton]) -> float | None:
    for frames in export.frames():
        if frames.confidence is not None:
            return None
        for body in bodies:
            if len(seen := keypoints.with_bodies(body.retarget(frames.xyz))):
                return keypoints.full_confidence(seen)
    return None


def _with_confidence(frames: Frames, full: float | None) -> Array:
    """(rows, names, 3) with a confidence as the third value, which is 1 if there is none."""
    points = np.ones((*frames.xyz.shape[:2], 3))
    points[..., :2] = frames.xyz[..., :2]
    if frames.confidence is not None:
        points[..., 2] = np.nan_to_num(frames.confidence, nan=1.0)
    elif full:
        points[..., 2] = frames.xyz[..., 2] / full
    return points


def _first_bodies(chunks: Iterator[_Rows], path: Path | str) -> list[_Rows]:
    """The first chunks that show anyone."""
    sample, count, is_empty = list[_Rows](), 0, True
    for rows in chunks:
        if is_empty:
            warn_if_sparse(path, rows.t)
        seen, is_empty = len(keypoints.with_bodies(rows.keypoints)), False
        sample += [rows] * bool(seen)
        if (count := count + seen) >= SHAPE_ROWS:
            break
    if is_empty:
        raise InputError(f"{path}: {NO_FRAMES}")
    return sample


def _describe(picture: KeypointPicture, sample: Sequence[_Rows], place: str) -> KeypointPicture:
    """Completes what is known of the picture from the `sample`, and logs it."""
    seen = keypoints.with_bodies(np.concatenate([rows.keypoints for rows in sample]))
    picture, origin = replace(picture, is_normalised=keypoints.is_normalised(seen)), ""
    if not picture.is_normalised and not keypoints.are_pixels(seen):
        raise InputError(f"{place}: these 2D keypoints are neither pixels nor from 0 to 1")
    if picture.is_normalised and not picture.size:
        candidates = (replace(picture, size=size) for size in USUAL_SIZES)
        picture = min(candidates, key=lambda each: _stretch(each, sample))
        origin = " (its shape from the body; `image_size` settles it)"
    log_picture(picture, place, origin)
    return picture


def _stretch(picture: KeypointPicture, sample: Sequence[_Rows]) -> float:
    """How sure the network is that the bodies are too wide or too narrow in this picture."""
    lifter, total = Lifter(picture), 0.0
    for rows in sample:
        lifter.lift(*rows)
        total += float(lifter.stretch_odds.sum())
    return total


def _is_ever_upright(chunks: Iterator[_Rows], picture: KeypointPicture) -> bool:
    check = keypoints.UprightCheck(picture.to_pixels[0])
    return any(check.add(rows.keypoints) for rows in chunks)
