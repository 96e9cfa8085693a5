"""A figure of known angles, built by turning each bone from its parent as a skeleton is posed."""

import numpy as np

from calibration.poses import STANDARD

X, Y, Z = np.eye(3)  # forwards, left and up


def turn(axis, degrees):
    """The matrix of a right-handed rotation."""
    k, angle = np.cross(np.eye(3), axis), np.radians(degrees)
    return np.eye(3) + np.sin(angle) * k + (1 - np.cos(angle)) * k @ k


def figure(heading=0, size=1.0, at=(0, 0), arm_plane=0, hidden=(), **angles):
    """(15, 3), standing on Z = 0. An `arm_plane` of 0 raises the arms forwards, and 90 sideways."""

    def angle(name):
        return angles.pop(name, 0)

    trunk = turn(Y, angle("trunk_flexion")) @ turn(X, angle("trunk_side_bend"))
    trunk = trunk @ turn(Z, angle("trunk_twist"))
    joints = {"pelvis": np.zeros(3), "neck": trunk @ (0.52 * Z)}
    joints["head"] = joints["neck"] + trunk @ turn(Y, angle("neck_flexion")) @ (0.18 * Z)
    for side, sign in (("left", 1), ("right", -1)):
        arm = trunk @ turn(Z, sign * arm_plane) @ turn(-Y, angle(f"{side}_arm_elevation"))
        forearm = arm @ turn(-Y, angle(f"{side}_elbow_flexion"))
        shoulder, hip = trunk @ (0.48 * Z + sign * 0.18 * Y), sign * 0.1 * Y
        elbow, half = shoulder - arm @ (0.29 * Z), angle(f"{side}_knee_flexion") / 2
        knee = hip - turn(-Y, half) @ (0.42 * Z)
        wrist, ankle = elbow - forearm @ (0.25 * Z), knee - turn(Y, half) @ (0.42 * Z)
        parts = {"shoulder": shoulder, "elbow": elbow, "wrist": wrist}
        parts |= {"hip": hip, "knee": knee, "ankle": ankle}
        joints |= {f"{side}_{part}": place for part, place in parts.items()}
    assert not angles, f"no such angles: {angles}"

    xyz = np.array([joints[name] for name in STANDARD])
    xyz[:, 2] += 0.08 - min(joints["left_ankle"][2], joints["right_ankle"][2])
    xyz = size * xyz @ turn(Z, heading).T + [*at, 0]
    xyz[[name.endswith(tuple(hidden)) for name in STANDARD]] = np.nan
    return xyz.astype(np.float32)


def both(**angles):
    """The same angles for the left side and the right."""
    return {f"{side}_{name}": v for name, v in angles.items() for side in ("left", "right")}
