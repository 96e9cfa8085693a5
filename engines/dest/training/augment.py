"""Data augmentation: other people's styles of moving, and the errors that trackers make."""

from itertools import permutations, product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.poses import JOINT, MIRRORED, SOLE_PERSON, STANDARD, Poses
from calibration.skeleton import SIDES
from engines.dest.card import Card
from engines.dest.training.clips import FORWARD, LEFTWARD, TURN, UPWARD, Clip, ClipSkeleton, drift
from engines.dest.training.outlier_exposure import PARTS

# The suffixes of the joints that a whole sample lacks, and each case's share of the samples.
WHOLE, LEGS, HIPS, ARMS = (), ("knee", "ankle"), ("hip", "knee", "ankle"), ("elbow", "wrist")
HIDDEN_SHARES = {WHOLE: 0.645, ("ankle",): 0.03, LEGS: 0.1, HIPS: 0.2, ARMS: 0.025}
MAX_TILT_RAD = 0.68


def _rotate(xyz: NDArray, towards: int, turn: complex | NDArray) -> None:
    """Rotates `xyz` in place from X towards another axis, by the unit complex number `turn`."""
    turned = (xyz[..., 0] + 1j * xyz[..., towards]) * turn
    xyz[..., 0], xyz[..., towards] = turned.real, turned.imag


