"""How well the unit and frame of another program's calibration are found: docs/stations.md.

python -m research.calibration_frames DATA
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.fitting.vertical import angle_between
from calibration.placement import Placement, Rig, rotation_from_angles
from calibration.poses import Poses
from calibration.skeleton import PELVIS
from engines.fusion.alignment.survey import Alignment
from engines.fusion.detections import Detections
from research.accuracy.scoring import takes_in
from research.real_stations import four_cameras
from research.synthetic.views import filmed, fuse, in_first_cameras_frame, restated, rows

SECONDS, TRIALS = 20, 100


def up_error(views: list[Detections], rig: Rig) -> float:
    """Degrees by which up is missed, when the rig is given in its first camera's frame."""
    found = fuse(views, in_first_cameras_frame(rig))[1].aligner.rig
    return float(angle_between(found.placements[0].rotation[2], rig.placements[0].rotation[2]))


def random_stations(take: Poses) -> Iterator[tuple[list[Detections], Rig]]:
    """Stretches of a take at 10 Hz, each through two or three colour cameras at random places."""
    random = np.random.default_rng(0)
    take = rows(take, np.diff((take.t * 10 + 1e-6) // 1, prepend=-1) > 0)
    for start in random.uniform(take.t[0], take.t[-1] - SECONDS, TRIALS):
        part = rows(take, (take.t >= start) & (take.t < start + SECONDS))
        centre = np.nanmean(part.xyz[:, PELVIS], axis=0)
        headings = random.uniform(0, 360) + random.uniform(25, 180, random.integers(2, 4)).cumsum()
        turns = (
            rotation_from_angles(h, random.uniform(5, 45), random.normal(0, 4)) for h in headings
        )
        places = [Placement(r, centre - random.uniform(3.5, 5) * r[:, 1], fov=70) for r in turns]
        views = [
            filmed(one, part, random.uniform(0.92, 1.08), n, 2) for n, one in enumerate(places)
        ]
        yield views, Rig(tuple(places))


def main(data: Path) -> None:
    views, stated = four_cameras(data / "video/four-cameras")
    rig = replace(stated, unknown=None)
    scale = fuse(views, restated(rig, 0.058))[1].aligner.alignment.scale
    print(f"four cameras: up {up_error(views, rig):.1f}° off; 58 mm taken as {1000 * scale:.1f}")

    errors, kept = [], 0
    for views, rig in random_stations(takes_in(data / "hdm05/test")[0]):
        errors.append(up_error(views, rig))
        kept += fuse(views, restated(rig))[1].aligner.alignment == Alignment()
    median, high, worst = np.percentile(errors, [50, 90, 100])
    print(f"HDM05: up {median:.1f}° off, {high:.1f}° at the 90th percentile, {worst:.1f}° at worst")
    print(f"  a calibration in metres with Z up is kept in {kept} of {TRIALS}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
