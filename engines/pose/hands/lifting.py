"""From a hand's pixels to its points in the room."""

import numpy as np

from calibration.camera import Mounting
from calibration.kinematics import Array
from engines.pose.finder import View
from engines.pose.hands.shape import HAND_LENGTH_M, STEADY, WRIST, HandShape

SURFACE_TO_JOINT_M = 0.01
MIN_DEPTH_POINTS = 4
MAX_DEPTH_RATIO = 1.6  # between a measured distance and the one that the hand's size implies
MAX_JOINT_GAP_M = 0.4  # along the view, between a measured distance and the body's arm


def from_depth(view: View, shape: HandShape, joint: Array | None) -> Array | None:
    """Returns (21, 3) points in the room, or None if the depth there is not the hand's.

    The depth at a fingertip is often that of what lies behind. So the depth gives only the
    hand's distance, and the network gives its shape. `joint` is one of its arm, in the room.
    """
    pixels = np.rint(shape.pixels[STEADY]).astype(int)
    inside = ((pixels >= 0) & (pixels < view.depth.shape[::-1])).all(axis=1)
    surface = view.depth[pixels[inside, 1], pixels[inside, 0]]
    distances = (surface - shape.metres[STEADY, 2][inside])[surface > 0]
    if len(distances) < MIN_DEPTH_POINTS:
        return None
    distance = np.percentile(distances, 35) + SURFACE_TO_JOINT_M  # what is wrong lies behind
    ratio = distance * shape.length / (view.camera.fx * HAND_LENGTH_M)
    fits = 1 / MAX_DEPTH_RATIO < ratio < MAX_DEPTH_RATIO
    if joint is not None:
        fits = fits or abs(view.mounting.to_camera(joint)[2] - distance) < MAX_JOINT_GAP_M
    points = view.camera.deproject(shape.pixels, distance + shape.metres[:, 2])
    return view.mounting.to_room(points) if fits else None


def from_joint(shape: HandShape, joint: Array, pixel: Array, mounting: Mounting) -> Array:
    """Returns (21, 3) points in the room, as far away as a `joint` of the arm at its `pixel`."""
    across = (shape.pixels[WRIST] - pixel) * HAND_LENGTH_M / shape.length
    return np.asarray(joint + (shape.metres + np.append(across, 0)) @ mounting.rotation.T)
