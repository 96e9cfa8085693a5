"""Times `edge study` on a long shift: `python -m research.study_speed DATA`.

The shift is one person's five real lifts, played in a random order and at a random pace.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from calibration.poses import STANDARD
from research.study import box_take, study_of

RATE = 30
COLUMNS = [f"{joint}_{axis}" for joint in STANDARD for axis in "xyz"]


def write_shift(data: Path, path: Path, hours: float) -> int:
    """Returns the number of lifts."""
    take, random = box_take(data, "s2"), np.random.default_rng(0)
    cycles, frames, lifts = study_of(take).cycles, 0, 0
    with path.open("w") as file:
        print("t", *COLUMNS, sep=",", file=file)
        while frames < hours * 3600 * RATE:
            cycle = cycles[random.integers(len(cycles))]
            times = np.arange(cycle.start, cycle.end, random.uniform(0.85, 1.15) / RATE)
            xyz = take.xyz[take.t.searchsorted(times).clip(max=len(take) - 1), : len(STANDARD)]
            xyz = xyz.reshape(len(times), -1) + random.normal(0, 0.005, (len(times), len(COLUMNS)))
            table = pd.DataFrame(xyz, (frames + np.arange(len(times))) / RATE).round(4)
            table.rename(index="{:.4f}".format).to_csv(file, header=False)
            frames, lifts = frames + len(times), lifts + 1
    return lifts


def run_study(path: Path, out: Path) -> str:
    command = [sys.executable, "-m", "edge", "study", str(path), "--out", str(out)]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    began = time.perf_counter()
    *_, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    seconds = time.perf_counter() - began
    timed = (pd.read_csv(out / "cycles.csv").status == "timed").sum()
    return f"{timed} timed, in {seconds:.1f} s and {usage.ru_maxrss / 1e3:.0f} MB"


def main(data: Path) -> None:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "shift.csv")
        for hours in 0.1, 0.1, 2, 4, 8:  # the first may compile
            lifts = write_shift(data, path, hours)
            print(f"{hours} h, {lifts} lifts: {run_study(path, Path(scratch, 'study'))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
