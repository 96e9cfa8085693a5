"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady at rest, and quick in motion."""

import numpy as np

from calibration.kinematics import Array

MIN_CUTOFF_HZ, BETA = 1.5, 12.0  # the cutoff at rest, and its rise in Hz for each m/s
VELOCITY_CUTOFF_HZ = 3.0
MAX_GAP_S = 0.3  # after a longer gap, a joint's last position is of no use


def low_pass_gain(seconds: float | Array, cutoff_hz: float | Array) -> Array:
    """Returns the weight that a first-order low-pass filter gives to a new value."""
    return np.asarray(1 / (1 + 1 / (2 * np.pi * cutoff_hz * seconds)))


class OneEuroFilter:
    """Smooths one person's (joints, 3) positions in metres."""

    def __init__(self, joints: Array) -> None:
        self.joints = joints
        self.velocities = np.zeros_like(joints)  # metres a second

    def update(self, elapsed: float, joints: Array) -> None:
        before = np.where(np.isnan(self.joints) | (elapsed > MAX_GAP_S), joints, self.joints)
        measured = np.nan_to_num(joints - before) / elapsed
        self.velocities += low_pass_gain(elapsed, VELOCITY_CUTOFF_HZ) * (measured - self.velocities)
        cutoff = MIN_CUTOFF_HZ + BETA * np.linalg.norm(self.velocities, axis=1, keepdims=True)
        self.joints = before + low_pass_gain(elapsed, cutoff) * (joints - before)