class Augmenter:
    """Turns a clip into the poses that some sensor would have sent."""

    def __init__(self, card: Card) -> None:
        self._is_format_1, self._rate, self._body = card.format < 2, card.rate, ClipSkeleton(card)
        self._joints, self._parents = self._body.joints, self._body.parents
        self._extra = [name for name in self._joints if name not in JOINT]
        self._columns = [[*STANDARD, *self._extra].index(name) for name in self._joints]
        self._limbs = {
            (part, side): [self._joints.index(name.format(side)) for name in PARTS[part]]
            for part, side in product(("arm", "leg"), SIDES)
        }

    def draw_hidden_joints(self, random: Generator) -> tuple[str, ...]:
        """Draws the suffixes of the joints to hide throughout a sample."""
        cases, shares = zip(*HIDDEN_SHARES.items(), strict=True)
        hidden = cases[random.choice(len(cases), p=shares)]
        return WHOLE if self._is_format_1 and hidden == HIPS else hidden

    def augment(
        self, clip: Clip, hidden: tuple[str, ...], camera_errors: bool, random: Generator
    ) -> Poses:
        """Augments a clip. With `camera_errors`, hidden limbs also go astray."""
        xyz = self._vary_style(clip.xyz, random)
        if camera_errors:
            self._add_occlusion_errors(xyz, random)
        self._add_glitches(xyz, random)
        xyz = self._place_in_room(xyz, clip.moves, random)
        levelled = self._is_format_1 or random.random() < 0.25
        self._tilt(xyz, levelled, random)
        self._add_noise(xyz, random)
        self._hide(xyz, hidden, random)

        full = np.full((len(xyz), len(STANDARD) + len(self._extra), 3), np.nan, np.float32)
        full[:, self._columns[1:]] = xyz[:, 1:]
        if not self._extra and random.random() < 0.12:
            self._swap_sides(full, random)
        kept = random.random(len(xyz)) >= (0.12 if random.random() < 0.2 else 0)
        kept[::3] = kept[-1] = True
        times = np.flatnonzero(kept) / self._rate
        return Poses(times, [SOLE_PERSON] * len(times), full[kept], self._extra, None, levelled)

    def _vary_style(self, xyz: NDArray, random: Generator) -> NDArray:
        """Biases each bone and scales its motion, as for another person or another tracker."""
        bones = xyz - xyz[:, self._parents]
        # A torso is always whole here, so that every step of the sample is a sighting.
        torso = [name.endswith(("shoulder", "hip")) for name in self._joints]
        lost = np.isnan(xyz[:, :, 0]) & [name.endswith("hip") for name in self._joints]
        bones[:, torso] = self._body.bones(xyz)[:, torso]
        usual = np.nan_to_num(bones).mean(axis=0)
        bones = usual + (bones - usual) * random.uniform(0.85, 1.2)
        bones += self._body.lengths * random.normal(0, random.uniform(0, 0.09), usual.shape)
        head = bones[:, self._joints.index("head")]
        nod, bowed = drift(len(xyz), 2 * self._rate, 2, random).T  # as over work on a bench
        nod = random.normal(0, 0.22) + 0.12 * nod - 0.6 * bowed.clip(0, 1) * (random.random() < 0.4)
        _rotate(head, 2, np.exp(1j * nod))
        if random.random() < 0.3:  # seen from the side, the shoulders' line is a poor guess
            limbs = ~np.array(torso)
            turn = np.exp(0.35j * drift(len(xyz), 3 * self._rate, 1, random))
            plan = (bones[:, limbs, 0] + 1j * bones[:, limbs, 1]) * turn
            bones[:, limbs, 0], bones[:, limbs, 1] = plan.real, plan.imag
        xyz = np.zeros_like(bones)
        self._body.assemble(xyz, bones)
        if not self._is_format_1:
            xyz[lost] = np.nan
        return xyz

    def _add_occlusion_errors(self, xyz: NDArray, random: Generator) -> None:
        """Lets limbs drift or follow their twins for seconds, as a camera does with hidden ones."""
        steps, rate, true = len(xyz), self._rate, xyz.copy()
        for sides, part in product(permutations(SIDES), ("arm", "leg")):
            limb, twin = (self._limbs[part, side] for side in sides)
            doubt, alike = drift(steps, 1.5 * rate, 2, random).clip(0, 1).T[..., None, None]
            stray = drift(steps, rate / 4, 6, random) + drift(steps, rate, 6, random)
            xyz[:, limb] += (0.015 + 0.06 * doubt) * stray.reshape(-1, 2, 3).cumsum(axis=1)
            xyz[:, limb] += doubt * alike * (true[:, twin] * [1, -1, 1] - true[:, limb])
            xyz[:, limb] += random.uniform(0, 0.8) * doubt * (true.mean(axis=0) - true)[:, limb]

    def _add_glitches(self, xyz: NDArray, random: Generator) -> None:
        """Adds a tracker's glitches: legs that it makes up, and limbs that freeze or jump."""
        steps, rate = len(xyz), self._rate
        if random.random() < 0.06:
            for side in SIDES:
                leg = self._limbs["leg", side]
                stray = random.normal(0, 0.06, (2, 3))
                stray = stray + 0.04 * drift(steps, rate / 2, 3, random)[:, None]
                made_up = xyz[:, [self._parents[leg[0]]]] + (self._body.rest[leg] + stray).cumsum(1)
                xyz[:, leg] += random.uniform(0.3, 1) * (made_up - xyz[:, leg])
        if random.random() < 0.2:
            limbs = list(self._limbs.values())
            for start in random.integers(steps, size=1 + int(steps / rate / 4)):
                rows = slice(start, start + 1 + int(random.exponential(0.4) * rate))
                limb = limbs[random.integers(len(limbs))]
                jump = random.normal(0, 0.12, (2, 3)).cumsum(axis=0) * (random.random() < 0.4)
                xyz[rows, limb] = xyz[start, limb] + jump

    def _place_in_room(self, xyz: NDArray, moves: NDArray, random: Generator) -> NDArray:
        """Adds a heading, and a path that is exact, rough or absent, since sources differ."""
        steps, rate, source = len(xyz), self._rate, random.random()
        heading = np.exp(1j * (random.uniform(0, 2 * np.pi) + moves[:, TURN].cumsum()))
        _rotate(xyz, 1, heading[:, None])
        if source < 0.2:
            return xyz
        floor = ((moves[:, FORWARD] + 1j * moves[:, LEFTWARD]) * heading).cumsum()
        path = np.c_[floor.real, floor.imag, moves[:, UPWARD].cumsum()] * random.uniform(0.85, 1.2)
        if source < 0.5:  # worst along the camera's axis
            error = drift(steps, rate, 3, random) + 0.4 * drift(steps, rate / 5, 3, random)
            path += error * random.uniform(0, (0.2, 0.04, 0.05))
        return xyz + (path - xyz[:, 1])[:, None]

    def _tilt(self, xyz: NDArray, levelled: bool, random: Generator) -> None:
        downhill = random.uniform(0, 2 * np.pi) + drift(len(xyz), 3 * self._rate, 1, random)
        slope = random.normal(0, 0.07) * np.stack([np.cos(downhill), np.sin(downhill)], axis=-1)
        body = xyz - xyz[:, :1]
        xyz[..., :2] -= slope * body[..., 2:]
        xyz[..., 2] += (slope * body[..., :2]).sum(axis=-1)
        steep = not levelled and random.random() < 0.5
        pitch = random.uniform(0, MAX_TILT_RAD) if steep else random.normal(0, 0.04)
        _rotate(xyz, 2, np.exp(1j * pitch))

    def _add_noise(self, xyz: NDArray, random: Generator) -> None:
        """Adds smoothing and noise, so that neither tells which data set a sample came from."""
        steps, rate = len(xyz), self._rate
        if random.random() < 0.25:
            xyz[1:-1] = (xyz[:-2] + 2 * xyz[1:-1] + xyz[2:]) / 4
        if random.random() < 0.4:
            xyz += random.normal(0, random.uniform(0, 0.028), xyz.shape)
        if random.random() < 0.25:  # an error that lingers
            size = random.uniform(0, 0.035)
            xyz += size * drift(steps, rate, xyz[0].size, random).reshape(xyz.shape)
        if random.random() < 0.2:  # a tracker loses a joint for a moment, and guesses
            for start in random.integers(steps, size=int(steps / rate)):
                rows = slice(start, start + 1 + int(random.exponential(0.1) * rate))
                xyz[rows, random.integers(xyz.shape[1])] += random.normal(0, 0.08, 3)

    def _hide(self, xyz: NDArray, hidden: tuple[str, ...], random: Generator) -> None:
        def hide(rows: slice, *suffixes: str) -> None:
            xyz[rows, [name.endswith(suffixes) for name in self._joints]] = np.nan

        steps, rate = len(xyz), self._rate
        hide(slice(None), *hidden)
        if hidden == HIPS and random.random() < 0.25:
            hide(slice(None), "head")
        if random.random() < 0.25:
            for start in random.integers(steps, size=1 + int(steps / rate / 5)):
                side = SIDES[random.integers(2)]
                rows = slice(start, start + int(random.uniform(0.1, 1.5) * rate))
                hide(rows, f"{side}_wrist", f"{side}_{ARMS[random.integers(2)]}")
        if random.random() < 0.2:  # from the side, the far arm is behind the body for long
            side, middle = SIDES[random.integers(2)], random.integers(steps)
            half = int(random.uniform(1, 8) * rate)
            rows = slice(max(middle - half, 0), middle + half)
            hide(rows, f"{side}_wrist", f"{side}_{ARMS[int(random.random() < 0.25)]}")

    def _swap_sides(self, xyz: NDArray, random: Generator) -> None:
        """Swaps left and right for a while, as some trackers do when a person turns away."""
        start, end = np.sort(random.integers(-len(xyz), 2 * len(xyz), 2)).clip(0)
        xyz[start:end] = xyz[start:end, MIRRORED]
