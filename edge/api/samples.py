"""Simulated joints, with which to try the API before there is a recording."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from calibration.poses import STANDARD
from edge.api.arguments import as_number
from engines.errors import InputError
from engines.simulation.packer import Packer
from engines.simulation.worker import Worker

if TYPE_CHECKING:
    import pandas as pd

RATE_HZ = 10
MAX_LENGTH_S = 86_400
WORKERS = {"varied": Worker, "packing": Packer}


def sample_joints(seconds: float = 60.0, seed: int = 0, work: str = "varied") -> pd.DataFrame:
    """Return a simulated worker's joints and true actions, in the joints file's form.

    The columns are `t`, then `JOINT_x`, `JOINT_y` and `JOINT_z` for each standard joint, in metres
    with Z up, and `action`. There are 10 frames a second. Each `seed` gives another worker.
    With `work="packing"` the worker follows the procedure of the config that `edge init` writes.
    Simulated motion shows how the API works, and says nothing of accuracy on real people.

    >>> joints = edge.sample_joints(seconds=20)
    >>> joints.shape
    (200, 47)
    >>> joints.to_csv("take.csv", index=False)  # a joints file, with labels
    """
    import pandas as pd

    length = as_number(seconds, "seconds") or 0
    if not 1 / RATE_HZ <= length <= MAX_LENGTH_S:
        raise InputError(f"seconds={seconds!r}: give {1 / RATE_HZ} to {MAX_LENGTH_S}")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed={seed!r}: give a whole number from 0")
    if work not in list(WORKERS):
        raise InputError(f"work={work!r}: give one of {', '.join(WORKERS)}")
    t = np.arange(round(length * RATE_HZ)) / RATE_HZ
    xyz, actions = WORKERS[work](seed).perform(t)
    columns = ["t", *(f"{joint}_{axis}" for joint in STANDARD for axis in "xyz")]
    table = pd.DataFrame(np.column_stack([t, xyz.reshape(len(t), -1)]), columns=columns)
    return table.assign(action=actions)
