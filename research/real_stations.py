"""The figures of docs/stations.md, which the tests hold to their targets.

python -m research.real_stations DATA
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.placement import Rig
from calibration.poses import JOINT, STANDARD, Poses
from engines.dest.model import Model
from engines.fusion.body import OTHER_END
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.fusion.registration import register
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.detections import read_detections
from nodes.files.station_calibration import read_rig
from research.accuracy.scoring import f1, takes_in
from research.synthetic.views import fuse, poor_views, rows

LIMBS = [JOINT[name] for name in STANDARD if name.endswith(("elbow", "wrist", "knee", "ankle"))]


def placed_and_fused(views: Sequence[Poses]) -> tuple[Poses, Fusion, Rig]:
    """As `--fuse` with no calibration. Gives the people, the Fusion and the rig."""
    detections = [Detections.of(view) for view in views]
    rig = register("ab", detections).rig
    return *fuse(detections, rig), rig


def bone_spread(poses: Poses) -> NDArray:
    """Metres: the standard deviation of each of the limbs' eight bones."""
    lengths = np.linalg.norm(poses.xyz[:, LIMBS] - poses.xyz[:, OTHER_END[LIMBS]], axis=2)
    return np.nanstd(lengths, axis=0)


def four_cameras(folder: Path) -> tuple[list[Detections], Rig]:
    """Each video's detections, and the rig of Pose2Sim's calibration."""
    videos = [VideoSource(name=p.stem, path=p, speed=None) for p in sorted(folder.glob("*.mp4"))]
    views = [Detections.join(list(filter(None, read_detections(video)))) for video in videos]
    return views, read_rig(folder / "calibration.toml", videos)


def on_the_treadmill(poses: Poses) -> Poses:
    return rows(poses, np.linalg.norm(np.nanmean(poses.xyz[..., :2], 1) - (-1.1, 0), axis=1) < 1.5)


def reference_errors(poses: Poses, folder: Path) -> NDArray:
    """(frames, 12) metres from Pose2Sim's own shoulders, elbows, wrists, hips, knees and ankles."""
    lines = (folder / "reference.trc").read_text().splitlines()
    names = [name.lower() for name in lines[3].split()[2:]]
    markers = np.loadtxt(lines[5:])[:, 2:].reshape(-1, len(names), 3)[..., [2, 0, 1]]
    columns = [names.index(name[0] + name.partition("_")[2]) for name in STANDARD[3:]]
    truth = markers[np.rint(poses.t * 60).astype(int)][:, columns]
    return np.linalg.norm(poses.xyz[:, 3:] - truth, axis=2)


def through_poor_views(take: Poses, seed: int) -> Poses:
    """A labelled take, cut into two poor views and fused again with no calibration."""
    poses, _, _ = placed_and_fused(poor_views(take, seed))
    nearest = take.t.searchsorted(poses.t - 0.05).clip(max=len(take) - 1)
    return replace(poses, action=[take.action[row] for row in nearest])


def main(data: Path) -> None:
    views = takes_in(data / "two-kinects")
    poses, _, rig = placed_and_fused(views)
    spreads = [round(100 * float(bone_spread(one).mean()), 1) for one in (*views, poses)]
    print(f"two Kinects: b {rig.placements[1].describe()}; people {set(poses.person)}")
    print(f"  longest gap {np.diff(poses.t).max():.2f} s; bones' cm in a, b, fused: {spreads}")

    folder = data / "video/four-cameras"
    poses = on_the_treadmill(fuse(*four_cameras(folder))[0])
    errors = 100 * reference_errors(poses, folder)
    print(f"four cameras: people {set(poses.person)} in {len(poses)} frames; ", end="")
    print(f"{np.isfinite(errors).mean():.1%} of joints; median {np.nanmedian(errors):.1f} cm")

    model, takes = Model.open("warehouse"), takes_in(data / "uw-iom/test")
    fused = [through_poor_views(take, seed) for seed, take in enumerate(takes)]
    print(f"UW-IOM: F1@50 {f1(model, takes):.1f} clean, {f1(model, fused):.1f} fused")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
