"""A made-up warehouse worker, who walks, bends, picks, carries and places in a varied order.

The work is a script of keyframes, written just ahead of the clock and forgotten behind it.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.kinematics import Array
from calibration.poses import STANDARD
from calibration.skeleton import ANKLES, ARMS, HEAD, LEGS, NECK, SIDES

# A keyframe is a vector of these. Angles are in radians; a hand is (forward, outward, up) from
# its shoulder, in arm lengths; `gait` runs from 0 (standing) to 1, and `paces` counts steps taken.
# `lunge` puts the left foot ahead; `lift` and `swing` scale a walk's knees and arms.
X, Y, HEADING, LEAN, SQUAT, GAIT, PACES, LUNGE, LIFT, SWING = range(10)
HANDS = {"left": slice(10, 13), "right": slice(13, 16)}

HANGING = (0.08, 0.1, -0.95)
HOLDING = (0.36, 0.02, -0.58)
# For each shelf: the hands, the lean and the squat.
SHELVES = {
    "high": ((0.5, 0.15, 0.72), -0.03, 0.0),
    "mid": ((0.64, 0.15, -0.58), 0.13, 0.03),
    "low": ((0.5, 0.12, -0.8), 1.05, 0.7),
}
FLOOR_RADIUS_M = 1.5  # metres from the origin, along X and Y, within which the worker stays
TRUNK_M, ARM_M, LEG_M, SHOULDER_M, HIP_M, HEAD_M = 0.5, 0.54, 0.84, 0.18, 0.1, 0.2


class Worker:
    """A simulated worker. One seed gives the same work, however the times are split into calls."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._reset()

    def perform(self, times: Array) -> tuple[NDArray[np.float32], list[str]]:
        """Returns (times, 15, 3) joints in metres above the floor, and the true actions.

        `times` rise, in seconds from 0.
        """
        if times[0] < self._times[0]:
            self._reset()
        while self._times[-1] <= times[-1]:
            self._move_an_item()
        past = int(np.searchsorted(self._times, times[0], side="right")) - 1
        del self._times[:past], self._keyframes[:past], self._actions[:past]

        ends, keys = np.array(self._times), np.array(self._keyframes)
        key = ends.searchsorted(times, side="right")
        part = ((times - ends[key - 1]) / (ends[key] - ends[key - 1]))[:, None]
        eased = np.repeat(part * part * (3 - 2 * part), keys.shape[1], axis=1)
        eased[:, [X, Y, PACES]] = part
        postures = keys[key - 1] + eased * (keys[key] - keys[key - 1])
        xyz = _joints(postures) * self._size
        xyz[..., :2] += postures[:, None, [X, Y]]
        return xyz.astype(np.float32), [self._actions[index] for index in key]

    def _reset(self) -> None:
        self._random = random = np.random.default_rng(self._seed)
        self._size, self._tempo = random.uniform(0.92, 1.08), random.uniform(0.85, 1.25)
        place = [*random.uniform(-FLOOR_RADIUS_M, FLOOR_RADIUS_M, 2), random.uniform(-np.pi, np.pi)]
        self._times, self._actions = [0.0], ["stand"]
        self._keyframes = [np.array([*place, 0.03, 0, 0, 0, 0, 1, 1, *HANGING, *HANGING])]
        self._add_keyframe("stand", 1.0)

    def _move_an_item(self) -> None:
        random = self._random
        if random.random() < 0.6:
            self._travel("walk")
        if random.random() < 0.4:
            self._add_keyframe("stand", 0.8 + random.exponential(1.2))

        self._idle_hand = random.choice(["", *HANDS], p=[0.7, 0.15, 0.15])
        shelf, target = random.choice(["high", "mid", "mid", "low"], 2)
        reach = {"high": "reach_high", "mid": "pick_mid", "low": "bend"}[shelf]
        duration = random.uniform(0.5, 1.2) if shelf == "low" else 1.0
        self._reach(reach, 0.9 * duration, shelf)
        self._add_keyframe(f"pick_{shelf}", 0.45 * duration**2)
        self._upright(f"pick_{shelf}", 0.6 if shelf == "mid" else duration, HOLDING)

        if not self._idle_hand and random.random() < 0.8:
            self._keyframes[-1][SWING + 1 :] += np.tile(random.normal(0, (0.1, 0.08, 0.12)), 2)
            self._travel("carry")

        self._reach(f"place_{target}", 0.8 if target == "mid" else 1.2, target)
        self._add_keyframe(f"place_{target}", 0.5)
        if target == "mid":
            self._upright("place_mid", 0.5, HANGING)
        else:
            self._upright("bend" if target == "low" else "stand", 0.8, HANGING)
        self._add_keyframe("stand", 0.6)

    def _travel(self, action: str) -> None:
        random, here = self._random, self._keyframes[-1][[X, Y]]
        route = np.zeros(2)
        while np.hypot(*route) < FLOOR_RADIUS_M:
            route = random.uniform(-FLOOR_RADIUS_M, FLOOR_RADIUS_M, 2) - here
        turn = np.arctan2(route[1], route[0]) - self._keyframes[-1][HEADING]
        turn = (turn + np.pi) % (2 * np.pi) - np.pi
        gait, cadence = random.uniform(0.3, 1.35), random.uniform(1.4, 2.2)
        paces = np.hypot(*route) / (0.3 + 0.3 * gait)
        style = random.uniform((0.3, 0.2), (1.25, 1.5))
        for share, turned, stride in ((0.15, turn, gait), (0.75, 0.0, gait), (0.1, 0.0, 0.0)):
            key = self._add_keyframe(action, share * paces / cadence)
            key[[X, Y, HEADING, PACES]] += *(share * route), turned, share * paces
            key[[GAIT, LIFT, SWING]] = stride, *style / gait

    def _reach(self, action: str, seconds: float, shelf: str) -> None:
        hands, lean, squat = SHELVES[shelf]
        if shelf == "low":  # with the back, with the knees, or with both
            knees, deep, ahead = self._random.uniform((0, 0.45, 0.2), (1, 1, 1.1))
            lean, squat = deep * (1.5 - 1.1 * knees), deep * (0.1 + 0.7 * knees)
            if self._random.random() < 0.25:  # upright, with the arms out in front
                lean, squat, ahead = self._random.uniform((0.1, 0.25, 1.2), (0.55, 0.6, 1.7))
            hands = (0.93 * np.sin(ahead), 0.1, -0.93 * np.cos(ahead))
        self._posture(action, seconds, hands, lean, squat)
        self._keyframes[-1][LUNGE] = self._random.normal(0, 0.3 if shelf == "low" else 0.08)

    def _upright(self, action: str, seconds: float, hands: tuple[float, ...]) -> None:
        self._posture(action, seconds, hands, 0.03, 0.0)

    def _posture(
        self, action: str, seconds: float, hands: tuple[float, ...], lean: float, squat: float
    ) -> None:
        key, random = self._add_keyframe(action, seconds), self._random
        key[[LEAN, SQUAT, LUNGE]] = lean + random.normal(0, 0.04), squat, 0
        both = hands + random.normal(0, 0.02 if hands == HANGING else 0.07, 3)
        for side, hand in HANDS.items():
            key[hand] = (HANGING if side == self._idle_hand else both) + random.normal(0, 0.02, 3)

    def _add_keyframe(self, action: str, seconds: float) -> Array:
        """Adds a copy of the last posture, reached by `action`, for the caller to change."""
        self._times.append(self._times[-1] + seconds * self._tempo * self._random.uniform(0.8, 1.2))
        self._actions.append(action)
        self._keyframes.append(self._keyframes[-1].copy())
        return self._keyframes[-1]


