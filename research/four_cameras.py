"""Scores each view of Pose2Sim's four cameras against their triangulation, beside MediaPipe.

    python -m research.four_cameras DATA/video/four-cameras PYTHON

PYTHON has the package `mediapipe`, which is best kept in an environment of its own.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from calibration.camera import Mounting
from calibration.poses import STANDARD
from engines.pose.estimator import Estimate, PoseEstimator
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from nodes.capture.cameras.video.source import VideoSource

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # which pytest brings

LIMBS, HIPS = STANDARD[3:], [6, 9]
MEDIAPIPE = """
import sys, time, mediapipe, numpy
images, joints = numpy.load(sys.argv[1]), []
with mediapipe.solutions.pose.Pose() as pose:
    pose.process(numpy.zeros_like(images[0]))
    start = time.process_time()
    for image in images:
        found = pose.process(image).pose_world_landmarks
        points = found and [(p.x, p.y, p.z) for p in found.landmark]
        joints.append(points or numpy.full((33, 3), numpy.nan))
    print(time.process_time() - start)
numpy.save(sys.argv[2], numpy.array(joints)[:, [11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28]])
"""


class View:
    """One camera's frames, true mounting, and (frames, 12, 3) reference in its own frame."""

    def __init__(self, folder: Path, number: int) -> None:
        self.frames = list(
            VideoSource(name="a", path=folder / f"cam_0{number}.mp4", speed=None).stream()
        )
        camera = tomllib.loads((folder / "calibration.toml").read_text())[f"cam_0{number}"]
        turn, shift = Rotation.from_rotvec(camera["rotation"]).as_matrix(), camera["translation"]
        level = Mounting.above(turn[:, 2], turn[:, 2] @ np.negative(shift))
        fov = 2 * np.degrees(np.arctan(camera["size"][1] / 2 / camera["matrix"][1][1]))
        self.mounting = Mounting(level.height, level.tilt, level.roll, fov)

        lines = (folder / "reference.trc").read_text().splitlines()
        names = [name.lower() for name in lines[3].split()[2:]]
        markers = np.loadtxt(lines[5:])[:, 2:].reshape(-1, len(names), 3)[..., [2, 0, 1]]
        columns = [names.index(name[0] + name.partition("_")[2]) for name in LIMBS]
        self.reference = markers[:, columns] @ turn.T + shift

    def estimates(self, mounting: Mounting) -> tuple[list[Estimate], float]:
        """And the CPU's seconds for them, with the networks loaded already."""
        estimator = PoseEstimator(FinderChoice("blazepose", hands=False), mounting)
        start = time.process_time()
        return [estimator.estimate(frame) for frame in self.frames], time.process_time() - start

    def errors(self, joints: NDArray) -> NDArray:
        """Mean metres with the hips aligned: as they are, and after the best single rotation."""
        ours, truth = (x - x[:, HIPS].mean(axis=1, keepdims=True) for x in (joints, self.reference))
        ours, truth = ours[seen := np.isfinite(joints[..., 0])], truth[seen]
        turned = Rotation.align_vectors(truth, ours)[0].apply(ours)
        return np.array([np.linalg.norm(x - truth, axis=1).mean() for x in (ours, turned)])

    def position_error(self, estimates: Sequence[Estimate]) -> float:
        """The mean metres by which the pelvis is misplaced in the room."""
        truth = self.mounting.to_room(self.reference[:, HIPS].mean(axis=1))
        return np.linalg.norm([e.poses.xyz[0, 0] for e in estimates] - truth, axis=1).mean()


def in_camera(estimates: Sequence[Estimate]) -> NDArray:
    return np.array([e.mounting.to_camera(e.poses.xyz[0, 3:]) for e in estimates])


def mediapipe(python: str, frames: Sequence[Frame]) -> tuple[NDArray, float]:
    with tempfile.TemporaryDirectory() as folder:
        images, joints = Path(folder, "images.npy"), Path(folder, "joints.npy")
        np.save(images, [frame.colour for frame in frames])
        command = [python, "-c", MEDIAPIPE, images, joints]
        seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        return np.load(joints), seconds


def main(folder: str, python: str) -> None:
    for number in (1, 2, 3, 4):
        view = View(Path(folder), number)
        calibrated, _ = view.estimates(view.mounting)  # also compiles what is timed below
        theirs, their_seconds = mediapipe(python, view.frames)
        found, seconds = view.estimates(Mounting())
        ours, each = in_camera(found), 1000 / len(found)
        print(
            f"view {number}: cm {(100 * view.errors(ours)).round(1)}, MediaPipe "
            f"{(100 * view.errors(np.where(np.isnan(ours), np.nan, theirs))).round(1)}; "
            f"seen {np.isfinite(ours).mean():.0%}; ms {seconds * each:.1f}, MediaPipe "
            f"{their_seconds * each:.1f}; position {view.position_error(found):.2f} m, calibrated "
            f"{view.position_error(calibrated):.2f} m; {found[-1].mounting.describe()}, truly "
            f"{view.mounting.describe()}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
