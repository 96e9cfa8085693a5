"""The figures on stuck trackers in docs/stations.md, and on bumped cameras in docs/camera.md.

python -m research.real_sensors DATA trackers
python -m research.real_sensors DATA VIDEO_OR_FOLDER...
"""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np

from calibration.camera import Mounting
from calibration.placement import Placement, Rig
from calibration.poses import STANDARD, Poses
from engines.dest.model import Model
from engines.fusion.detections import Detections
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice
from engines.pose.health.verdict import box_around
from engines.runtimes import Graph
from engines.runtimes.graph import open_graph
from engines.tracking.stillness import Stillness
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from research.accuracy.scoring import f1, takes_in
from research.synthetic.bumps import lit, side_lit, turned, view_of, with_a_load
from research.synthetic.views import fuse, stuck

TAKES = ("*/train/*.csv", "*/test/*.csv", "bench/*", "box-lifting/*.csv", "two-kinects/*.csv")
STILL_TAKE = "formats/t-pose.trc"
BEFORE, AFTER = 15, 35  # frames
CHANGES = {
    "pan 1°": partial(turned, pan=1),
    "pan 2°": partial(turned, pan=2),
    "tilt 3°": partial(turned, tilt=3),
    "roll 5°": partial(turned, roll=5),
    "pan 8°": partial(turned, pan=8),
    "pan 25°": partial(turned, pan=25),
    "lights off": partial(lit, gain=0.05),
    "light at 30%": partial(lit, gain=0.3),
    "side light": side_lit,
    "passing load": lambda frame: with_a_load(frame, 0.5, frame.t % 5 / 10),
}


def longest_freeze(poses: Poses) -> float:
    """Seconds for which anyone has shown nothing but jitter."""
    people, longest = {}, 0.0
    for t, person, xyz in zip(poses.t, poses.person, poses.xyz, strict=True):
        last, stillness = people.get(person, (-np.inf, None))
        stillness = stillness if t - last <= 1 else Stillness(t, xyz)
        stillness.update(t, xyz)
        people[person], longest = (t, stillness), max(longest, stillness.frozen_for)
    return longest


def beside_a_stuck_view(take: Poses) -> Poses:
    """A labelled take, fused with a view of it that sticks after 5 s."""
    take = replace(take, xyz=take.xyz[:, : len(STANDARD)], extra=())
    views = [Detections.of(view) for view in (stuck(take, 50), take)]
    poses, _ = fuse(views, Rig((Placement(), Placement())))
    return replace(poses, action=[take.action[row] for row in take.t.searchsorted(poses.t - 1e-3)])


def trackers(data: Path) -> None:
    paths = [path for pattern in (*TAKES, STILL_TAKE) for path in data.glob(pattern)]
    takes = [Poses.join(list(read_poses(p, Hints()))) for p in paths if p.suffix != ".txt"]
    hours = sum(np.diff(take.t).clip(0, 1).sum() for take in takes) / 3600
    print(f"{len(takes)} takes, {hours:.1f} h: longest {max(map(longest_freeze, takes)):.1f} s")
    model, takes = Model.open("warehouse"), takes_in(data / "uw-iom/test")
    fused = list(map(beside_a_stuck_view, takes))
    people = [len(set(poses.person)) for poses in fused]
    print(f"UW-IOM: F1@50 {f1(model, takes):.1f} clean, {f1(model, fused):.1f} fused; {people}")


def alarms_in(path: Path, opener: Callable[..., Graph]) -> tuple[float, list[str], Counter[str]]:
    """Its seconds, its own alarms, and which CHANGES to its picture raise one."""
    estimator = PoseEstimator(FinderChoice("blazepose", hands=False), Mounting(), opener=opener)
    troubles, later, monitor = [], [], None
    for index, frame in enumerate(
        VideoSource(name="a", path=path, speed=None).for_model(10).stream()
    ):
        monitor = deepcopy(estimator.monitor) if index == BEFORE else monitor
        estimate = estimator.estimate(frame)
        troubles.append(estimate.trouble)
        if BEFORE <= index < BEFORE + AFTER:
            later.append((frame, np.array([box_around(p, frame.camera) for p in estimate.pixels])))
    alarms = Counter()
    for name, change in CHANGES.items() if len(later) == AFTER else ():
        changed = deepcopy(monitor)
        for original, boxes in later:
            changed.check(view_of(change(original)), boxes)
            if changed.trouble:
                alarms[name] = 1
                break
    alarms["long enough"] = len(later) == AFTER
    return frame.t, [why for why, _ in groupby(troubles) if why], alarms


def cameras(places: Sequence[Path]) -> None:
    opener, seconds, total = cache(open_graph), 0.0, Counter()
    paths = [path for place in places for path in sorted(place.rglob("*.mp4")) or [place]]
    for path in paths:
        lasted, own, alarms = alarms_in(path, opener)
        seconds, total = seconds + lasted, total + alarms + Counter(own=len(own))
        if own:
            print(path, own)
    print(f"{len(paths)} videos, {seconds:.0f} s: {total['own']} alarms as they are")
    print(f"alarms in {total['long enough']} videos:", {name: total[name] for name in CHANGES})


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    if names == ["trackers"]:
        trackers(Path(folder))
    else:
        cameras([Path(folder, name) for name in names])
