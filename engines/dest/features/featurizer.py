"""Computes the model's input features from joints, and resamples them to the model's rate.

Each frame is reduced to the directions of its bones in the body's own frame, and a figure is
rebuilt from those with fixed lengths. That removes heading, position, body size and units.

From card format 2 on, a body needs no hips and a tilted sensor is levelled. The pelvis never moves
in the figure, so its row of features then holds the whole body's travel and heights.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.poses import HAND_JOINTS, STANDARD, TORSO, Poses
from calibration.skeleton import HEAD, PELVIS, TORSO_CORNERS
from engines.dest.card import BODY, FEATURES, Card
from engines.dest.features.presence import BEGIN, GLIMPSED, SEEN, STEP, UNSEEN, Moment, Presence
from engines.dest.features.tilt import LEVEL_PRIOR, MAX_COORDINATE_M, levelled, update_up

log = logging.getLogger(__name__)

Floats = NDArray[np.float32]

POSITION_SCALE = 3.0  # per metre: brings the inputs near unit size
VELOCITY_SCALE = 2.0  # per metre a second
UNSEEN_RAMP_S = 0.3  # the time in which a hidden bone's "unseen" feature rises to 1
HOLD_S = 1.0  # a hidden bone keeps its direction this long, and takes as long again to reach rest
SMOOTHING_S = 0.3  # of the travel
HEIGHT_BASELINE_S = 5.0  # the time in which a new shoulder height becomes the usual one
MAX_HIPLESS_ROWS = 20  # before any whole body is seen; a format 1 model then gets a warning
MAX_SPEED = 3.0  # metres a second; anything faster is a jump of the tracker
STANDING_PELVIS_M = 0.8  # the figure's pelvis above its ankles

# The pelvis's row: travel forward and to the left, and its speed; how far the shoulders have
# recently risen; the height of the pelvis and of each hand over the lowest joint; and how long
# no hand has been seen, which reaches 1 after HOLD_S.
FORWARD, LEFTWARD, SPEED, RISEN, PELVIS_HEIGHT, LEFT_HEIGHT, RIGHT_HEIGHT, NO_HAND = range(FEATURES)

_TORSO = tuple(TORSO_CORNERS)  # Numba takes a tuple as a constant, but not a list

# What is kept for each joint of each person. Directions are unit vectors in the body's frame.
_JOINT = np.dtype(
    [
        ("xyz", "f8", 3),  # in the source's frame, with a hidden part of the torso filled in
        ("direction", "f8", 3),  # of the bone, when it was last seen
        ("previous", "f8", 3),  # its direction at the frame before this one
        ("seen", "f8"),  # the time at which it was last seen
        ("figure", "f8", 3),  # the rebuilt joint at the last step
    ]
)
_PERSON = np.dtype(
    [
        ("t", "f8"),
        ("left", "f8", 2),  # the horizontal direction to the person's left
        ("up", "f8", 3),  # in the source's frame
        ("hips_seen", "f8"),  # the time at which a hip was last seen
        ("size", "f8"),  # the person's size divided by the figure's
        ("neck_before", "f8", 3),  # in the source's frame, at the frame before this one
        ("neck", "f8", 3),  # and at the last step
        ("neck_earlier", "f8", 3),  # and at the step before that
        ("travel", "f8", 3),  # FORWARD, LEFTWARD and RISEN, in the figure's metres
        ("stepped", "?"),
    ],
    align=True,
)


class Steps(NamedTuple):
    """The model steps, arrivals and departures of one batch of frames."""

    moments: Sequence[Moment]
    values: Floats  # a row for each STEP among them: features, and after the model, scores
    missed: Floats | None = None  # the same for the steps that people missed while out of sight


class Featurizer:
    """Fills gaps, resamples and computes features for the people of one source."""

    def __init__(self, card: Card, lost_after: float = 1.0) -> None:
        self._rate, self._names = card.rate, card.joints
        self._parents = np.array(card.parents)
        self._rest = np.array([bone.rest for bone in card.layout])
        self._torso = np.array([self._names.index(name) for name in TORSO])
        self._wrists = np.flatnonzero([bone.joint.endswith("wrist") for bone in BODY])
        self._hand_joints = [name for name in self._names if name in HAND_JOINTS]
        self._name, self._format_1 = card.name, card.format < 2
        self._hipless = 0 if self._format_1 else MAX_HIPLESS_ROWS  # counts up to the warning
        self._presence = Presence(card.rate, lost_after, card.delay)
        self._people = np.zeros(0, _PERSON)
        self._joints = np.zeros((0, len(self._names)), _JOINT)
        self._map_columns(())

    def push(self, poses: Poses) -> Steps:
        """Returns the steps that are now due. `values` is (steps, joints, FEATURES), and finite."""
        if self._hand_joints:
            poses = poses.with_hand_joints(self._hand_joints)
        if poses.extra != self._extra:
            self._map_columns(poses.extra)
        xyz, times = np.array(poses.xyz, np.float32, order="C"), np.array(poses.t, np.float64)
        moments: list[Moment] = []
        visibility = _visibility(xyz, self._format_1).tolist()
        if self._hipless < MAX_HIPLESS_ROWS:
            self._warn_of_missing_hips(xyz, visibility)
        rows = enumerate(zip(times.tolist(), poses.person, visibility, strict=True))
        see = self._presence.see
        slots = [see(row, t, who, visible, xyz, moments) for row, (t, who, visible) in rows]
        if self._presence.slots > len(self._people):
            self._people = np.resize(self._people, 2 * self._presence.slots)
            self._joints = np.resize(self._joints, (len(self._people), len(self._names)))

        due, missed = self._schedule(moments, slots)
        features = np.zeros((due[1::3].count(STEP), len(self._names), FEATURES), np.float32)
        _features(
            times, xyz, np.array(slots, np.int64), np.array(due, np.float64),
            self._columns, self._parents, self._rest, self._torso, self._wrists, self._rate,
            self._format_1, self._format_1 or poses.levelled, self._people, self._joints, features,
        )  # fmt: skip
        if missed:
            return Steps(moments, np.delete(features, missed, axis=0), features[missed])
        return Steps(moments, features)

    def end_everyone(self) -> Steps:
        """Ends everyone, as when the source falls silent or stops."""
        nothing = np.empty((0, len(self._names), FEATURES), np.float32)
        return Steps(self._presence.end_everyone(), nothing)

    def _schedule(self, moments: list[Moment], slots: list[int]) -> tuple[list[float], list[int]]:
        """Lists the row, kind and time of each BEGIN and step, and which steps were missed.

        A missed step is interpolated between the frames on either side of its gap.
        """
        due, missed, steps = list[float](), list[int](), 0
        for moment in moments:
            if moment.kind == STEP:
                for back in range(moment.missed, 0, -1):
                    due += moment.row, STEP, moment.t - back / self._rate
                    missed.append(steps)
                    steps += 1
                due += moment.row, STEP, moment.t
                steps += 1
            elif moment.kind == BEGIN and moment.slot == slots[moment.row]:  # or else it continues
                due += moment.row, BEGIN, moment.t
        return due, missed

    def _warn_of_missing_hips(self, xyz: Floats, visibility: list[int]) -> None:
        if SEEN in visibility:
            self._hipless = MAX_HIPLESS_ROWS
        elif (count := self._hipless + (_visibility(xyz, False) == SEEN).sum()) < MAX_HIPLESS_ROWS:
            self._hipless = count
        else:
            self._hipless = MAX_HIPLESS_ROWS
            log.warning(
                "these bodies have no hips, without which the model %s follows nobody: train it "
                "again, or use warehouse",
                self._name,
            )

    def _map_columns(self, extra: Sequence[str]) -> None:
        given = [*STANDARD, *extra]
        self._extra = extra
        self._columns = np.array([given.index(n) if n in given else -1 for n in self._names])


@njit(cache=True, inline="always")
def _is_seen(xyz: Floats, row: int, joint: int) -> bool:
    size = abs(xyz[row, joint, 0]) + abs(xyz[row, joint, 1]) + abs(xyz[row, joint, 2])
    return size < MAX_COORDINATE_M


@njit(cache=True)
def _visibility(xyz: Floats, needs_hips: bool) -> NDArray[np.int64]:
    """Returns UNSEEN, GLIMPSED or SEEN for each row."""
    visibility = np.full(len(xyz), UNSEEN)
    for row in range(len(xyz)):
        shoulders = _is_seen(xyz, row, _TORSO[0]) + _is_seen(xyz, row, _TORSO[1])
        hips = _is_seen(xyz, row, _TORSO[2]) + _is_seen(xyz, row, _TORSO[3])
        if shoulders == 2 and (hips == 2 or not needs_hips):
            visibility[row] = SEEN
        elif shoulders + hips >= 2:
            visibility[row] = GLIMPSED
    return visibility


@njit(cache=True)
def _features(
    times: NDArray, xyz: Floats, slots: NDArray, due: NDArray,
    columns: NDArray, parents: NDArray, rest: NDArray, torso: NDArray, wrists: NDArray, rate: float,
    format_1: bool, is_level: bool, people: NDArray, joint_states: NDArray, out: Floats,
) -> None:  # fmt: skip
    """Updates each row's person, and fills `out` at each STEP in `due`, from `_schedule`."""
    due = due.reshape(-1, 3)
    moment = step = 0
    for row in range(len(times)):
        if slots[row] < 0:
            continue
        person, joints, t = people[slots[row]], joint_states[slots[row]], times[row]
        is_due = moment < len(due) and due[moment, 0] == row
        if is_due and due[moment, 1] == BEGIN:
            moment += 1
            _reset(person, joints)
        if is_level:
            person["up"][0] = person["up"][1] = 0.0
        elif is_due:  # and not at every frame, so that the source's rate changes nothing
            update_up(xyz[row], person["up"])
        for axis in range(3):
            person["neck_before"][axis] = joints[1]["xyz"][axis]
        _store_frame(xyz, row, columns, torso, joints)
        if not format_1:
            _estimate_hips(xyz, row, t, torso, person, joints)
        _update_directions(t, parents, torso, person, joints)
        while moment < len(due) and due[moment, 0] == row:
            at, features = due[moment, 2], out[step]
            _joint_features(at, t, parents, rest, rate, person, joints, features)
            if not format_1:
                _travel_features(at, t, parents, rest, rate, person, joints, features[0])
                _height_features(at, wrists, joints, features[0])
            person["stepped"] = True
            moment, step = moment + 1, step + 1
        person["t"] = t


