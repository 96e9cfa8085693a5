"""One JSON file with a whole video's keypoints: COCO's, MMPose's, or a list of frames."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.detectors import detections
from nodes.files.joints.detectors.detections import FRAME_KEYS, Detection, NumberedFrame
from nodes.files.joints.export import Export

SIGNATURE = (
    rb'(?s)\A(\xef\xbb\xbf)?\s*[\[{].*?"((pose_)?keypoints(_2d)?|keypoint_id2name|instances|people)"\s*:'
    rb'|\A(\xef\xbb\xbf)?\s*\{.*?"images"\s*:\s*\[\s*\{'
)
MAX_BYTES = 1 << 30  # it is read whole
UNKNOWN = "the JSON that edge reads is OpenPose's, COCO's, MMPose's, Ultralytics' or Azure Kinect's"
ONE_FRAME = "this is one frame; give the folder that holds all the frames"

_NUMBERED = re.compile(r"(?P<video>.*?)(?P<number>\d{1,18})\D*(\.\w+)?", re.S)


def read(path: Path, hints: Hints) -> Export:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES >> 30} GiB; split it, or save a file a frame")
    if path.suffix.lower() == ".jsonl":
        with path.open("rb") as file:
            lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            content = [detections.parse_json(line, f"{path}:{number}") for number, line in lines]
    else:
        content = detections.parse_json(path.read_bytes(), path)
    try:
        frames, names, size = _frames_in(content, path)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        why = f"there is no {error}" if isinstance(error, KeyError) else str(error)[:80]
        raise InputError(f"{path}: {why}; {UNKNOWN}") from error
    return replace(detections.export(lambda: frames, hints, path, names), image_size=size)


def split_name(name: str) -> tuple[str, int] | None:
    """The video and the frame's number in a name such as `clip_000012_keypoints.json`."""
    match = _NUMBERED.fullmatch(name)
    return (match["video"], int(match["number"])) if match else None


def _frames_in(
    content: Any, path: Path
) -> tuple[list[NumberedFrame], Sequence[str], tuple[int, int] | None]:
    """The frames in order, and the keypoints' names and the picture's size where it has them."""
    if isinstance(content, dict) and "annotations" in content:
        return _coco_data_set(content, path)
    names = []
    if isinstance(content, dict) and ("instance_info" in content or "frames" in content):
        by_number = content.get("meta_info", {}).get("keypoint_id2name", {})
        names = [str(by_number[number]) for number in sorted(by_number, key=int)]
        content = content.get("instance_info", content.get("frames"))
    if (listed := detections.detections_in(content)) is not None:
        if not listed or any(each.frame is None for each in listed):
            raise InputError(f"{path}: {ONE_FRAME if listed else 'it lists nobody'}")
        numbers = _frame_numbers([each.frame for each in listed], path)
        return _grouped(list(zip(numbers, ([each] for each in listed), strict=True))), names, None
    if not isinstance(content, list):
        raise InputError(f"{path}: it holds no keypoints; {UNKNOWN}")

    frames = []
    for index, frame in enumerate(content):
        if (listed := detections.detections_in(frame)) is None:
            raise InputError(f"{path}: entry {index} is no frame of keypoints; {UNKNOWN}")
        keys = (frame[key] for key in FRAME_KEYS if isinstance(frame, dict) and key in frame)
        frames.append((int(next(keys, index)), listed))
    # MMPose's demos count from 1, and list every frame.
    first = int(bool(frames) and frames[0][0] == 1)
    return _grouped([(number - first, listed) for number, listed in frames]), names, None


def _coco_data_set(
    content: dict[str, Any], path: Path
) -> tuple[list[NumberedFrame], Sequence[str], tuple[int, int] | None]:
    images = content["images"]
    if len({image.get("video_id", image.get("vid_id")) for image in images}) > 1:
        raise InputError(f"{path}: its images are of several videos; save each one's by itself")
    are_named = all(split_name(image.get("file_name", "")) for image in images)
    given = [image.get("frame_id", image["file_name" if are_named else "id"]) for image in images]
    numbers = _frame_numbers(given, path)
    first = min(numbers, default=0)
    by_id = {image["id"]: number - first for image, number in zip(images, numbers, strict=True)}
    people = (each for each in content["annotations"] if isinstance(each, Detection))
    frames: list[NumberedFrame] = [(number, []) for number in by_id.values()]
    frames += [(by_id[each.frame], [each]) for each in people]

    named = (each["keypoints"] for each in content.get("categories", ()) if _has_names(each))
    sizes = {(image.get("width"), image.get("height")) for image in images}
    size: Any = sizes.pop() if len(sizes) == 1 else (None, None)
    is_size = all(isinstance(side, int) and 0 < side <= 1 << 16 for side in size)
    return _grouped(frames), list(map(str, next(named, ()))), size if is_size else None


def _has_names(category: object) -> bool:
    return isinstance(category, dict) and bool(category.get("keypoints"))


def _frame_numbers(given: Sequence[Any], path: Path) -> list[int]:
    """Frames' numbers, from the numbers themselves or from their pictures' names."""
    parts = [split_name(each) if isinstance(each, str) else ("", int(each)) for each in given]
    if len({part and part[0] for part in parts}) > 1 or None in parts:
        raise InputError(f"{path}: its images are not the numbered frames of one video")
    return [part[1] for part in parts if part]


def _grouped(frames: Sequence[NumberedFrame]) -> list[NumberedFrame]:
    by_number = dict[int, list[Detection]]()
    for number, listed in frames:
        by_number.setdefault(number, []).extend(listed)
    return sorted(by_number.items())
