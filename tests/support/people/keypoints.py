"""A simulated worker as a 2D detector sees them."""

import numpy as np

from calibration.layouts import built_in
from calibration.poses import JOINT, SOLE_PERSON, Poses
from calibration.retarget import Skeleton
from calibration.skeleton import HEAD, NECK
from edge.api.memory import read_joints
from nodes.files.hints import Hints
from research.keypoints.views import CAMERA, View
from tests.support.pipeline import work

COCO = built_in()["coco"].order
SIZE = CAMERA.width, CAMERA.height


def worker(seed=3, seconds=20, rate=10):
    t, xyz, actions = work(seed, seconds, rate)
    return Poses(t, [SOLE_PERSON] * len(t), xyz, (), actions)


def detected(take, bearing=60, tilt=15, noise=1.0, distance=6.0):
    """(rows, 17, 3) in COCO's order, rounded as files hold them."""
    view = View(bearing, tilt, distance, noise)
    return view.keypoints(take, np.random.default_rng(0)).round(2)


def in_layout(keypoints, layout):
    """COCO's keypoints in another layout's order. Those that it adds are at the head."""
    order = built_in()[layout].order
    one_hot = np.eye(len(order))[..., None].repeat(3, axis=-1) + 1
    joints = Skeleton(order, built_in()[layout]).retarget(one_hot)[:, HEAD + 1 : len(JOINT), 0]
    names = [list(JOINT)[HEAD + 1 + row.argmax()] if row.max() > 1.9 else "nose" for row in joints]
    return keypoints[:, [COCO.index(name) for name in names]]


def lifted(keypoints, **hints):
    return Poses.join(list(read_joints(keypoints, Hints(**{"layout": "coco", "rate": 10} | hints))))


def shapes(poses):
    return poses.xyz - poses.xyz[:, NECK, None]