@njit(cache=True)
def _reset(person: NDArray, joints: NDArray) -> None:
    person["t"], person["hips_seen"], person["stepped"] = -np.inf, -np.inf, False
    person["left"][0], person["left"][1] = 0.0, 1.0
    person["up"][0], person["up"][1], person["up"][2] = 0.0, 0.0, LEVEL_PRIOR
    person["size"], person["travel"][:] = 0.0, 0.0
    for joint in joints:
        joint["seen"] = -np.inf
        for axis in range(3):
            joint["direction"][axis] = joint["previous"][axis] = 0.0
            joint["xyz"][axis] = np.nan


@njit(cache=True)
def _store_frame(xyz: Floats, row: int, columns: NDArray, torso: NDArray, joints: NDArray) -> None:
    """Stores a frame's joints. A hidden corner of the torso moves with those that are seen."""
    for axis in range(3):
        moved, corners = 0.0, 0
        for corner in torso:
            if _is_seen(xyz, row, columns[corner]) and not np.isnan(joints[corner]["xyz"][axis]):
                moved += xyz[row, columns[corner], axis] - joints[corner]["xyz"][axis]
                corners += 1
        for index, column in enumerate(columns):
            if column >= 0 and _is_seen(xyz, row, column):
                joints[index]["xyz"][axis] = xyz[row, column, axis]
            elif index == torso[0] or index == torso[1] or index == torso[2] or index == torso[3]:
                joints[index]["xyz"][axis] += moved / max(corners, 1)
            else:
                joints[index]["xyz"][axis] = np.nan
        # Systems put the pelvis and the neck in different places, so neither is taken as given.
        for centre, left, right in ((0, torso[2], torso[3]), (1, torso[0], torso[1])):
            middle = (joints[left]["xyz"][axis] + joints[right]["xyz"][axis]) / 2
            joints[centre]["xyz"][axis] = middle


