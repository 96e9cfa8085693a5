"""Random rooms with real and rendered people in them, seen through one window."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from calibration.camera import Intrinsics, Mounting
from calibration.kinematics import Array
from calibration.poses import JOINT
from calibration.skeleton import HIPS, WRISTS, Joints
from engines.ddskel.datasets.postures import PoseSampler, workplace
from engines.ddskel.datasets.samples import Cutout, DepthSample
from engines.ddskel.window import SIDE, DepthCrop, chest_centre, reframe
from engines.simulation import furniture
from engines.simulation.body import Build, body, loose_clothes
from engines.simulation.render import floor, wall
from engines.simulation.sensor import DepthNoise, textures
from engines.simulation.solids import BOX, Solids, cast, placed, rotation_z, solid

_FURNITURE_COUNT = 1500  # made once
# Hard negatives: the furniture that looks most like a person.
_NEGATIVES = (furniture.machine, furniture.stand, furniture.stack, furniture.chair, furniture.heap)
_TILTS = {(-18, 22): 0.54, (22, 60): 0.22, (60, 98): 0.24}  # degrees, and the share of each range
_BENCH_TILTS = {(-5, 22): 0.2, (22, 60): 0.23, (60, 98): 0.57}
_BENCH_SHARE = 0.27  # of the rendered scenes
_STEEP, _OVERHEAD = 60, 72  # degrees of tilt


@dataclass
class SyntheticRoom:
    """A room as it is being filled, in its own frame."""

    camera: Intrinsics
    mounting: Mounting
    scenery: list[Solids] = field(default_factory=list)
    distractors: list[Cutout] = field(default_factory=list)
    joints: list[Joints] = field(default_factory=list)
    bodies: list[Solids | Cutout] = field(default_factory=list)

    def render(self, lens: Intrinsics, rng: Generator) -> DepthSample:
        """Renders the room without noise. Some things are too dark or shiny to be measured."""
        drawn = [(i + 1, b) for i, b in enumerate(self.bodies) if not isinstance(b, Cutout)]
        parts = [*drawn, *((0, solids) for solids in self.scenery), (0, np.empty((0, 13)))]
        depth, index = cast(np.concatenate([solids for _, solids in parts]), lens, self.mounting)
        owners = np.repeat([n for n, _ in parts] + [0], [len(s) for _, s in parts] + [1])
        unread = rng.random(len(owners)) < rng.uniform(-0.5, 0.3) * np.where(owners, 0.1, 1)
        depth[unread[index]] = np.inf
        joints = self.mounting.to_camera(np.reshape(self.joints, (-1, len(JOINT), 3)))
        sample = DepthSample(lens, depth, owners.astype(np.int32)[index], joints)
        for i, real in enumerate(self.bodies):
            if isinstance(real, Cutout):
                real.draw(sample, self.mounting, i + 1)
        for distractor in self.distractors:
            distractor.draw(sample, self.mounting, 0)
        depth[np.isinf(depth)] = 0
        return sample


class SceneGenerator:
    """Generates scenes around one spot, on which stands a person or an object."""

    def __init__(self, postures: PoseSampler, cutouts: Sequence[Cutout], rng: Generator) -> None:
        self._postures, self._cutouts, self._rng = postures, cutouts, rng
        self._furniture = [furniture.random_piece(rng) for _ in range(_FURNITURE_COUNT)]

    def draw(self, wide: bool, occupied: bool) -> tuple[DepthCrop, DepthSample]:
        """Returns a window and its sample. An `occupied` close-up is of the first person."""
        rng = self._rng
        real = bool(self._cutouts) and rng.random() < (0.3 if occupied else 0.08)
        subject, bench = self._subject(real, occupied), None
        if not real and rng.random() < _BENCH_SHARE:
            worker, bench = workplace(rng)
            subject = worker if occupied else subject
        if isinstance(subject, Cutout):
            level = chest_centre(subject.joints)[2] if occupied else subject.points[:, 2].mean()
        elif occupied:
            level = chest_centre(subject)[2]
        else:
            level = min(subject[:, 6].max() * rng.uniform(0.45, 0.9), 1.6)
        scene, spot = self._viewpoint(level, real, wide, at_bench=bench is not None)
        heading = rng.uniform(0, 2 * np.pi)
        if bench is not None:
            if scene.mounting.tilt < _STEEP and rng.random() < 0.6:  # seen across the bench
                heading = _bearing(spot) + rng.normal(np.pi, 0.5)
            scene.scenery.append(placed(bench, spot, heading))
        if isinstance(subject, Cutout):
            self._paste(scene, subject, spot, occupied)
        elif occupied:
            self._add_person(scene, subject, spot, heading)
        elif rng.random() < 0.95:
            self._add_object(scene, subject, spot)
        self._add_bystanders(scene, spot, wide, crowded=occupied or not wide)
        if not (real and rng.random() < 0.12):
            self._furnish(scene, spot, wide)
        centre = chest_centre(scene.joints[0]) if occupied else np.array((*spot[:2], level))
        return self._photograph(scene, spot, None if wide else centre, real)

    def _photograph(
        self, scene: SyntheticRoom, spot: Array, centre: Array | None, real: bool
    ) -> tuple[DepthCrop, DepthSample]:
        """Renders a close-up of `centre`, or without one the wide window that holds `spot`."""
        rng, wide = self._rng, centre is None
        # From above, little but its width marks a body, and a misstated lens changes that.
        steep = scene.mounting.tilt > _STEEP
        zoom = rng.uniform(0.85, 1.7) if steep and not wide and rng.random() < 0.45 else 1.0
        stretch = np.array((zoom, zoom, 1))
        if centre is None:
            windows = DepthCrop.wide(scene.camera)
            window = windows[int(spot[0] > 0) * (len(windows) - 1)]
        else:
            centre = stretch * scene.mounting.to_camera(centre)
            if steep and rng.random() < 0.3:  # a first look is aimed at the head or the shoulders
                centre *= 1 - min(rng.uniform(0, 0.55) / centre[2], 0.4)
            window = aim(centre, rng)
        lens = replace(window.camera, fx=window.camera.fx * zoom, fy=window.camera.fy * zoom)
        shot = self._add_noise(scene.render(lens, rng), scene.camera, real)
        joints, overhead = shot.joints * stretch, scene.mounting.tilt > _OVERHEAD
        return window, replace(shot, camera=window.camera, joints=joints, overhead=overhead)

    def _subject(self, real: bool, occupied: bool) -> Cutout | Joints | Solids:
        rng = self._rng
        if not real:
            if occupied:
                return self._postures.draw(rng)
            kind = _NEGATIVES[rng.integers(len(_NEGATIVES))]
            return np.array(kind(rng)) if rng.random() < 0.5 else self._random_furniture()
        cutout = self._cutout()
        if occupied:
            return cutout
        # Upturned and distorted, it is a negative, so that real grain alone does not mean a person.
        across, down = rng.uniform((0.7, 0.4), (2.2, 1.0))
        return cutout.transformed(np.diag([across, 1, -down]), np.array([0, 0, 1.8 * down]))

    def _cutout(self) -> Cutout:
        return self._cutouts[int(self._rng.integers(len(self._cutouts)))]

    def _viewpoint(
        self, level: float, real: bool, wide: bool, at_bench: bool
    ) -> tuple[SyntheticRoom, Array]:
        """Returns an empty room, and a spot that its camera sees at the height `level`."""
        rng = self._rng
        shares = _BENCH_TILTS if at_bench else _TILTS
        tilts = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
        focal = rng.uniform(200, 380)  # for 360 rows: from 84° down to 51°
        width = int(rng.choice((480, 640)))
        focal *= 1.25 if width == 480 else 1.15
        camera = Intrinsics(width, 360, focal, focal, (width - 1) / 2, 179.5)
        while True:
            tilt = rng.normal(4, 8) if real else rng.uniform(*tilts)
            mounting = Mounting(0, tilt, rng.normal(0, 2.5))
            margins = ((0.02, 0.0), (0.98, 1.0)) if tilt > _STEEP else ((0.07, 0.25), (0.93, 0.88))
            pixel = rng.uniform(*margins) * (width, 360)
            if at_bench:
                distance = rng.triangular(0.9, 1.5, 4.0)
            else:
                distance = rng.uniform(1.0, 6.5) if wide else rng.triangular(0.9, 2.4, 6.0)
            distance += 0.3 * real  # from close by, one would see sides that were not recorded
            x, y, z = mounting.to_room(camera.deproject(pixel, distance))
            height = level - z
            lowest, highest = (0.5, 2.1) if real else (0.3 + min(max(tilt, 0), 55) / 31, 4.5)
            if lowest < height < highest:
                return SyntheticRoom(camera, replace(mounting, height=height)), np.array((x, y, 0))

    def _paste(self, scene: SyntheticRoom, cutout: Cutout, spot: Array, is_person: bool) -> None:
        rng = self._rng
        turn = np.clip(rng.normal(0, 0.2), -0.55, 0.55)
        scale = rng.uniform(0.9, 1.12) * rng.uniform((0.88, 0.9, 1), (1.12, 1.1, 1))
        pasted = cutout.transformed(rotation_z(_bearing(spot) + turn) * scale, spot)
        if is_person:
            scene.bodies.append(pasted)
            scene.joints.append(pasted.joints)
        else:
            scene.distractors.append(pasted)

    def _add_person(self, scene: SyntheticRoom, pose: Joints, spot: Array, heading: float) -> None:
        rng = self._rng
        joints = pose @ rotation_z(heading).T + spot
        build = Build.random(rng)
        if rng.random() < 0.25:  # a hood, a helmet or full hair
            build = replace(build, head=rng.uniform(1.15, 1.45))
        solids = body(joints, build)[0]
        if rng.random() < 0.5:
            solids = np.concatenate([solids, loose_clothes(joints, rng)])
        scene.bodies.append(solids)
        scene.joints.append(joints)
        left, right = joints[WRISTS]
        in_front = pose[WRISTS, 1].min() > 0.2
        if in_front and rng.random() < 0.3 and np.linalg.norm(left - right) < 0.65:
            tall, deep = rng.uniform(0.02, 0.15, 2)
            load = solid(BOX, left, right, tall, deep, side=(0, 0.01, 1))
            scene.scenery.append(np.array([load]))
        if (seat := pose[HIPS[0], 2] - 0.1) < 0.6 and rng.random() < 0.4:
            chair = [
                furniture.block(0, 0, 0, seat, 0.23, 0.2),
                furniture.block(0, -0.22, seat, seat + 0.45, 0.22, 0.03),
            ]
            scene.scenery.append(placed(chair, spot, heading))

    def _add_bystanders(self, scene: SyntheticRoom, spot: Array, wide: bool, crowded: bool) -> None:
        rng = self._rng
        for _ in range(rng.choice(3, p=(0.4, 0.4, 0.2) if wide else (0.72, 0.24, 0.04)) * crowded):
            place = self._near(spot, 0.6, 2.5 if wide else 1.4)
            if self._cutouts and scene.mounting.tilt < 25 and place[1] > 1.2 and rng.random() < 0.4:
                self._paste(scene, self._cutout(), place, is_person=True)
            else:
                self._add_person(scene, self._postures.draw(rng), place, rng.uniform(0, 2 * np.pi))

    def _furnish(self, scene: SyntheticRoom, spot: Array, wide: bool) -> None:
        rng = self._rng
        for _ in range(rng.integers(2, 11) if wide else rng.integers(5)):
            place = self._near(spot, 0.7, 3.5 if wide else 1.7)
            if np.hypot(*place[:2]) > 0.9 or scene.mounting.height > 2.4:
                self._add_object(scene, self._random_furniture(), place)
        facing = _bearing(spot) + rng.normal(0, 0.35)
        if rng.random() < (0.27 if scene.mounting.tilt < 45 else 0.1):
            across, through, height = rng.uniform((0.5, 0.25, 0.7), (1.3, 0.42, 1.05))
            counter = furniture.table(across, through, height, closed=True)
            desk = furniture.desk(rng) if rng.random() < 0.55 else counter
            in_front = spot - rotation_z(facing)[:, 1] * rng.uniform(0.55, 0.9)
            scene.scenery.append(placed(desk, in_front, facing))
        for _ in range(rng.choice(3, p=(0.05, 0.4, 0.55) if wide else (0.2, 0.55, 0.25))):
            heading = rng.normal(0, 0.8)
            gap = rng.uniform(0.22, 0.7) if rng.random() < 0.35 else rng.uniform(0.7, 4)
            if (distance := float(spot @ rotation_z(heading)[:, 1]) + gap) > 0.3:
                scene.scenery.append(wall(distance, heading))
        if rng.random() < 0.93:
            scene.scenery.append(floor())
        if wide and rng.random() < 0.5:
            ceiling = max(scene.mounting.height + 0.2, rng.uniform(2.4, 3.5))
            scene.scenery.append(placed(floor(), (0, 0, ceiling + 0.1)))

    def _random_furniture(self) -> Solids:
        return self._furniture[self._rng.integers(_FURNITURE_COUNT)]

    def _add_object(self, scene: SyntheticRoom, solids: Solids, place: Array) -> None:
        scene.scenery.append(placed(solids, place, self._rng.uniform(0, 2 * np.pi)))

    def _near(self, spot: Array, least: float, most: float) -> Array:
        direction = rotation_z(self._rng.uniform(0, 2 * np.pi))[0]
        return spot + direction * self._rng.uniform(least, most)

    def _add_noise(self, sample: DepthSample, camera: Intrinsics, real: bool) -> DepthSample:
        """Adds folds and a sensor's faults, and cuts off what the camera's image does not hold."""
        rng, sensor = self._rng, DepthNoise.random(self._rng, sample.camera.fx)
        if real and rng.random() < 0.5:  # it has its own camera's faults already
            sensor = DepthNoise(0, 0.0003, 0, 0, 0, 0, 0, 9, sensor.reach)
        v, u = rng.integers(SIDE, size=2)
        folds = textures()[1:, v : v + SIDE, u : u + SIDE].sum(axis=0) * rng.uniform(0, 0.007)
        rough = sample.depth > 0 if rng.random() < 0.3 else (sample.person > 0) & (not real)
        depth = np.where(rough, sample.depth + folds, sample.depth)
        if not real and rng.random() < 0.3:  # stereo matching blends an arm into what it lies on
            if rng.random() < 0.4:  # and widens whatever is in front
                nearest = ndimage.minimum_filter(np.where(depth > 0, depth, 99), rng.integers(2, 4))
                depth = np.where(nearest < 99, nearest, 0)
            smooth = ndimage.uniform_filter(depth, 3)
            is_blended = (depth > 0) & (abs(smooth - depth) < rng.uniform(0.03, 0.1))
            depth = np.where(is_blended, smooth, depth)
        depth = sensor.read(depth, rng)
        inside = reframe(np.ones((camera.height, camera.width), bool), camera, sample.camera)
        return replace(sample, depth=depth * inside, person=sample.person * inside)


def aim(centre: Array, rng: Generator) -> DepthCrop:
    """Returns a close-up that misses its mark as the finder's do: a little, and at times more."""
    miss = rng.normal(0, 0.16 if rng.random() < 0.3 else 0.06, 3).clip(-0.3, 0.3)
    return DepthCrop.close_up(centre + miss)


def _bearing(spot: Array) -> float:
    """Returns the turn about Z that takes +Y to the direction of `spot` from the camera."""
    return float(np.arctan2(-spot[0], spot[1]))
