"""Finds takes of every kind, and reads their joints: from a file of joints, images or MCAP."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from calibration.poses import Poses
from engines.errors import InputError
from nodes.capture import cameras
from nodes.capture.cameras import holds_frames, video
from nodes.capture.takes import camera, mcap
from nodes.capture.takes.kinds import joints_format
from nodes.capture.takes.labels import read_labels
from nodes.files import joints
from nodes.files.hints import Hints
from nodes.files.joints import joint_table
from nodes.files.joints.conversion import to_poses
from nodes.files.labels import items, timeline
from nodes.storage.recordings.format import is_recording
from nodes.storage.recordings.series import without_empty_files

log = logging.getLogger(__name__)

SUFFIXES = (*cameras.SUFFIXES, ".mcap", *joints.SUFFIXES)


def read_poses(
    path: Path, hints: Hints, labels: bool = True, model_rate: float | None = None
) -> Iterator[Poses]:
    """The rows of a take, in file order and a few hundred at a time.

    The call itself refuses what is wrong at the top of the file, and logs the choice of axes.
    Without `labels`, a labels file beside the take is not opened. With a `model_rate`, a video
    gives the frames, and so the people's numbers, that a replay through that model does.
    """
    if format := joints_format(path):
        poses = to_poses(format.read(path, hints), hints, path)
    elif is_filmed(path):
        poses = camera.read(path, hints, model_rate)
    else:
        poses = mcap.read(path, hints)
    beside = read_labels(path, hints) if labels else None
    return beside.put_on(poses) if beside else poses


def find_takes(paths: Iterable[Path]) -> list[Path]:
    """The files as they are given, and the takes in and below each folder."""
    takes = []
    for path in paths:
        found = list(_search(path)) if _holds_takes(path) else [path]
        if not found:
            raise InputError(f"{path}: this folder holds no recording ({', '.join(SUFFIXES)})")
        takes += found
    # A shell pattern such as *.csv catches the labels too.
    return without_empty_files([take for take in takes if not _is_labels(take)] or takes)


def is_filmed(path: Path) -> bool:
    """Whether a take holds images and not joints. Raises InputError if it holds neither."""
    if joints_format(path) or is_recording(path):
        return False
    if holds_frames(path):
        return True
    from nodes.capture.cameras.video.file import is_video  # FFmpeg is slow to load

    if is_video(path):
        return True
    raise InputError(f"{path}: this is no format that edge reads ({', '.join(SUFFIXES)})")


def _holds_takes(path: Path) -> bool:
    """Whether this is a folder of takes, and not itself one take of images or keypoints."""
    return path.is_dir() and not (holds_frames(path) or joints_format(path))


def _search(folder: Path) -> Iterator[Path]:
    """The takes in and below a folder, less any video that was rendered from a take beside it."""
    found = list(_takes_and_folders(folder))
    folders = {path for path in found if _holds_takes(path)}
    takes = {
        p.stem: p for p in found if p not in folders and p.suffix.lower() not in video.SUFFIXES
    }
    for path in found:
        if path in folders:
            yield from _search(path)
        elif (take := takes.get(path.stem)) and path.suffix.lower() in video.SUFFIXES:
            log.info("%s: left out, as %s is beside it", path, take.name)
        else:
            yield path


def _takes_and_folders(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        suffix = path.suffix.lower()
        if path.name.startswith((".", "~$")) or _is_labels(path):
            continue
        if path.is_dir():
            yield path
        elif suffix in joints.TABLE_SUFFIXES:
            if joints.format_by_signature(path) or joint_table.names_coordinates(path):
                yield path
            elif path.name != items.SHARED_NAME:
                log.info("%s: left out, as it holds no joints", path)
        elif suffix in SUFFIXES and (
            suffix not in joints.JSON_SUFFIXES or joints.format_by_signature(path)
        ):
            yield path  # any other JSON holds settings


def _is_labels(path: Path) -> bool:
    return path.name.lower().endswith((*timeline.SUFFIXES, items.SUFFIX))
