"""The JSON that Azure Kinect Body Tracking's `offline_processor` writes, in millimetres."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import ijson
import numpy as np
from numpy.typing import NDArray

from calibration.layouts import built_in
from calibration.poses import MAX_PEOPLE, SOLE_PERSON
from engines.errors import InputError
from nodes.files.hints import MAX_TIME, Hints
from nodes.files.joints.export import Export, Frames
from nodes.files.tables.table import CHUNK

SIGNATURE = rb'"(bone_list|joint_names|joint_positions|timestamp_usec)"\s*:\s*[\[\d]'


def read(path: Path, hints: Hints) -> Export:
    layout = hints.chosen_layout() or built_in()["azure-kinect"]
    names = next(_items(path, "joint_names"), layout.order)
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: joint_names must be a list of names")

    def frames() -> Iterator[Frames]:
        rows, person = _rows(path, len(names), hints.rate), SOLE_PERSON
        while chunk := list(islice(rows, CHUNK)):
            t, xyz, ids = zip(*chunk, strict=True)
            # A frame that shows nobody goes to whoever was last seen.
            yield Frames(np.array(t), np.array(xyz), [person := own or person for own in ids])

    return Export(names, frames, "mm")


def _rows(
    path: Path, joints: int, rate: float | None
) -> Iterator[tuple[float, NDArray[np.float64], str]]:
    """The time, (joints, 3) and id of each body in each frame."""
    number = -1
    for number, frame in enumerate(_items(path, "frames.item")):
        try:
            t = number / rate if rate else frame["timestamp_usec"] / 1e6
            bodies = frame["bodies"] or []
            if abs(t) >= MAX_TIME or len(bodies) > MAX_PEOPLE:
                raise ValueError(f"{len(bodies)} bodies at {t:g} s")
            if not bodies:
                yield t, np.full((joints, 3), np.nan), ""
            for body in bodies:
                xyz = np.array(body["joint_positions"], float)
                if xyz.shape != (joints, 3):
                    raise ValueError(f"positions of shape {xyz.shape} for {joints} joint_names")
                yield t, xyz, str(int(body["body_id"]))
        except (KeyError, TypeError, ValueError) as error:
            why = f"there is no {error}" if isinstance(error, KeyError) else str(error)[:80]
            raise InputError(f"{path}: frame {number}: {why}; export it again") from error
    if number < 0:
        raise InputError(f"{path}: no `frames`; export it again")


def _items(path: Path, prefix: str) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            file.seek(len(BOM_UTF8) if file.peek().startswith(BOM_UTF8) else 0)
            yield from ijson.items(file, prefix, use_float=True)
    except ijson.JSONError as error:
        why = str(error).partition("\n")[0][:80]
        raise InputError(f"{path}: cut off or not UTF-8 JSON ({why}); export it again") from error
