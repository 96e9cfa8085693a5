"""Infers a source's up axis, unit and handedness from the bodies that it shows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting
from calibration.skeleton import HEAD, PELVIS, SHOULDERS, SIDE_SEGMENTS, WRISTS

Up = Literal["x", "y", "z", "-x", "-y", "-z"]
Units = Literal["m", "cm", "mm", "in", "ft"]
Handedness = Literal["right", "left"]

METRES: dict[Units, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}

_USUAL: tuple[Up, ...] = ("-y", "y", "z")
_RARE: tuple[Up, ...] = ("x", "-x", "-z")

# The source's axes that become X, Y and Z.
_PERMUTATIONS = {
    "x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
}

# The next two have a value for each of a side's flank, upper arm, forearm, thigh and shin.
_ADULT_LENGTHS_M = np.array([0.49, 0.28, 0.24, 0.42, 0.41])
# Each one's weight in the estimate of up. Shins stay upright in bending and sitting, and arms hang.
_UP_WEIGHTS = np.array([1.0, 0.8, 0.0, 1.0, 1.5])
_TRUNK_WEIGHT = 2.0  # of the line up to the head, which is used for a body with no hips
_UPPER, _LOWER = np.array(SIDE_SEGMENTS).transpose(2, 0, 1)

ADULT_HEIGHT_M = 1.72  # of someone with those lengths, whose size is 1
POSSIBLE_SIZES = (0.5, 1.6)  # from a child to a generous estimate of a tall person
ADULT_SIZES = (0.72, 1.3)  # about 1.25 to 2.25 m tall
MIN_UP_COSINE = 0.8  # between the bones' mean direction and the axis that is taken as up
MIN_UP_AGREEMENT = 0.55  # the length of that mean; it is shorter if the bones point all ways
MIN_BEND_SINE = 0.12  # the mean over knees and elbows that shows which way they fold
MIN_BEND_ROWS = 20  # a few frames' limbs may be a tracker's mistake
POSE_CELL_M = 0.25  # two poses whose neck and hands lie in the same cells of this grid count once
MAX_POSES = 2000


@dataclass(frozen=True)
class Axes:
    """A source's up axis, unit and handedness, and the matrix that makes them standard."""

    up: Up = "z"
    metres: float = 1.0  # in one of the source's units
    handedness: Handedness = "right"

    @property
    def matrix(self) -> NDArray[np.float64]:
        """`points @ matrix` is in metres, right-handed, with Z up."""
        turn = np.array(_PERMUTATIONS[self.up[-1]], float)
        if self.up.startswith("-"):
            turn[1:] *= -1
        if self.handedness == "left":
            turn[1] *= -1
        return self.metres * turn.T

    def levelled(self, mounting: Mounting) -> NDArray[np.float64]:
        """The matrix, followed by the turn that takes out the sensor's tilt and roll."""
        ahead, up = _ahead(self.up) @ self.matrix / self.metres, np.array([0.0, 0.0, 1.0])
        right = np.cross(ahead, up)
        to_camera, from_room = np.c_[right, -up, ahead], np.array([right, ahead, up])
        return self.matrix @ to_camera @ mounting.rotation.T @ from_room


def _ahead(up: Up) -> NDArray[np.float64]:
    """Where a sensor looks, in its own axes."""
    return np.eye(3)[1 if up.endswith("z") else 2]


def is_seen(xyz: NDArray[np.floating]) -> NDArray[np.bool_]:
    """(rows,) whether each row of standard joints shows a person."""
    return np.asarray(np.isfinite(xyz[:, SHOULDERS]).all(axis=(1, 2)))


def _towards_head(xyz: NDArray[np.floating]) -> NDArray[np.floating]:
    """(rows, 3) unit vectors to the head, from the pelvis or else from amid the arms; or NaN."""
    head, pelvis = xyz[:, HEAD, None], xyz[:, PELVIS, None]
    below = np.where(np.isfinite(pelvis), pelvis, xyz[:, [*SHOULDERS, *WRISTS]])
    lines = np.nansum(head - below, axis=1)
    with np.errstate(invalid="ignore"):
        return lines / np.linalg.norm(lines, axis=1, keepdims=True)


