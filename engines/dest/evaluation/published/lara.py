"""LARa (Niemann et al., Sensors 2020): warehouse work, from optical motion capture at 200 Hz."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from calibration.retarget import fold
from engines.dest.evaluation.published import benchmark
from engines.dest.evaluation.published.benchmark import BenchmarkClip, Split, chains, reading

ACTIONS = (
    "standing", "walking", "cart", "handling_upwards", "handling_centred", "handling_downwards",
    "synchronization", "none",
)  # fmt: skip

# The 19 segments that move on their own: the ends of the head and of the wrists are left out.
BONES = chains(
    "LR",
    "root lower_back head",
    "root *_femur *_tibia *_foot *_toe",
    "lower_back *_collar *_humerus *_elbow *_wrist",
)
CHANNELS = ("RX", "RY", "RZ", "TX", "TY", "TZ")
TO_SI = [np.pi / 180] * 3 + [0.001] * 3  # from degrees and millimetres
STRIDE = 4  # frames: the paper works at 50 Hz

NAME = re.compile(r"L\d\d_S(?P<subject>\d\d)_R\d\d_A\d\d_N\d\d_norm_data")
SUBJECTS = range(1, 15)  # those of the first release
TESTED = range(5, 9)


def read(folder: Path) -> list[Split]:
    paths = sorted(path for path in folder.rglob("*.csv") if _subject(path.stem) in SUBJECTS)
    clips = [_clip(path) for path in paths]
    return benchmark.held_out(folder, clips, lambda name: _subject(name) in TESTED)


def _subject(name: str) -> int | None:
    return int(match["subject"]) if (match := NAME.fullmatch(name)) else None


def _clip(path: Path) -> BenchmarkClip:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        header = [fold(cell) for cell in file.readline().split(",")]
        columns = [header.index(fold(joint + channel)) for joint in BONES for channel in CHANNELS]
        values = np.loadtxt(islice(file, 0, None, STRIDE), delimiter=",", usecols=columns, ndmin=2)
        inputs = benchmark.motion(values.reshape(-1, len(BONES), len(CHANNELS)) * TO_SI)
    labels = path.with_name(path.name.replace("norm_data", "labels"))
    with reading(labels), labels.open(encoding="utf-8-sig") as file:
        rows = [line for line in file if line[0].isdigit()]  # all but the header
        actions = [ACTIONS[int(float(row.split(",")[0]))] for row in rows[::STRIDE]]
    return benchmark.checked(path, inputs, actions)
