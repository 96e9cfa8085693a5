"""Puts lifted poses in the room: X right, Y ahead and Z up, from the floor under the camera.

A person's size in the picture gives their distance, and their feet give the floor. Keypoints are
slopes here: a pixel's offset from the picture's centre, over the focal length.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.skeleton import ANKLES, HIPS, NECK, PELVIS, SHOULDERS
from engines.keypoints.features import JOINTS, shoulder_centre
from engines.keypoints.history import MAX_GAP_S
from engines.keypoints.network import ELEVATION, LOG_SIZE
from engines.pose.colour.mounting import ANKLE_HEIGHT_M, MAX_SCALE, MIN_SCALE
from engines.runtimes import Floats

# The time constants of the running means.
DISTANCE_S, FLOOR_S, SIZE_S = 0.15, 0.1, 0.4
MAX_TILT_FRAMES = 2000  # that the estimate of the tilt remembers, so that a camera may be moved

CAMERA = np.dtype(
    [
        ("tilt", "f8"),  # radians below the horizon
        ("tilt_frames", "f8"),  # on which that estimate rests; infinite if the tilt was given
        ("height", "f8"),  # metres above the floor, or 0 if it is not known
    ]
)
PLACE = np.dtype(
    [
        ("t", "f8"),  # of the person's last frame
        ("depth", "f8"),  # of their shoulders, along the optical axis, if they are of average size
        ("size", "f8"),  # over the average, which only a calibrated camera can tell
        ("height", "f8"),  # of the camera above their feet
    ]
)
NEWCOMER = np.array((np.nan, 0, 1, 0), PLACE)
_ANKLES, _SHOULDERS, _HIPS = ((left, right) for left, right in (ANKLES, SHOULDERS, HIPS))


@njit(cache=True)
def elevations_of(frames: Floats, cameras: NDArray) -> NDArray[np.float64]:
    """The radians by which the line of sight to each person dips; NaN unless the tilt was given."""
    elevations = np.full(len(frames), np.nan)
    for row in range(len(frames) if np.isinf(cameras[0]["tilt_frames"]) else 0):
        across, down = shoulder_centre(frames[row])
        x, y, z = _ray(across, down, cameras[0]["tilt"])
        elevations[row] = np.arctan2(-z, np.hypot(x, y))
    return elevations


@njit(cache=True)
def place(
    times: NDArray, frames: Floats, scales: Floats, outputs: Floats,
    slots: NDArray, places: NDArray, cameras: NDArray,
) -> Floats:  # fmt: skip
    """Returns the (rows, JOINTS, 3) joints for the network's `outputs`; NaN where not seen."""
    xyz, camera = np.empty((len(times), JOINTS, 3), np.float32), cameras[0]
    for row, t in enumerate(times):
        frame, output, person, joints = frames[row], outputs[row], places[slots[row]], xyz[row]
        elapsed = t - person["t"] if 0 <= t - person["t"] <= MAX_GAP_S else np.inf
        across, down = shoulder_centre(frame)
        tilt = output[ELEVATION] - np.arctan(down / np.hypot(1.0, across))
        camera["tilt_frames"] += camera["tilt_frames"] < MAX_TILT_FRAMES
        camera["tilt"] += (tilt - camera["tilt"]) / camera["tilt_frames"]

        x, y, z = _ray(across, down, camera["tilt"])
        level = np.hypot(x, y)
        sin, cos = x / level, y / level  # of the bearing
        foot, is_foot_seen = _lower_foot(frame, output)
        depth = 1 / (scales[row] * np.exp(output[LOG_SIZE]))
        depth = person["depth"] = _smoothed(person["depth"], depth, elapsed / DISTANCE_S)
        if camera["height"] and is_foot_seen:
            on_floor = _range_on_floor(frame[foot], camera["height"], camera["tilt"])
            size = on_floor / (depth * level + output[3 * foot + 1])
            if MIN_SCALE < size < MAX_SCALE:
                person["size"] = _smoothed(person["size"], size, elapsed / SIZE_S)

        size = person["size"]
        height = ANKLE_HEIGHT_M - size * (depth * z + output[3 * foot + 2])
        if is_foot_seen:
            person["height"] = _smoothed(person["height"], height, elapsed / FLOOR_S)
        elif np.isinf(elapsed):
            person["height"] = camera["height"] or height
        person["t"] = t

        for joint in range(JOINTS):
            right, ahead, up = output[3 * joint], output[3 * joint + 1], output[3 * joint + 2]
            shown = size if _is_reported(frame, joint) else np.nan
            joints[joint, 0] = shown * (depth * x + right * cos + ahead * sin)
            joints[joint, 1] = shown * (depth * y - right * sin + ahead * cos)
            joints[joint, 2] = shown * (depth * z + up) + person["height"]
    return xyz


@njit(cache=True)
def _ray(across: float, down: float, tilt: float) -> tuple[float, float, float]:
    """The way to a keypoint in the room's axes, for a metre along the optical axis."""
    return across, np.cos(tilt) - down * np.sin(tilt), -np.sin(tilt) - down * np.cos(tilt)


@njit(cache=True)
def _range_on_floor(ankle: Floats, height: float, tilt: float) -> float:
    """The metres from under a calibrated camera to an ankle, if that foot is on the floor."""
    x, y, z = _ray(ankle[0], ankle[1], tilt)
    return (height - ANKLE_HEIGHT_M) * np.hypot(x, y) / max(-z, 1e-6)


@njit(cache=True)
def _lower_foot(frame: Floats, output: Floats) -> tuple[int, bool]:
    left, right = _ANKLES
    foot = left if output[3 * left + 2] < output[3 * right + 2] else right
    return foot, not np.isnan(frame[foot, 0])


@njit(cache=True)
def _smoothed(before: float, now: float, time_constants: float) -> float:
    return now + (before - now) * np.exp(-time_constants)


@njit(cache=True)
def _is_reported(frame: Floats, joint: int) -> bool:
    """A joint must have been seen. From the side, though, one shoulder or hip hides the other."""
    if joint in _HIPS:
        return not (np.isnan(frame[_HIPS[0], 0]) and np.isnan(frame[_HIPS[1], 0]))
    return joint in (PELVIS, NECK) or joint in _SHOULDERS or not np.isnan(frame[joint, 0])