def _joints(postures: Array) -> Array:
    """Returns the (postures, 15, 3) joints in metres, from the floor under the worker."""
    heading, lean, squat, gait, paces, lunge, knees, swing = postures[:, HEADING : SWING + 1].T
    xyz = np.zeros((len(postures), len(STANDARD), 3))  # X forward and Y left, until the last lines
    spine = -_pendulum(-lean)
    xyz[:, NECK], xyz[:, HEAD] = TRUNK_M * spine, (TRUNK_M + HEAD_M) * spine
    for side, sign, arm, leg in zip(SIDES, (1, -1), ARMS, LEGS, strict=True):
        stride = sign * gait * np.sin(np.pi * paces)
        lift = knees * gait * np.maximum(sign * np.cos(np.pi * paces + 0.4), 0)
        thigh = 0.04 + 2.0 * squat + 0.36 * stride + 0.35 * lift + sign * lunge
        hip = np.array([0, sign * HIP_M, 0])
        knee = hip + LEG_M / 2 * _pendulum(thigh)
        ankle = knee + LEG_M / 2 * _pendulum(thigh - 0.1 - 2.8 * squat - 0.95 * lift)

        shoulder = TRUNK_M * spine + [0, sign * SHOULDER_M, 0]
        hand = postures[:, HANDS[side]] * [1, sign, 1]
        hanging = np.clip(-hand[:, 2] - 0.75, 0, 0.2)  # only an arm that hangs swings
        hand[:, 0] -= hanging * 1.4 * swing * stride
        span = np.linalg.norm(hand, axis=1, keepdims=True)
        along, span = hand / span, span.clip(max=0.99)
        bend = np.cross([0, 1, 0], along) + np.array([0, sign * 0.3, 0])
        bend /= np.linalg.norm(bend, axis=1, keepdims=True)
        elbow = shoulder + ARM_M / 2 * (span * along + np.sqrt(1 - span**2) * bend)
        wrist = shoulder + ARM_M * span * along
        for joint, place in zip(arm + leg, (shoulder, elbow, wrist, hip, knee, ankle), strict=True):
            xyz[:, joint] = place

    ankles = xyz[:, ANKLES]
    xyz[..., 0] -= ((1 - gait.clip(max=1)) * ankles[..., 0].mean(axis=1))[:, None]
    xyz[..., 2] += 0.08 - ankles[..., 2].min(axis=1, keepdims=True)
    plan = (xyz[..., 0] + 1j * xyz[..., 1]) * np.exp(1j * heading)[:, None]
    xyz[..., 0], xyz[..., 1] = plan.real, plan.imag
    return xyz


def _pendulum(angle: Array) -> Array:
    """Returns the direction straight down, swung forward by `angle`."""
    return np.stack([np.sin(angle), np.zeros_like(angle), -np.cos(angle)], axis=1)