@njit(cache=True)
def _estimate_hips(
    xyz: Floats, row: int, t: float, torso: NDArray, person: NDArray, joints: NDArray
) -> None:
    """Puts unknown hips beside the pelvis, or with no pelvis, extends the line from the head."""
    if _is_seen(xyz, row, _TORSO[2]) or _is_seen(xyz, row, _TORSO[3]):
        person["hips_seen"] = t
    if t - person["hips_seen"] <= HOLD_S and not np.isnan(joints[0]["xyz"][0]):
        return
    for axis in range(3):
        neck, pelvis, hip = joints[1]["xyz"][axis], np.nan, np.nan
        if _is_seen(xyz, row, PELVIS):
            pelvis, hip = xyz[row, PELVIS, axis], 0.6 * (joints[torso[0]]["xyz"][axis] - neck)
        elif _is_seen(xyz, row, HEAD):
            pelvis = neck - 2.4 * (xyz[row, HEAD, axis] - neck)
        joints[0]["xyz"][axis] = pelvis
        joints[torso[2]]["xyz"][axis] = pelvis + hip
        joints[torso[3]]["xyz"][axis] = pelvis - hip


@njit(cache=True)
def _update_directions(
    t: float, parents: NDArray, torso: NDArray, person: NDArray, joints: NDArray
) -> None:
    """Finds which way the body faces, and each bone's direction from there."""
    x = y = z = 0.0
    for corner, sign in zip(torso, (1, -1, 1, -1)):  # noqa: B905
        position = joints[corner]["xyz"]
        if not np.isnan(position[0]):
            x, y, z = x + sign * position[0], y + sign * position[1], z + sign * position[2]
    x, y, _ = levelled(x, y, z, person["up"])
    left, width = person["left"], np.hypot(x, y)
    if width > 1e-6:
        left[0], left[1] = x / width, y / width

    for index in range(1, len(parents)):
        joint = joints[index]
        bone = _in_body_frame(joints[parents[index]]["xyz"], joint["xyz"], person)
        length = _distance(joints[parents[index]]["xyz"], joint["xyz"])
        if length > 1e-6:  # false of NaN too
            unbroken = joint["seen"] == person["t"] and person["t"] > -np.inf
            for axis in range(3):
                unit = bone[axis] / length
                joint["previous"][axis] = joint["direction"][axis] if unbroken else unit
                joint["direction"][axis] = unit
            joint["seen"] = t


