"""MVNX, the XML export of Xsens MVN: each segment's position in each frame, in metres."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from engines.errors import InputError
from nodes.files.hints import MAX_TIME, Hints
from nodes.files.joints.export import Export, Frames
from nodes.files.tables.table import CHUNK


def read(path: Path, hints: Hints) -> Export:
    if (segments := next(_elements(path, "segments"), None)) is None:
        raise InputError(f"{path}: it lists no segments, so it is not MVNX; export it again")
    names = [segment.get("label", "") for segment in segments]

    def frames() -> Iterator[Frames]:
        # The others are calibration poses.
        normal = (f for f in _elements(path, "frame") if f.get("type", "normal") == "normal")
        rows = (_row(path, number, frame, len(names)) for number, frame in enumerate(normal))
        done = 0
        while chunk := list(islice(rows, CHUNK)):
            values, counted = np.array(chunk), np.arange(done, done := done + len(chunk))
            t = counted / hints.rate if hints.rate else values[:, 0] / 1000
            yield Frames(t, values[:, 1:].reshape(len(chunk), -1, 3))

    return Export(names, frames, "m")


def _row(path: Path, number: int, frame: Element, segments: int) -> list[float]:
    """A frame's time in milliseconds and its body's positions, without props or fingers."""
    place, cells = f"{path}: frame {number}", frame.findtext("{*}position", "").split()
    if len(cells) < 3 * segments:
        raise InputError(
            f"{place} has {len(cells) // 3} positions for {segments} segments; "
            "export it again with Position on"
        )
    try:
        row = [float(cell) for cell in (frame.get("time", ""), *cells[: 3 * segments])]
    except ValueError as error:
        raise InputError(f"{place}: {str(error)[:80]}; export it again") from None
    if not abs(row[0]) < 1000 * MAX_TIME:
        raise InputError(f"{place}: its time is {row[0]}; export it again")
    return row


def _elements(path: Path, tag: str) -> Iterator[Element]:
    """Each complete element with that tag. Frames are freed once read, to bound memory."""
    frames = Element("frames")
    try:
        with path.open("rb") as file:
            for event, element in iterparse(file, ("start", "end")):
                name = element.tag.rpartition("}")[2]
                if (event, name) == ("start", "frames"):
                    frames = element
                elif event == "end" and name == tag:
                    yield element
                if (event, name) == ("end", "frame"):
                    frames.clear()
    except (ParseError, LookupError, ValueError) as error:  # the last two for its encoding
        raise InputError(f"{path}: cut off or not MVNX ({error}); export it again") from error
