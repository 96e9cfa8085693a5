"""A folder with a numbered file for each frame: OpenPose's JSON, or Ultralytics' text or JSON."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from calibration.layouts import built_in
from calibration.poses import UNTRACKED
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.detectors import detections
from nodes.files.joints.detectors.detections import Detection, NumberedFrame
from nodes.files.joints.detectors.json_file import ONE_FRAME, split_name
from nodes.files.joints.export import Export
from nodes.files.tables.table import lines

MAX_FILE_BYTES = 1 << 24
SEARCHED_FILES = 5  # that show whether a folder is of this kind
BOX_VALUES = 5  # that start a line of Ultralytics': the class and the box
TEXT_SIGNATURE = rb"\A(\xef\xbb\xbf)?\d+( [-\d.e]+){38,} *(\r|\n|\Z)"
_ONE_FRAME_JSON = re.compile(
    rb'(?s)(\xef\xbb\xbf)?\s*(\{[^\[{]*"people"\s*:'
    rb'|\[\s*\]|\[\s*\{(?!.*"(frame\w*|image_id|instances|people)"\s*:).*"keypoints")'
)


def frame_files(folder: Path) -> list[Path]:
    """The folder's numbered files of JSON or text, in the order of their numbers."""
    return [file for _, _, file in _numbered_files(folder)]


def _numbered_files(folder: Path) -> list[tuple[str, int, Path]]:
    """Those files, each after its video's name and its number."""
    files = (file for file in folder.iterdir() if file.suffix.lower() in (".json", ".txt"))
    visible = (file for file in files if not file.name.startswith("."))
    return sorted((*key, file) for file in visible if (key := split_name(file.name)))


def holds_keypoints(folder: Path) -> bool:
    for file in frame_files(folder)[:SEARCHED_FILES]:
        with file.open("rb") as stream:
            head = stream.read(1 << 16)
        if _ONE_FRAME_JSON.match(head) or re.match(TEXT_SIGNATURE, head):
            return True
    return False


def refuse_one_file(path: Path, _: Hints) -> Export:
    raise InputError(f"{path}: {ONE_FRAME}")


def read(folder: Path, hints: Hints) -> Export:
    files = _numbered_files(folder)
    if len(videos := sorted({f"{video}*{file.suffix}" for video, _, file in files})) > 1:
        raise InputError(
            f"{folder}: it holds the frames of several videos, {videos[0]} and {videos[1]}; give "
            "each video a folder of its own"
        )
    is_text, layout = files[0][2].suffix.lower() == ".txt", hints.chosen_layout()
    keypoints = len(layout.order) if layout else 17
    first = int(is_text and files[0][1] > 0)  # Ultralytics counts a video's frames from 1

    def frames() -> Iterator[NumberedFrame]:
        for _, number, file in files:
            if file.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{file}: a frame's file holds at most {MAX_FILE_BYTES:,} bytes")
            yield number - first, _read_text(file, keypoints) if is_text else _read_json(file)

    return detections.export(
        frames, hints, folder, () if is_text else built_in()["openpose-18"].order
    )


def _read_json(file: Path) -> Sequence[Detection]:
    found = detections.detections_in(detections.parse_json(file.read_bytes(), file))
    if found is None:
        raise InputError(f"{file}: it lists no people with keypoints; move it out of the folder")
    return found


def _read_text(file: Path, keypoints: int) -> Sequence[Detection]:
    """After the box come the keypoints, then perhaps the box's confidence, and perhaps a track."""
    found = []
    for number, line in enumerate(lines(file), 1):
        if not (cells := line.split()):
            continue
        each, more = divmod(len(cells) - BOX_VALUES, keypoints)
        try:
            if each not in (2, 3) or more > 2:
                raise ValueError(f"{len(cells)} values")
            values = np.array(cells[BOX_VALUES:], np.float32)
        except ValueError as error:
            raise InputError(
                f"{file}:{number}: this is no box with {keypoints} keypoints ({str(error)[:60]}); "
                "for a model with others, give its `layout` (--layout)"
            ) from error
        points = np.ones((keypoints, 3), np.float32)
        points[:, :each] = values[: keypoints * each].reshape(keypoints, each)
        found.append(
            Detection(points, detections.as_person(float(cells[-1])) if more else UNTRACKED)
        )
    return found
