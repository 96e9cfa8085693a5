"""The lifting network's input: a person's keypoints now and at fixed times in the past.

Each frame is centred on its shoulders, and all are divided by the person's size. So neither the
picture's size, nor the place in it, nor the frame rate reaches the network.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import STANDARD
from calibration.skeleton import HEAD, HIPS, SHOULDERS, SIDE_SEGMENTS
from engines.runtimes import Floats

LAGS_S = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)  # how old each frame of a window is
JOINTS = len(STANDARD)
# For each frame, how far its shoulders are from the newest frame's, then x, y and "not seen" from
# the head on. The pelvis and the neck, which come first, are left out: most detectors have neither.
PER_FRAME = 2 + 3 * (JOINTS - HEAD)
FEATURES = len(LAGS_S) * PER_FRAME + 2  # the last two: "the elevation is known", and its radians
NO_SCALE = 1e-9  # of keypoints that make up no bone

_LEFT, _RIGHT = SHOULDERS
_BONES = np.array([SHOULDERS, HIPS, *SIDE_SEGMENTS[0], *SIDE_SEGMENTS[1]])
_USUAL_LENGTHS = np.array([0.25, 0.14, *[0.46, 0.24, 0.18, 0.37, 0.37] * 2])  # metres, as pictured
_MAX_VALUE = 4.0  # a keypoint that is further off than this is a detector's slip


@njit(cache=True)
def shoulder_centre(frame: Floats) -> tuple[float, float]:
    """The pixel between the shoulders of a (JOINTS, 2) frame, or at the only one that is seen."""
    left = _RIGHT if np.isnan(frame[_LEFT, 0]) else _LEFT
    right = _LEFT if np.isnan(frame[_RIGHT, 0]) else _RIGHT
    return (frame[left, 0] + frame[right, 0]) / 2, (frame[left, 1] + frame[right, 1]) / 2


@njit(cache=True)
def apparent_scale(frames: Floats) -> float:
    """About how many pixels a metre spans at the person in (frames, JOINTS, 2)."""
    pixels = metres = 0.0
    for frame in frames:
        for bone in range(len(_BONES)):
            upper, lower = _BONES[bone, 0], _BONES[bone, 1]
            x, y = frame[upper, 0] - frame[lower, 0], frame[upper, 1] - frame[lower, 1]
            if not np.isnan(x):
                pixels, metres = pixels + np.sqrt(x * x + y * y), metres + _USUAL_LENGTHS[bone]
    return max(pixels / max(metres, 1e-9), NO_SCALE)


@njit(cache=True)
def write_features(window: Floats, elevation: float, out: Floats) -> float:
    """Fills `out` from a window of (LAGS_S, JOINTS, 2) pixels, and returns its apparent scale.

    Each frame has a shoulder and a bone. `elevation` is the angle by which the line of sight to
    the person dips, in radians, or NaN if it is not known.
    """
    scale, (now_x, now_y) = apparent_scale(window), shoulder_centre(window[0])
    for lag, frame in enumerate(window):
        (x, y), at = shoulder_centre(frame), lag * PER_FRAME
        out[at], out[at + 1] = _limited((x - now_x) / scale), _limited((y - now_y) / scale)
        for joint in range(HEAD, JOINTS):
            place, seen = at + 2 + 3 * (joint - HEAD), not np.isnan(frame[joint, 0])
            out[place] = _limited((frame[joint, 0] - x) / scale) if seen else 0.0
            out[place + 1] = _limited((frame[joint, 1] - y) / scale) if seen else 0.0
            out[place + 2] = not seen
    known = not np.isnan(elevation)
    out[FEATURES - 2], out[FEATURES - 1] = known, elevation if known else 0.0
    return scale


@njit(cache=True, inline="always")
def _limited(value: float) -> float:
    return min(max(value, -_MAX_VALUE), _MAX_VALUE)


@njit(cache=True)
def features_of(windows: Floats, elevations: NDArray[np.float64]) -> tuple[Floats, Floats]:
    """The (rows, FEATURES) features and (rows,) apparent scales of many windows."""
    features = np.empty((len(windows), FEATURES), np.float32)
    scales = np.empty(len(windows), np.float32)
    for row in range(len(windows)):
        scales[row] = write_features(windows[row], elevations[row], features[row])
    return features, scales
