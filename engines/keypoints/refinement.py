"""Moves a lifted pose's joints towards their keypoints.

The network gives the likeliest pose, which is smoother than the real one. Across the picture, the
keypoints themselves are better, and only depth needs the network.
"""

import numpy as np
from numba import njit

from calibration.skeleton import HEAD, HIPS, NECK, PELVIS, SHOULDERS
from engines.keypoints.features import JOINTS
from engines.keypoints.network import ELEVATION
from engines.runtimes import Floats

GAIN = 0.7  # the share of the way to its keypoint that a joint is moved
SLIP_M = 0.2  # a keypoint this far from its joint may be the detector's slip, and counts half
USUAL_RANGE_M = 5.0  # from the camera, which sets how much larger the nearer joints look

_CENTRES = np.array([[PELVIS, *HIPS], [NECK, *SHOULDERS]])  # each lies between the other two


@njit(cache=True)
def refine(frames: Floats, outputs: Floats) -> None:
    """Changes the network's `outputs` in place. Points in the picture are complex numbers here."""
    found, expected = np.empty(JOINTS, np.complex128), np.empty(JOINTS, np.complex128)
    for row in range(len(frames)):
        frame, output = frames[row], outputs[row]
        sin, cos = np.sin(output[ELEVATION]), np.cos(output[ELEVATION])
        # Detectors differ on where the head is, so it is left as the network has it.
        seen = [joint for joint in range(HEAD + 1, JOINTS) if not np.isnan(frame[joint, 0])]
        found_mean = expected_mean = 0j
        for joint in seen:
            right, ahead, up = output[3 * joint], output[3 * joint + 1], output[3 * joint + 2]
            enlarged = 1 / max(1 + (ahead * cos - up * sin) / USUAL_RANGE_M, 0.5)
            expected[joint] = enlarged * complex(right, -ahead * sin - up * cos)
            found[joint] = complex(frame[joint, 0], frame[joint, 1])
            found_mean += found[joint] / len(seen)
            expected_mean += expected[joint] / len(seen)

        # The scale and the turn that best lay the keypoints over the pose.
        fit, spread = 0j, 1e-30
        for joint in seen:
            found[joint] -= found_mean
            fit += (expected[joint] - expected_mean) * found[joint].conjugate()
            spread += abs(found[joint]) ** 2
        for joint in seen:
            gap = fit / spread * found[joint] + expected_mean - expected[joint]
            gap *= GAIN / (1 + (abs(gap) / SLIP_M) ** 4)
            output[3 * joint] += gap.real
            output[3 * joint + 1] -= gap.imag * sin
            output[3 * joint + 2] -= gap.imag * cos

        for at in 3 * _CENTRES:
            for axis in range(3):
                output[at[0] + axis] = (output[at[1] + axis] + output[at[2] + axis]) / 2
