"""Measures the procedure's follower on HA4M: `python -m research.assembly DATA MODEL1 MODEL2`.

Each model was trained on the cycle of its number, and is run on the other. Steps 3 to 7 are one
reach into a row of boxes, so they are also followed by bins, placed from the cycle trained on.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, Poses
from engines.dest.model import Model
from engines.processor import PacketProcessor
from engines.records import WorkRecord
from engines.stages.spec import SourceSpec
from engines.work.site import Site
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints

STEPS = [f"step{number:02}" for number in range(1, 13)]
AT_BOXES = STEPS[2:7]


def cycle_of(data: str, number: int) -> Poses:
    return Poses.join(list(read_poses(Path(data, f"bench/ha4m-cycle{number}.csv"), Hints(tilt=30))))


def without(poses: Poses, step: str) -> Poses:
    """The step's frames are cut out and time closes up. The whole cycle then follows.

    Only the next pass can show that a last step will not come. Only an earlier pass can show
    that a first step was not done before the watching began.
    """
    rows = np.flatnonzero(np.array(poses.action) != step)
    rows = np.r_[rows, np.arange(len(poses))] if step == STEPS[-1] else rows
    rows = np.r_[np.arange(len(poses)), rows] if step == STEPS[0] else rows
    times = np.arange(len(rows)) * np.diff(poses.t).mean()
    return replace(poses.select(rows), t=times, person=["1"] * len(rows), action=None)


def bins_of(poses: Poses) -> list[dict]:
    """Cubes of `edge calibrate`'s size, where the right wrist is furthest from its rest."""
    wrist, bins = poses.xyz[:, JOINT["right_wrist"]], []
    for step in AT_BOXES:
        path = wrist[np.array(poses.action) == step]
        away = np.linalg.norm(path - np.median(path[[0, -1]], axis=0), axis=1)
        centre = np.median(path[away >= np.percentile(away, 85)], axis=0)
        bins.append({"name": step, "box": [(centre - 0.1).tolist(), (centre + 0.1).tolist()]})
    return bins


def records_of(model: str, poses: Poses, **site: object) -> list[WorkRecord]:
    """Returns the work records of a take, at a site with these bins and procedures."""
    settings = Site.model_validate(site)
    processor = PacketProcessor([SourceSpec("bench")], Model.open(model), settings, runtime="numba")
    return processor.feed("bench", poses).records + processor.close().records


def follow(model: str, poses: Poses, bins: list[dict]) -> tuple[list[WorkRecord], list[str]]:
    """Returns the cycles, and the steps for which an alert was raised."""
    steps = [{"bin": step} if bins and step in AT_BOXES else step for step in STEPS]
    records = records_of(model, poses, bins=bins, procedures=[{"name": "gears", "steps": steps}])
    raised = [r["step"] for r in records if r["type"] == "alert" and r["state"] == "raised"]
    return [record for record in records if record["type"] == "cycle"], raised


def measure(model: str, poses: Poses, bins: list[dict]) -> None:
    working = poses.t[np.isin(poses.action, STEPS)]
    cycles, blamed = follow(model, poses, bins)
    timed = ", ".join(f"{c['duration']:.1f} s (unseen: {c['unseen']})" for c in cycles)
    print(f"  labelled {np.ptp(working):.1f} s, timed {timed}; blamed {blamed}")
    cuts = {step: follow(model, without(poses, step), bins)[1] for step in STEPS}
    wrong = {step: blamed for step, blamed in cuts.items() if blamed != [step]}
    named = sum(step in blamed for step, blamed in cuts.items())
    print(f"  a cut step is named for {named} of 12, and alone for {12 - len(wrong)}; else {wrong}")


def quick_reaches(poses: Poses, bins: list[dict], rate: float) -> NDArray:
    """The cycle is played 3 to 4 times as fast, and filmed at `rate` with five phases.

    Returns how many of its reaches then last 0.2 to 0.33 s, how many of those are found, and how
    many are found that are no reach at its own speed.
    """

    def reaches(take: Poses) -> list[WorkRecord]:
        return [r for r in records_of("warehouse", take, bins=bins) if r["type"] == "reach"]

    known, counts = reaches(poses), np.zeros(3, int)
    for speed, phase in product((3, 3.5, 4), np.arange(5) / 50):
        times = np.arange(phase, poses.t[-1] / speed, 1 / rate)
        frames = poses.select(poses.t.searchsorted(times * speed))
        fast = reaches(replace(frames, t=times - phase, person=["1"] * len(times), action=None))
        found = [
            any(f["bin"] == k["bin"] and abs((f["t"] + phase) * speed - k["t"]) < 1 for f in fast)
            for k in known
        ]
        quick = np.array([0.2 <= reach["duration"] / speed <= 0.335 for reach in known])
        counts += quick.sum(), (quick & found).sum(), len(fast) - sum(found)
    return counts


def main(data: str, *models: str) -> None:
    first, second = cycle_of(data, 1), cycle_of(data, 2)
    for model, learned, other in zip(models, (first, second), (second, first), strict=True):
        for bins in ([], bins_of(learned)):
            print(f"{model}, {'with' if bins else 'without'} bins")
            measure(model, other, bins)
    for rate in (10, 30):
        pairs = (first, second), (second, first)
        quick, found, false = sum(quick_reaches(one, bins_of(other), rate) for one, other in pairs)
        print(f"at {rate} Hz, {found} of {quick} quick reaches are found, and {false} false ones")


if __name__ == "__main__":
    main(*sys.argv[1:])
