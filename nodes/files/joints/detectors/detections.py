"""Detections of people, as all the detectors' JSON and text files list them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_JOINTS, MAX_PEOPLE, UNTRACKED, is_name
from engines.errors import InputError
from nodes.files.hints import MAX_TIME, Hints
from nodes.files.joints.export import Export, Frames
from nodes.files.layouts import names_in_order, usual_layout
from nodes.files.tables.table import CHUNK

FRAME_KEYS = ("frame_id", "frame", "frame_index", "frame_idx", "image_id")
TRACK_KEYS = ("track_id", "person_id", "tracker_id")
LIST_KEYS = ("people", "instances", "detections", "predictions")  # that hold a frame's detections


class Detection(NamedTuple):
    """One person in one frame."""

    points: NDArray[np.float32]  # (keypoints, 3 or 4): x, y, any z, and then a confidence
    person: str = UNTRACKED
    frame: object = None  # where the detection names its own


NumberedFrame = tuple[int, Sequence[Detection]]


def parse_json(text: str | bytes, place: Path | str) -> Any:
    """Parses JSON, with a Detection in place of each object that holds keypoints."""
    try:
        return json.loads(text, object_hook=_as_detection)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        why = f"cut off or not UTF-8 JSON ({str(error)[:80]})"
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        why = f"a person's keypoints are no list of x, y and a confidence ({str(error)[:80]})"
    raise InputError(f"{place}: {why}; export it again")


def detections_in(frame: object) -> Sequence[Detection] | None:
    """The detections in one frame's parsed JSON, or None if it is no frame."""
    if isinstance(frame, dict):
        frame = next((frame[key] for key in LIST_KEYS if key in frame), None)
    if isinstance(frame, list) and all(isinstance(each, Detection) for each in frame):
        return frame
    return None


def export(
    numbered: Callable[[], Iterable[NumberedFrame]],
    hints: Hints,
    path: Path,
    names: Sequence[str] = (),
) -> Export:
    """The frames that `numbered` gives. Unless `names` fit, the count of keypoints names them."""
    if not (rate := hints.rate):
        raise InputError(
            f"{path}: frame numbers do not say how fast time passes; give the frames a second as "
            "`rate` (--rate)"
        )
    found = (each.points for _, frame in numbered() for each in frame if len(each.points))
    layout, shape = hints.chosen_layout(), next(found, np.empty((0, 3))).shape
    count, axes = shape[0] or len(layout.order if layout else range(17)), shape[1] - 1
    if len(names) != count or layout:
        usual = usual_layout(count, has_z=axes == 3)
        names = names_in_order(count, layout, str(path), usual)
    nobody = [Detection(np.full((count, axes + 1), np.nan, np.float32))]

    def rows(number: int, frame: Sequence[Detection]) -> list[tuple[float, NDArray, str]]:
        frame, place = [each for each in frame if len(each.points)], f"{path}: frame {number}"
        if len(frame) > MAX_PEOPLE or abs(number) >= MAX_TIME * rate:
            raise InputError(f"{place}: its number is too large, or it has too many people")
        if any(each.points.shape != shape for each in frame):
            raise InputError(f"{place}: someone lacks the first person's {count} keypoints")
        ids = Counter(each.person for each in frame)  # one that comes twice is no track's
        people = [each.person if ids[each.person] == 1 else UNTRACKED for each in frame or nobody]
        if axes == 3 and people.count(UNTRACKED) > 1:
            raise InputError(f"{place}: several people in 3D need a track_id each")
        pairs = zip(frame or nobody, people, strict=True)
        return [(number / rate, each.points, person) for each, person in pairs]

    def frames() -> Iterator[Frames]:
        remaining = (rows(*frame) for frame in numbered())
        while chunk := list(chain.from_iterable(islice(remaining, CHUNK))):
            t, points, people = zip(*chunk, strict=True)
            values = np.array(points, float)
            yield Frames(np.array(t), values[..., :-1], people, None, values[..., -1])

    return Export(names, frames, is_2d=axes == 2, may_be_2d=True)


def _as_detection(fields: dict[str, Any]) -> Detection | dict[str, Any]:
    """OpenPose and COCO have a flat list, MMPose a list of points, and Ultralytics one an axis."""
    given = fields.get("pose_keypoints_2d", fields.get("pose_keypoints", fields.get("keypoints")))
    scores = fields.get("keypoint_scores")
    if isinstance(given, dict):
        scores, given = given.get("visible"), list(zip(given["x"], given["y"], strict=True))
    elif not isinstance(given, list) or ("image_id" not in fields and str in map(type, given)):
        return fields  # a COCO category lists the names of its keypoints
    points = np.array(given, np.float32)
    points = points.reshape(-1, 3) if points.ndim == 1 else points.reshape(-1, points.shape[-1])
    if scores is not None or points.shape[1] == 2:
        scores = np.ones(len(points)) if scores is None else np.array(scores, np.float32).ravel()
        points = np.column_stack([points, scores]).astype(np.float32)
    if points.shape[1] not in (3, 4) or len(points) > MAX_JOINTS:
        raise ValueError(f"shape {points.shape}")
    track = next((fields[key] for key in TRACK_KEYS if key in fields), None)
    frame = next((fields[key] for key in FRAME_KEYS if key in fields), None)
    return Detection(points, as_person(track), frame)


def as_person(track: object) -> str:
    """A track id as a name. OpenPose puts it in a list, and writes -1 if it tracks nobody."""
    track = track[0] if isinstance(track, list) and len(track) == 1 else track
    if isinstance(track, int | float):
        return f"{track:.0f}" if track >= 0 and track % 1 == 0 else UNTRACKED
    return track if isinstance(track, str) and is_name(track) else UNTRACKED
