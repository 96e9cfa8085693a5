"""What a depth camera sees of people in a room. All positions are in the room's frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.camera import Intrinsics, Mounting
from engines.simulation import furniture
from engines.simulation.body import Build, body
from engines.simulation.solids import Solids, cast, placed

_MATERIALS = np.array([(224, 172, 140), (40, 90, 170), (60, 62, 75), (45, 32, 25)])  # RGB


@dataclass(frozen=True)
class RenderedImage:
    """A rendered image: its depth, and what each pixel shows."""

    camera: Intrinsics
    depth: NDArray[np.float32]  # (height, width) metres along z, without noise; 0 where empty
    solid: NDArray[np.int32]  # (height, width): the index of the solid seen, or -1
    paint: NDArray[np.float32]  # (solids + 1, 3) RGB
    person: NDArray[np.int32]  # (height, width): the index of the person seen, or -1

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.person >= 0

    @cached_property
    def colour(self) -> NDArray[np.uint8]:
        """(height, width, 3) RGB, under a lamp at the camera."""
        down, across = np.gradient(self.depth)
        slope = np.hypot(across * self.camera.fx, down * self.camera.fy) / self.depth.clip(min=0.1)
        light = 0.45 + 0.55 / np.hypot(1, slope)
        return (self.paint[self.solid] * light[..., None]).astype(np.uint8)


def floor() -> Solids:
    return np.array([furniture.block(0, 0, -0.1, 0, 30, 30)])


def wall(distance: float, heading: float = 0.0) -> Solids:
    """A wall `distance` ahead of the origin, then turned about it by `heading` radians."""
    return placed([furniture.block(0, distance + 0.05, 0, 6, 30, 0.05)], (0, 0, 0), heading)


def table(x: float, y: float, height: float = 0.8, closed: bool = True) -> Solids:
    """A table of 1.6 m along X by 0.7 m along Y. A closed one hides the legs behind it."""
    return placed(furniture.table(0.8, 0.35, height, closed), (x, y, 0))


def room(
    seed: int = 0, clutter: int = 8, back: float = 5.0, clear: ArrayLike = ((0, 1), (0, 2), (0, 3))
) -> Solids:
    """A floor, three walls, and furniture 1.5 m or more from the (n, 2) places `clear`."""
    rng = np.random.default_rng(seed)
    parts = [floor(), wall(back), wall(3.5, np.pi / 2), wall(3.5, -np.pi / 2)]
    places = rng.uniform((-3.2, 1.0), (3.2, back - 0.3), (20 * clutter, 2))
    gaps = np.linalg.norm(places[:, None] - np.reshape(clear, (-1, 2)), axis=-1)
    for x, y in places[(gaps >= 1.5).all(axis=1)][:clutter]:
        parts.append(placed(furniture.random_piece(rng), (x, y, 0), rng.uniform(0, 2 * np.pi)))
    return np.concatenate(parts)


def render(
    people: Sequence[ArrayLike] | NDArray[np.floating],
    scenery: Solids,
    camera: Intrinsics,
    mounting: Mounting,
    builds: Sequence[Build] | None = None,
) -> RenderedImage:
    """Renders people, each (15, 3) joints, in scenery whose pieces `np.concatenate` has joined."""
    bodies = [body(joints, builds[i] if builds else Build()) for i, joints in enumerate(people)]
    depth, index = cast(np.concatenate([scenery, *(b for b, _ in bodies)]), camera, mounting)
    depth[index < 0] = 0

    # The last entry of both tables serves the index -1.
    owners = [np.full(len(solids), i) for i, (solids, _) in enumerate(bodies)]
    person = np.concatenate([np.full(len(scenery), -1), *owners, [-1]]).astype(np.int32)
    tints = np.random.default_rng(0).uniform(130, 215, (len(scenery), 3))
    paint = np.concatenate([tints, *(_MATERIALS[worn] for _, worn in bodies), [(0, 0, 0)]])
    return RenderedImage(camera, depth, index, paint.astype(np.float32), person[index])