class Survey:
    """Collects poses, and infers their axes. Each finding is None while it is unclear."""

    def __init__(self, tilt: float = 0.0) -> None:
        """`tilt` is the degrees by which the sensor is known to look down."""
        self.rows = 0  # that showed a person
        self.hands = False  # whether any of them showed a wrist
        self._tilt, self._cell, self._poses = np.radians(tilt), 0.0, set[bytes]()
        self._upwards, self._weight = np.zeros(3), 0.0
        self._log_size = 0.0
        self._folding, self._hinges = np.zeros(2), np.zeros(2)  # of the knees, and of the elbows

    def add(self, xyz: NDArray[np.floating]) -> None:
        """xyz: (rows, STANDARD and more, 3) in the source's own axes and units."""
        xyz = xyz[is_seen(xyz)]
        bones = xyz[:, _UPPER] - xyz[:, _LOWER]  # (rows, side, bone, 3), upwards when standing
        lengths = np.linalg.norm(bones, axis=-1)
        # A lost body may be collapsed to a point, and shoulders alone have no size.
        whole = lengths[:, :, 0].all(axis=1) & (lengths > 0).any(axis=(1, 2))
        if not whole.any():
            return
        xyz, bones, lengths = xyz[whole], bones[whole], lengths[whole]
        seen = lengths > 0
        with np.errstate(invalid="ignore"):
            along = bones / lengths[..., None]
            left = (xyz[:, _UPPER[0]] - xyz[:, _UPPER[1]])[:, [0, 3]]
            left = np.nansum(left, axis=1)
            left /= np.linalg.norm(left, axis=-1, keepdims=True)

        self.rows += len(xyz)
        self.hands |= bool(np.isfinite(xyz[:, WRISTS]).any())
        sizes = np.nansum(lengths, axis=(1, 2)) / (seen * _ADULT_LENGTHS_M).sum(axis=(1, 2))
        self._log_size += np.log(sizes).sum()
        new = self._new_poses(xyz)
        trunks = np.where(seen[new, :, :1].any(axis=1), np.nan, _towards_head(xyz[new]))
        limbs = np.array(new, int)[np.isnan(trunks[:, 0])]  # arms at a bench do not hang
        self._upwards += np.nansum(along[limbs] * _UP_WEIGHTS[:, None], axis=(0, 1, 2))
        self._upwards += _TRUNK_WEIGHT * np.nansum(trunks, axis=0)
        self._weight += (seen[limbs] * _UP_WEIGHTS).sum() + _TRUNK_WEIGHT * (len(new) - len(limbs))

        # Knees fold backwards and elbows forwards, which a mirror cannot imitate.
        hinges = np.cross(along[:, :, [3, 2]], along[:, :, [4, 1]])
        sines = (hinges * left[:, None, None]).sum(axis=-1)
        self._folding += np.nansum(sines, axis=(0, 1))
        self._hinges += np.isfinite(sines).sum(axis=(0, 1))

    def _new_poses(self, xyz: NDArray[np.floating]) -> list[int]:
        """The rows that differ from all earlier ones. Someone who lies still then counts once."""
        self._cell = self._cell or POSE_CELL_M * self.size
        places = np.c_[xyz[:, SHOULDERS].mean(axis=1), xyz[:, WRISTS].mean(axis=1)]
        new = []
        for row, cell in enumerate(np.nan_to_num(places // self._cell).astype(np.int64)):
            if (key := cell.tobytes()) not in self._poses and len(self._poses) < MAX_POSES:
                self._poses.add(key)
                new.append(row)
        return new

    @property
    def poses(self) -> int:
        """How many different poses `up` rests on."""
        return len(self._poses)

    @property
    def up(self) -> Up | None:
        length = np.linalg.norm(self._upwards)
        if length <= MIN_UP_AGREEMENT * self._weight:
            return None

        def cosine(up: Up) -> float:
            axis = np.eye(3)["xyz".index(up[-1])] * (-1 if up.startswith("-") else 1)
            upright = np.cos(self._tilt) * axis - np.sin(self._tilt) * _ahead(up)
            return float(upright @ self._upwards / length)

        # Under a steep tilt, a rare axis can look just like a usual one.
        likeliest = (max(group, key=cosine) for group in (_USUAL, _RARE))
        return next((up for up in likeliest if cosine(up) >= MIN_UP_COSINE), None)

    @property
    def size(self) -> float:
        """How many of the source's units are a metre, if the people are average adults."""
        return float(np.exp(self._log_size / max(self.rows, 1)))

    def fits(self, units: Units) -> bool:
        return POSSIBLE_SIZES[0] <= self.size * METRES[units] <= POSSIBLE_SIZES[1]

    @property
    def units(self) -> Units | None:
        return next((units for units in METRES if self.fits(units)), None)

    @property
    def handedness(self) -> Handedness | None:
        folding = self._folding.sum()
        needed = MIN_BEND_SINE * self._hinges
        disputed = (np.sign(folding) * self._folding < -needed / 2).any()
        if self.rows < MIN_BEND_ROWS or abs(folding) <= needed.sum() or disputed:
            return None
        return "right" if folding > 0 else "left"
