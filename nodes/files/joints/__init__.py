"""The file formats that hold joints, and how each is recognised."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints import arrays, bvh, c3d, joint_table, trc
from nodes.files.joints.detectors import deeplabcut, frame_folder, json_file
from nodes.files.joints.export import Export
from nodes.files.joints.vendors import azure_kinect, motive, nexus, qualisys, rokoko, xsens

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
JSON_SUFFIXES = (".json", ".jsonl")
SIGNATURE_BYTES = 1 << 16  # how much of a file is searched for a signature
LINE = rb"(?i)(?:\A|[\r\n])[^\w\r\n]*\b"  # a line's start, with any quote or byte-order mark


class Format(NamedTuple):
    """One kind of file: how to recognise it, and its reader.

    `read` runs before the nodes are forked, so only the Export's `frames` may keep a file open.
    """

    suffixes: tuple[str, ...]
    read: Callable[[Path, Hints], Export]
    signature: bytes = b""  # a pattern that the top of such a file has, whatever its suffix


FORMATS = (
    Format((".c3d",), c3d.read),
    Format((".npy", ".npz"), arrays.read, rb"\A\x93NUMPY"),
    Format((".bvh",), bvh.read, rb"(?i)\A\W*HIERARCHY\s+ROOT\s"),
    Format((".trc",), trc.read, LINE + rb"PathFileType\b"),
    Format((".mvnx",), xsens.read, rb"<mvnx\s"),
    Format((), azure_kinect.read, azure_kinect.SIGNATURE),
    Format(JSON_SUFFIXES, json_file.read, json_file.SIGNATURE),
    Format((), frame_folder.refuse_one_file, frame_folder.TEXT_SIGNATURE),
    Format((), deeplabcut.read, LINE + deeplabcut.SIGNATURE),
    Format((), motive.read, LINE + rb"Format Version\b[^\r\n]*\bFrame Rate\b"),
    Format((), nexus.read, LINE + nexus.SIGNATURE),
    Format((), qualisys.read, LINE + rb"NO_OF_FRAMES\b"),
    Format((), rokoko.read, LINE + rokoko.SIGNATURE),
    Format(TABLE_SUFFIXES, joint_table.read),
)
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)


def format_of(path: Path) -> Format | None:
    """The format whose signature the file has or, failing that, whose suffix."""
    if path.is_dir():
        return Format((), frame_folder.read) if frame_folder.holds_keypoints(path) else None
    by_suffix = (format for format in FORMATS if path.suffix.lower() in format.suffixes)
    return format_by_signature(path) or next(by_suffix, None)


def format_by_signature(path: Path) -> Format | None:
    try:
        with path.open("rb") as file:
            head = file.read(SIGNATURE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a recording") from error
    return next((f for f in FORMATS if f.signature and re.search(f.signature, head)), None)
