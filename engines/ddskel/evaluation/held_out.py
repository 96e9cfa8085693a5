"""The frames on which a finder is measured. None of them goes through training's augmentation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.kinematics import Array
from calibration.skeleton import Joints
from engines.ddskel.datasets.postures import PoseSampler, workplace
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.window import chest_centre
from engines.simulation import furniture, render
from engines.simulation.body import Build
from engines.simulation.sensor import DepthNoise
from engines.simulation.solids import Solids, placed, rotation_z

CAMERA = Intrinsics(640, 480, 460.0, 460.0, 319.5, 239.5)
_DISTANCES_M = (2.2, 3.2)  # from the camera to a rendered person's centre
_BENCH_DISTANCES_M = (1.3, 1.9)
_SENSOR = DepthNoise(shadow=0.05 * CAMERA.fx)


def in_a_room(clip: Iterable[DepthSample], seed: int) -> Iterator[DepthSample]:
    """Fills a clip's cleared background. The person's own pixels stay as they were recorded."""
    rng, room = np.random.default_rng(seed), None
    for sample in clip:
        room = _backdrop(sample, rng) if room is None else room
        depth = np.where(sample.person > 0, sample.depth, DepthNoise().read(room, rng))
        yield replace(sample, depth=depth)


def _backdrop(first: DepthSample, rng: Generator) -> NDArray[np.float32]:
    """Renders a floor under the feet, a wall behind, and furniture behind and to both sides."""
    points = first.camera.cloud(first.depth)[first.person > 0]
    x, _, z = np.median(points, axis=0)
    back = z + rng.uniform(0.6, 2.0)
    scenery = [render.floor(), render.wall(back, rng.normal(0, 0.15))]
    for side in (-1, -1, 0, 1, 1):
        place = x + side * rng.uniform(0.8, 1.8), rng.uniform(z + (0.3 if side else 0.9), z + 2), 0
        scenery.append(placed(furniture.random_piece(rng), place, rng.normal(0, 0.3)))
    level = Mounting(points[:, 1].max() + 0.02)
    return render.render([], np.concatenate(scenery), first.camera, level).depth


def rendered(
    postures: PoseSampler, tilt: float, table: bool, count: int, colour: bool, seed: int = 0
) -> Iterator[DepthSample]:
    """Yields one person in a furnished room, at any heading. A `table` hides the legs."""
    rng = np.random.default_rng(seed)
    for number in range(seed, seed + count):
        pose = postures.draw(rng, augment=False) @ rotation_z(rng.uniform(0, 2 * np.pi)).T
        mounting, (x, y, _) = _aimed_at(pose, tilt, _DISTANCES_M, rng)
        scenery = [render.room(number, back=y + 2, clear=[(0, 0), (x, y)])]
        scenery += [render.table(x, y - 0.7)] * table
        yield _render_sample(np.add(pose, (x, y, 0)), scenery, mounting, rng, colour)


def at_benches(tilt: float, count: int, colour: bool, seed: int = 0) -> Iterator[DepthSample]:
    """Yields close views of one person at a bench, from across it or from above."""
    rng = np.random.default_rng(seed)
    for number in range(seed, seed + count):
        pose, bench = workplace(rng)
        heading = rng.uniform(0, 2 * np.pi) if tilt > 60 else rng.normal(np.pi, 0.4)
        pose = pose @ rotation_z(heading).T
        mounting, spot = _aimed_at(pose, tilt, _BENCH_DISTANCES_M, rng)
        room = render.room(number, back=spot[1] + 2, clear=[(0, 0), (spot[0], spot[1])])
        yield _render_sample(
            pose + spot, [room, placed(bench, spot, heading)], mounting, rng, colour
        )


def _aimed_at(
    pose: Joints, tilt: float, distances: tuple[float, float], rng: Generator
) -> tuple[Mounting, Array]:
    """Returns a mounting, and the spot on the floor where it sees the pose near its middle."""
    ahead = np.array((*rng.uniform(-0.15, 0.15, 2), 1)) * rng.uniform(*distances)
    x, y, z = Mounting(0, tilt).to_room(ahead)
    return Mounting(chest_centre(pose)[2] - z, tilt), np.array((x, y, 0))


def _render_sample(
    joints: Joints, scenery: list[Solids], mounting: Mounting, rng: Generator, colour: bool
) -> DepthSample:
    image = render.render([joints], np.concatenate(scenery), CAMERA, mounting, [Build.random(rng)])
    depth, people = _SENSOR.read(image.depth, rng), mounting.to_camera(joints)[None]
    return DepthSample(CAMERA, depth, image.person + 1, people, image.colour if colour else None)
