"""One motion, as each system would express it. None of this is read from the layouts."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.poses import JOINT, STANDARD, Poses
from engines.simulation.worker import Worker
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints

LIMBS = slice(3, len(STANDARD))
PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")


class Take(NamedTuple):
    t: np.ndarray
    xyz: np.ndarray  # (frames, STANDARD, 3) metres, Z up


def simulated(seconds=20, rate=10, seed=1):
    t = np.arange(seconds * rate) / rate
    return Take(t, Worker(seed).perform(t)[0].astype(float))


def read(path, **hints):
    return Poses.join(list(read_poses(path, Hints(**hints))))


def recorded(path, seconds=np.inf):
    poses = read(path)
    rows = poses.t < seconds
    return Take(poses.t[rows], poses.xyz[rows, : len(STANDARD)].astype(float))


def y_up(xyz):
    return xyz[..., [0, 2, 1]] * [1, 1, -1]


def assert_same_limbs(found, expected, within=1e-3):
    np.testing.assert_allclose(found[:, LIMBS], expected[:, LIMBS], atol=within)


class System(NamedTuple):
    sided: str  # a joint's name, from its side and its part
    parts: str  # the collar bone or "-", then its names for PARTS
    centres: str  # its pelvis, neck and head, or "-"
    others: str = ""  # more of its names, to be put at the chest


SYSTEMS = {
    "standard": System("{side}_{}", "- shoulder elbow wrist hip knee ankle", "pelvis neck head"),
    "kinect-v1": System(
        "{}{Side}",
        "- Shoulder Elbow Wrist Hip Knee Ankle",
        "HipCenter ShoulderCenter Head",
        "Spine",
    ),
    "kinect-v2": System(
        "{}{Side}",
        "- Shoulder Elbow Wrist Hip Knee Ankle",
        "SpineBase Neck Head",
        "SpineMid SpineShoulder HandTipLeft HandTipRight ThumbLeft ThumbRight",
    ),
    "azure-kinect": System(
        "{}_{SIDE}",
        "CLAVICLE SHOULDER ELBOW WRIST HIP KNEE ANKLE",
        "PELVIS NECK HEAD",
        "SPINE_NAVEL SPINE_CHEST HANDTIP_LEFT HANDTIP_RIGHT THUMB_LEFT THUMB_RIGHT NOSE",
    ),
    "coco": System(
        "{side}_{}", "- shoulder elbow wrist hip knee ankle", "- - nose", "left_eye right_eye"
    ),
    "openpose": System(
        "{S}{}",
        "- Shoulder Elbow Wrist Hip Knee Ankle",
        "MidHip Neck Nose",
        "LEye REye LBigToe RBigToe LHeel RHeel",
    ),
    "halpe": System(
        "{S}{}",
        "- Shoulder Elbow Wrist Hip Knee Ankle",
        "Hip Neck Head",
        "LBigToe RBigToe LSmallToe RSmallToe LHeel RHeel",
    ),
    "blazepose": System(
        "{side}_{}",
        "- shoulder elbow wrist hip knee ankle",
        "- - nose",
        "left_eye left_eye_inner left_eye_outer right_eye right_eye_inner right_eye_outer "
        "mouth_left mouth_right left_pinky right_pinky left_heel right_heel",
    ),
    "zed-34": System(
        "{SIDE}_{}",
        "CLAVICLE SHOULDER ELBOW WRIST HIP KNEE ANKLE",
        "PELVIS NECK HEAD",
        "NAVAL_SPINE CHEST_SPINE LEFT_HANDTIP RIGHT_HANDTIP LEFT_THUMB RIGHT_THUMB LEFT_HEEL "
        "RIGHT_HEEL",
    ),
    "smpl": System(
        "{side}_{}",
        "collar shoulder elbow wrist hip knee ankle",
        "pelvis neck head",
        "spine1 spine2 spine3 left_foot right_foot left_hand right_hand",
    ),
    "mixamo": System(
        "{Side}{}", "Shoulder Arm ForeArm Hand UpLeg Leg Foot", "Hips Neck Head", "Spine"
    ),
    "qualisys": System(
        "{Side}{}",
        "Shoulder Arm ForeArm Hand UpLeg Leg Foot",
        "Hips Neck Head",
        "Spine LeftForeArmRoll RightForeArmRoll",
    ),
    "motive": System(
        "{S}{}", "Shoulder UArm FArm Hand Thigh Shin Foot", "Hip Neck Head", "Ab Chest"
    ),
    "xsens": System(
        "{Side}{}",
        "Shoulder UpperArm ForeArm Hand UpperLeg LowerLeg Foot",
        "Pelvis Neck Head",
        "L5 L3 T12 T8 LeftToe RightToe",
    ),
    "bvh-joints": System(
        "{Side}{}", "Collar Shoulder Elbow Wrist Hip Knee Ankle", "Hips Neck Head", "Chest"
    ),
    "unreal": System("{}_{s}", "clavicle upperarm lowerarm hand thigh calf foot", "pelvis - head"),
    "biped": System("Bip01 {S} {}", "Clavicle UpperArm Forearm Hand Thigh Calf Foot", "- - -"),
    "poser": System("{s}{}", "Collar Shldr ForeArm Hand Thigh Shin Foot", "hip neck head"),
    "blender": System("{}.{S}", "shoulder upper_arm forearm hand thigh shin foot", "- - -"),
}


def express(xyz, system):
    """Each of the system's names, with its track and its parent's name. Parents come first."""
    sided, parts, centres, others = SYSTEMS[system]
    pelvis, neck, head = xyz[:, :3].swapaxes(0, 1)
    root, top, skull = centres.split()
    spine = neck - pelvis
    joints = {root: (pelvis + 0.1 * spine, None)}
    chest = root
    for name in others.split():
        joints[name], chest = (pelvis + 0.7 * spine, chest), name
    joints[top] = (neck + 0.15 * spine, chest)
    joints[skull] = (head, top)
    for side in ("left", "right"):
        words = {"side": side, "Side": side.title(), "SIDE": side.upper()}
        words |= {"s": side[0], "S": side[0].upper()}
        collar, *names = (p if p == "-" else sided.format(p, **words) for p in parts.split())
        joints[collar] = (0.8 * neck + 0.2 * xyz[:, JOINT[f"{side}_shoulder"]], chest)
        parents = (collar, *names[:2], root, *names[3:5])
        for part, name, parent in zip(PARTS, names, parents, strict=True):
            joints[name] = (xyz[:, JOINT[f"{side}_{part}"]], parent)
    joints.pop("-", None)
    return joints


def tracks(xyz, system="standard"):
    return {name: track for name, (track, _) in express(xyz, system).items()}


def relative(joints):
    """Each bone's offset and rotation in its parent's frame, with the bones turned at random."""
    random = np.random.default_rng(0)
    turned = {
        name: Rotation.from_quat(random.normal(size=(len(track), 4)))
        for name, (track, _) in joints.items()
    }
    return {
        name: (track, turned[name])
        if parent is None
        else (
            turned[parent].inv().apply(track - joints[parent][0]),
            turned[parent].inv() * turned[name],
        )
        for name, (track, parent) in joints.items()
    }


def body_frame(xyz):
    """(frames, 3) each: towards the left hip, up the trunk, and forwards."""
    left = xyz[:, JOINT["left_hip"]] - xyz[:, JOINT["right_hip"]]
    up = xyz[:, JOINT["neck"]] - xyz[:, JOINT["pelvis"]]
    return [v / np.linalg.norm(v, axis=1, keepdims=True) for v in (left, up, np.cross(left, up))]


def placed(xyz, hips=(0, 0), shoulders=(0, 0)):
    """With each pair moved outwards and up the trunk by so many metres."""
    (left, up, _), xyz = body_frame(xyz), xyz.copy()
    for part, (outwards, upwards) in (("hip", hips), ("shoulder", shoulders)):
        for side, sign in (("left", 1), ("right", -1)):
            xyz[:, JOINT[f"{side}_{part}"]] += sign * outwards * left + upwards * up
    return xyz


def skin_markers(xyz):
    """Plug-in Gait's markers, each so many metres outwards, up and forwards from a joint."""
    places = {
        "ASI": ("hip", 0.035, 0.08, 0.05),
        "PSI": ("hip", -0.04, 0.09, -0.12),
        "SHO": ("shoulder", 0, 0.045, 0),
        "ELB": ("elbow", 0.04, 0, 0),
        "WRA": ("wrist", 0.03, 0, 0),
        "WRB": ("wrist", -0.03, 0, 0),
        "KNE": ("knee", 0.055, 0, 0),
        "ANK": ("ankle", 0.04, 0, 0),
    }
    left, up, forwards = body_frame(xyz)
    return {
        side[0].upper() + name: xyz[:, JOINT[f"{side}_{part}"]]
        + (sign * out * left + rise * up + ahead * forwards)
        for name, (part, out, rise, ahead) in places.items()
        for side, sign in (("left", 1), ("right", -1))
    }
