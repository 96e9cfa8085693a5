"""NumPy arrays of joints or keypoints, which name neither their joints nor their rate."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_PEOPLE
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints.export import Export, Frames
from nodes.files.layouts import layouts_for, names_in_order
from nodes.files.tables.table import CHUNK

MAX_ARCHIVE = 1 << 30  # bytes in an .npz, which is read whole
SHAPES = "(frames, joints, 3), (frames, people, joints, 3) or (frames, joints * 3), or 2 for 3"


def read(path: Path, hints: Hints) -> Export:
    try:
        load = _loader(path)
        load()
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: not an array of plain numbers ({str(error)[:60]}); "
            "save one with numpy.save(path, joints.astype(float))"
        ) from error
    return export(load, hints, path)


def export(load: Callable[[], NDArray[np.floating]], hints: Hints, path: Path | str) -> Export:
    """Return the joints in the array that `load` gives. `path` names it in messages."""
    array = load()
    shape, layout, rate = array.shape, hints.chosen_layout(), hints.rate
    if len(shape) == 2:
        values = next((n for n in (2, 4) if layout and shape[1] == n * len(layout.order)), 3)
        shape = (shape[0], shape[1] // values, values) if shape[1] % values == 0 else shape
    if array.dtype.kind not in "fiu" or len(shape) not in (3, 4) or shape[-1] not in (2, 3, 4):
        raise InputError(f"{path}: {array.dtype} of shape {array.shape}; give numbers as {SHAPES}")
    people, joints = (shape[1] if len(shape) == 4 else 1), shape[-2]
    if not 0 < people <= MAX_PEOPLE:
        raise InputError(f"{path}: {people} people, not 1 to {MAX_PEOPLE}; give it as {SHAPES}")
    if not layout or not rate:
        raise InputError(
            f"{path}: an array names neither its joints nor its rate; give `rate` (--rate), and "
            + layouts_for(joints)
        )

    def frames() -> Iterator[Frames]:
        step = max(CHUNK // people, 1)
        for start in range(0, shape[0], step):
            piece = np.array(load()[start : start + step], float).reshape(-1, joints, shape[-1])
            count = len(piece) // people
            t = np.arange(start, start + count).repeat(people) / rate
            person = [str(i + 1) for i in range(people)] * count
            yield Frames(t, piece[..., :3], person, None, piece[..., 3] if shape[-1] == 4 else None)

    names = names_in_order(joints, layout, str(path))
    return Export(names, frames, is_2d=shape[-1] == 2, may_be_2d=True, has_slots=len(shape) == 4)


def _loader(path: Path) -> Callable[[], NDArray[np.floating]]:
    if not zipfile.is_zipfile(path):
        # Mapped anew for each piece, so that the pages already read do not stay in memory.
        return lambda: np.load(path, mmap_mode="r", allow_pickle=False)
    with np.load(path, allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_ARCHIVE:
            raise InputError(f"{path}: over {MAX_ARCHIVE >> 30} GiB unpacked; save it as .npy")
        found = {name: array for name, array in archive.items() if np.ndim(array) > 1}
    if len(found) != 1:
        raise InputError(f"{path}: it holds the tables {list(found)}; save the joints alone")
    (array,) = found.values()
    return lambda: array