@njit(cache=True, inline="always")
def _in_body_frame(start: NDArray, end: NDArray, person: NDArray) -> tuple[float, float, float]:
    """Returns the vector between two positions in the body's frame: forward, left and up."""
    x, y, z = levelled(end[0] - start[0], end[1] - start[1], end[2] - start[2], person["up"])
    left = person["left"]
    return x * left[1] - y * left[0], x * left[0] + y * left[1], z


@njit(cache=True, inline="always")
def _distance(start: NDArray, end: NDArray) -> float:
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    return np.sqrt(x * x + y * y + z * z)


@njit(cache=True)
def _joint_features(
    step: float, t: float, parents: NDArray, rest: NDArray, rate: float,
    person: NDArray, joints: NDArray, out: Floats,
) -> None:  # fmt: skip
    """Writes the joints' features at time `step`, between the last frame and the one at `t`."""
    early = min(max((t - step) / (t - person["t"]), 0.0), 1.0)
    for index in range(1, len(parents)):
        joint, bone = joints[index], rest[index]
        length = np.sqrt(bone[0] ** 2 + bone[1] ** 2 + bone[2] ** 2)
        unseen = max(step - joint["seen"], 0.0)
        before = early if joint["seen"] == t else 0.0
        resting = min(max(unseen / HOLD_S - 1, 0.0), 1.0)
        speed = 0.0
        for axis in range(3):
            unit = (1 - before) * joint["direction"][axis] + before * joint["previous"][axis]
            held = length * unit
            position = joints[parents[index]]["figure"][axis] + held + resting * (bone[axis] - held)
            velocity = (position - joint["figure"][axis]) * rate if person["stepped"] else 0.0
            joint["figure"][axis] = position
            out[index, axis] = POSITION_SCALE * position
            out[index, 3 + axis] = VELOCITY_SCALE * velocity
            speed += velocity * velocity
        out[index, 6] = VELOCITY_SCALE * np.sqrt(speed)
        out[index, 7] = min(unseen / UNSEEN_RAMP_S, 1.0)


