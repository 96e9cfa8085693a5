"""Recordings of every readable format, as standard Poses."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from calibration.poses import Poses
from engines.errors import InputError
from nodes.capture.cameras import SUFFIXES, holds_frames, video
from nodes.capture.takes import camera, mcap
from nodes.files.hints import Hints
from nodes.files.joints import arrays, bvh, c3d, joint_table, trc
from nodes.files.joints.export import Export, standardised
from nodes.files.joints.vendors import azure_kinect, motive, nexus, qualisys, rokoko, xsens
from nodes.files.labels import timeline
from nodes.files.tables.rows import NOT_UTF8, is_utf8
from nodes.files.tables.table import read_columns
from nodes.storage.recordings.series import without_stubs

__all__ = ["Hints", "find_takes", "is_filmed", "read_columns", "read_poses"]

log = logging.getLogger(__name__)

TABLES = (".csv", ".tsv", ".txt")
HEAD = 1 << 16  # bytes by which a format is recognised
LINE = rb"(?i)(?:\A|[\r\n])[^\w\r\n]*\b"  # its start, with any quote or byte-order mark


class Format(NamedTuple):
    """One kind of file: how to recognise it, and its reader."""

    suffixes: tuple[str, ...]
    read: Callable[[Path, Hints], Iterator[Poses]]
    mark: bytes = b""  # a pattern that the top of such a file has, whatever its suffix


def _exported(read: Callable[[Path, Hints], Export]) -> Callable[[Path, Hints], Iterator[Poses]]:
    def checked(path: Path, hints: Hints) -> Export:
        export = read(path, hints)
        for name in filterfalse(is_utf8, export.names):
            raise InputError(f"{path}: a joint is called {name[:40]!r}; {NOT_UTF8}")
        return export

    return standardised(checked)


# A format that holds standard Poses gives its own `read`; one with other names or axes gives an
# Export through `_exported`. `read` runs before the nodes are forked, so whatever it keeps open
# must wait until its result is iterated, as it does in a generator.
IMAGES = Format(SUFFIXES, camera.read)  # an RGB-D folder too
FORMATS = (
    IMAGES,
    Format((".mcap",), mcap.read),
    Format((".c3d",), _exported(c3d.read)),
    Format((".npy", ".npz"), _exported(arrays.read), rb"\A\x93NUMPY"),
    Format((".bvh",), _exported(bvh.read), rb"(?i)\A\W*HIERARCHY\s+ROOT\s"),
    Format((".trc",), _exported(trc.read), LINE + rb"PathFileType\b"),
    Format((".mvnx",), _exported(xsens.read), rb"<mvnx\s"),
    Format((".json",), _exported(azure_kinect.read), azure_kinect.MARK),
    Format((), _exported(motive.read), LINE + rb"Format Version\b[^\r\n]*\bFrame Rate\b"),
    Format((), _exported(nexus.read), LINE + nexus.MARK),
    Format((), _exported(qualisys.read), LINE + rb"NO_OF_FRAMES\b"),
    Format((), _exported(rokoko.read), LINE + rokoko.MARK),
    Format(TABLES, _exported(joint_table.read)),
)


def read_poses(
    path: Path, hints: Hints, labels: bool = True, model_rate: float | None = None
) -> Iterator[Poses]:
    """The rows of a recording, in file order and a few hundred at a time.

    The call itself refuses what is wrong at the top of the file, and logs the choice of axes.
    Without `labels`, a labels file beside the recording is not opened. With a `model_rate`, a video
    gives the frames, and so the people's numbers, that a replay through that model does.
    """
    format = _format_of(path)
    poses = camera.read(path, hints, model_rate) if format is IMAGES else format.read(path, hints)
    beside = timeline.labels_beside(path) if labels else None
    return beside.put_on(poses) if beside else poses


def find_takes(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and the recordings in and below each folder."""
    takes = []
    for path in paths:
        found = list(_search(path)) if path.is_dir() and not holds_frames(path) else [path]
        if not found:
            raise InputError(f"{path}: this folder holds no recording ({_suffixes()})")
        takes += found
    # A shell pattern such as *.csv catches the labels too.
    return without_stubs([take for take in takes if not _is_labels(take)] or takes)


def is_filmed(path: Path) -> bool:
    """Whether a recording holds images, in which the joints have yet to be found."""
    return _format_of(path) is IMAGES


def _search(folder: Path) -> Iterator[Path]:
    """A video of the same name as another take was made of it, to be labelled."""
    found = list(_recordings(folder))
    folders = {path for path in found if path.is_dir() and not holds_frames(path)}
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


def _recordings(folder: Path) -> Iterator[Path]:
    """With the folders that may hold more."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or _is_labels(path):
            continue
        if path.is_dir():
            yield path
        elif any(path.suffix.lower() in format.suffixes for format in FORMATS):
            if path.suffix.lower() in TABLES and not (_marked(path) or joint_table.is_in(path)):
                log.info("%s: left out, as it holds no joints", path)
            elif path.suffix.lower() != ".json" or _marked(path):  # others hold settings
                yield path


def _is_labels(path: Path) -> bool:
    return path.name.lower().endswith(timeline.SUFFIXES)


def _format_of(path: Path) -> Format:
    if holds_frames(path):
        return IMAGES
    by_suffix = (format for format in FORMATS if path.suffix.lower() in format.suffixes)
    if format := _marked(path) or next(by_suffix, None):
        return format
    from nodes.capture.cameras.video.file import is_video  # FFmpeg is slow to load

    if is_video(path):
        return IMAGES
    raise InputError(f"{path}: this is no format that edge reads ({_suffixes()})")


def _marked(path: Path) -> Format | None:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a recording") from error
    return next((f for f in FORMATS if f.mark and re.search(f.mark, head)), None)


def _suffixes() -> str:
    return ", ".join(dict.fromkeys(suffix for format in FORMATS for suffix in format.suffixes))
