"""Writes the joints files that the recipes train on, and that the tests read."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD


def write_take(
    path: Path,
    times: NDArray,
    xyz: NDArray,
    actions: Sequence[str] | None = None,
    people: Sequence[str] | None = None,
) -> Path:
    """Writes (rows, STANDARD, 3) metres as a joints file, to a tenth of a millimetre."""
    extra = {name: cells for name, cells in (("person", people), ("action", actions)) if cells}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["t", *(f"{joint}_{axis}" for joint in STANDARD for axis in "xyz"), *extra])
        for t, joints, *others in zip(times, xyz, *extra.values(), strict=True):
            cells = ("" if np.isnan(value) else f"{value:.4f}" for value in joints.flat)
            writer.writerow([f"{t:.6f}", *cells, *others])
    return path
