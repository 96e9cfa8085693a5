"""Rokoko Studio's CSV export: a joints file in milliseconds, with more than positions in it."""

import re
from pathlib import Path

import numpy as np

from nodes.files.hints import Hints
from nodes.files.joints import joint_table
from nodes.files.joints.export import Export

# Studio Legacy writes `Hips_P_x`, and Studio `Pelvis_position_x`.
SIGNATURE = rb"(?=[^\r\n]*\bTimestamp\b)[^\r\n]*\b(Hips[_ ]P|LeftUpperArm[_ ]position)[_ ]x\b"
_POSITION = re.compile(r"(?P<joint>.+)[_ ](p|position)[_ ](?P<axis>[xyz])", re.I)


def read(path: Path, hints: Hints) -> Export:
    table = joint_table.open_table(path)
    column = table.column("timestamp")
    rows = next(table.chunks(), None)
    steps = np.diff(np.unique(rows.times(column) if rows and column is not None else []))
    # No take has a thousand frames a second, so smaller steps have been made seconds already.
    in_seconds = len(steps) and np.median(steps) < 1
    return joint_table.export(table, hints, _POSITION, per_second=1 if in_seconds else 1000)
