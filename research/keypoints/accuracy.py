"""The accuracy in docs/keypoints.md.

python -m research.keypoints.accuracy DATA [views|videos]
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.angles import ANGLES, joint_angles
from calibration.poses import STANDARD, Poses
from calibration.skeleton import HEAD, NECK
from edge.api.memory import read_joints
from edge.training.dataset import read_renaming
from engines.dest.model import Model
from engines.keypoints.lifter import Lifter
from engines.keypoints.picture import KeypointPicture
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from research.accuracy import scoring
from research.keypoints.motions import turned
from research.keypoints.views import View

BEARINGS, TILTS = range(0, 360, 45), (0, 12, 24, 35)
HIDDEN = {"knees and ankles": range(13, 17), "hips and legs": range(11, 17)}  # in COCO's order
VIDEOS = ("four-cameras/*.mp4", "one-by-one.mp4", "seated-checkout.mp4", "home/*.mp4")
COMPARED_ANGLES = ("trunk_flexion", "left_arm_elevation", "left_knee_flexion")


def warehouse_takes(folder: Path) -> list[Poses]:
    """UW-IOM's people, with the bundled model's actions."""
    names = read_renaming(folder.parent / "warehouse-actions.csv")
    return [replace(t, action=[names[a] for a in t.action or ()]) for t in scoring.takes_in(folder)]


def seen_from(view: View, takes: Sequence[Poses], hidden: Sequence[int] = ()) -> list[Poses]:
    """The takes, projected and then lifted as an array is, with no hint of the camera."""
    random, found = np.random.default_rng([int(view.bearing), int(view.tilt)]), []
    for take in takes:
        keypoints = view.keypoints(take, random)
        keypoints[:, list(hidden), 2] = 0.05
        poses = Poses.join(list(read_joints(keypoints, Hints(layout="coco", rate=10))))
        found.append(replace(poses, action=take.action))
    return found


def print_views(data: Path) -> None:
    model, takes = Model.open("warehouse"), warehouse_takes(data / "uw-iom/test")
    print(f"3D: F1@50 {scoring.f1(model, takes):.1f}")
    for tilt in (*TILTS, 60):
        lifted = [seen_from(View(bearing, tilt), takes) for bearing in BEARINGS]
        scores = [scoring.f1(model, view) for view in lifted]
        pooled = [take for view in lifted for take in view]
        counts, picks = (
            scoring.evaluated(model, pooled).report()["counts"],
            scoring.handling_f1(model, pooled),
        )
        print(f"{tilt}°: {np.round(scores, 1)}, mean {np.mean(scores):.1f}, handling {picks:.1f}")
        print("   ", {action: own for action, own in counts.items() if action.startswith("pick")})
    for name, hidden in HIDDEN.items():
        views = (seen_from(View(bearing, 24), takes, hidden) for bearing in BEARINGS)
        print(f"no {name}: {np.mean([scoring.f1(model, view) for view in views]):.1f}")


def from_its_pixels(video: Poses) -> Poses:
    """Lifts the pixels of the joints that a video's own 3D reports."""
    assert video.pixels is not None
    pixels = np.where(np.isnan(video.xyz[..., :1]), np.nan, video.pixels)[:, : len(STANDARD)]
    keypoints = np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(float)
    return Lifter(KeypointPicture(video.image_size)).lift(video.t, video.person, keypoints)


def joint_errors(found: Poses, truth: Poses) -> NDArray:
    """The metres between each pair of joints, with the shoulders, size and heading aligned."""
    ours, theirs = ((p.xyz[:, : len(STANDARD)] - p.xyz[:, NECK, None]) for p in (found, truth))
    ours, theirs = ours + 0 * theirs, theirs + 0 * ours  # a joint that one lacks is left out
    plans = [xyz[..., 0] + 1j * xyz[..., 1] for xyz in (ours, theirs)]
    ours = turned(ours, np.angle([np.nansum(plans[1] * plans[0].conj())]))
    size = np.sqrt(np.nansum(theirs**2) / np.nansum(ours**2))
    return np.linalg.norm(size * ours - theirs, axis=-1)[:, HEAD:]


def actions_of(model: Model, poses: Poses) -> NDArray:
    """The action in each row, or "" where nobody is followed."""
    actions, evaluation = np.full(len(poses), "", object), scoring.evaluated(model, [])
    for person in set(poses.person):
        own = np.array(poses.person) == person
        for change in scoring.changes_of(evaluation, poses.select(own)):
            actions[own & (poses.t >= change.t)] = change.action if change.kind == "start" else ""
    return actions


def print_videos(data: Path) -> None:
    model, columns = Model.open("warehouse"), [list(ANGLES).index(a) for a in COMPARED_ANGLES]
    for pattern in VIDEOS:
        errors, angles, pairs = [], [], []
        for path in sorted((data / "video").glob(pattern)):
            video = Poses.join(list(read_poses(path, Hints(), model_rate=model.card.rate)))
            lifted = from_its_pixels(video)
            errors.append(joint_errors(lifted, video))
            angles.append(np.abs(joint_angles(lifted.xyz) - joint_angles(video.xyz))[:, columns])
            pairs.append(np.c_[actions_of(model, lifted), actions_of(model, video)])
            print("   ", path.name, *(list(dict.fromkeys(filter(None, a))) for a in pairs[-1].T))
        ours, theirs = (both := np.vstack(pairs))[both[:, 1] != ""].T
        print(
            f"{pattern}: {len(ours)} frames, joints {100 * np.nanmean(np.vstack(errors)):.1f} cm, "
            f"angles {np.nanmedian(np.vstack(angles), axis=0).round()}, "
            f"same action {100 * np.mean(ours == theirs):.0f}%"
        )


if __name__ == "__main__":
    parts = {"views": print_views, "videos": print_videos}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