@njit(cache=True)
def _travel_features(
    step: float, t: float, parents: NDArray, rest: NDArray, rate: float,
    person: NDArray, joints: NDArray, out: Floats,
) -> None:  # fmt: skip
    """Writes how the shoulders move through the room. Every source has shoulders."""
    given = usual = 0.0
    for index in range(2, len(parents)):
        if joints[index]["seen"] == t:
            given += _distance(joints[parents[index]]["xyz"], joints[index]["xyz"])
            usual += np.sqrt(rest[index, 0] ** 2 + rest[index, 1] ** 2 + rest[index, 2] ** 2)
    if usual:
        person["size"] += (given / usual - person["size"]) * (0.05 if person["size"] else 1.0)

    early = min(max((t - step) / (t - person["t"]), 0.0), 1.0)
    neck, travel = person["neck"], person["travel"]
    last = person["neck_earlier"]
    for axis in range(3):
        last[axis], now = neck[axis], joints[1]["xyz"][axis]
        neck[axis] = now + early * (person["neck_before"][axis] - now) if early else now
    if person["stepped"] and person["size"]:
        moved, pace = _in_body_frame(last, neck, person), rate / person["size"]
        pace *= MAX_SPEED / max(pace * _distance(last, neck), MAX_SPEED)
        for axis in range(2):
            travel[axis] += (pace * moved[axis] - travel[axis]) / max(SMOOTHING_S * rate, 1.0)
        travel[2] += pace * moved[2] / rate - travel[2] / max(HEIGHT_BASELINE_S * rate, 1.0)
    out[FORWARD], out[LEFTWARD] = VELOCITY_SCALE * travel[0], VELOCITY_SCALE * travel[1]
    out[SPEED] = VELOCITY_SCALE * np.hypot(travel[0], travel[1])
    out[RISEN] = POSITION_SCALE * min(max(travel[2], -1.5), 1.5)


@njit(cache=True)
def _height_features(step: float, wrists: NDArray, joints: NDArray, out: Floats) -> None:
    """Writes heights over the lowest joint, since few sources know where their floor is."""
    floor = 0.0
    for joint in joints[1:]:
        floor = min(floor, joint["figure"][2])
    left, right = joints[wrists[0]], joints[wrists[1]]
    out[PELVIS_HEIGHT] = POSITION_SCALE * (-floor - STANDING_PELVIS_M)
    out[LEFT_HEIGHT] = POSITION_SCALE * (left["figure"][2] - floor - STANDING_PELVIS_M)
    out[RIGHT_HEIGHT] = POSITION_SCALE * (right["figure"][2] - floor - STANDING_PELVIS_M)
    out[NO_HAND] = min(max(step - max(left["seen"], right["seen"]), 0.0) / HOLD_S, 1.0)
