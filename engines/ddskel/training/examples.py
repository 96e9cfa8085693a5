"""The `edge` network's training examples: its inputs and targets, and their augmentation."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.kinematics import Array
from calibration.poses import MIRRORED, STANDARD
from calibration.skeleton import HEAD, NECK, SHOULDERS
from engines.ddskel.datasets.medial_axis import medial_axis
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.training.scenes import SceneGenerator, aim
from engines.ddskel.window import CELL, SIDE, SPAN, DepthCrop, chest_centre, reframe

_WIDE_SHARE, _EMPTY_SHARE = 0.13, 0.24  # of wide windows, and of close-ups aimed at nobody
_MIN_AREA_M2 = 0.06  # of a person that must show, for them to be a target
_TOP = [HEAD, NECK, *SHOULDERS]
_SIDE_ON_M = 0.15  # across the image between the shoulders, below which someone is side on
_REPEATS = 3  # further uses of each scene, since rendering one costs as much as learning from it
_SHUFFLE_BUFFER = 2000  # repeats, so that those of one scene lie far apart


class Example(NamedTuple):
    """One window's input, and every target for it."""

    planes: NDArray[np.float32]  # (CHANNELS, SIDE, SIDE)
    maps: NDArray[np.float32]  # (2, SIDE, SIDE): the medial axis and the mask
    centres: NDArray[np.float32]  # (cells, cells): 1 at a person's centre, falling away
    joints: NDArray[np.float32]  # (15, 3): column, row, metres behind the focus; NaN if no target
    front: np.float32  # 1 if their left is on the image's right, 0 if not, and between if side on


def example(window: DepthCrop, sample: DepthSample, occupied: bool) -> Example | None:
    """Builds one example, or None if too little shows. A close-up's target is its first person."""
    joints = np.full((len(STANDARD), 3), np.nan, np.float32)
    centres = np.zeros((SIDE // CELL, SIDE // CELL), np.float32)
    mask = np.zeros((SIDE, SIDE), bool)
    cells = (np.arange(SIDE // CELL) + 0.5) * CELL - 0.5
    targets = sample.joints[: int(occupied)] if window.focus else sample.joints
    for index, person in enumerate(targets):
        own, centre = sample.person == index + 1, chest_centre(person)
        mask |= own
        area = (own & (sample.depth > 0)).sum() * (centre[2] / window.camera.fx) ** 2
        # A wide window only proposes a close-up, so it is trained to fire on less.
        top = _shows_top(own, window, person)
        if centre[2] > 0.5 and area > _MIN_AREA_M2 and (top or not window.focus):
            u, v = window.camera.project(centre)
            if top and sample.overhead:  # someone may lean into the image from beyond its edge
                u, v = np.clip((u, v), 0, SIDE - 1)
            spread = max(0.14 * window.camera.fx / centre[2], 0.7 * CELL)
            bump = np.exp(-((cells - u) ** 2 + (cells[:, None] - v) ** 2) / (2 * spread**2))
            centres = np.maximum(centres, bump, dtype=np.float32)
        elif window.focus:
            return None
        if window.focus:
            joints[:] = np.c_[window.camera.project(person), person[:, 2] - window.focus]
            outside = (np.abs(joints[:, :2] - SIDE / 2) > SIDE / 2 + 4).any(axis=1)
            joints[outside | (np.abs(joints[:, 2]) > SPAN / 2 + 0.2)] = np.nan
    maps = np.array([medial_axis(mask, blur=0.8), mask], np.float32)
    return Example(window.encode(sample.depth), maps, centres, joints, _front(joints))


def _front(joints: NDArray[np.float32]) -> np.float32:
    across = np.nan_to_num(np.subtract(*joints[SHOULDERS, 0]))
    return np.float32(np.clip(0.5 + across * SPAN / SIDE / _SIDE_ON_M / 2, 0, 1))


def _shows_top(own: NDArray[np.bool_], window: DepthCrop, joints: Array) -> bool:
    """Whether the head and shoulders show. Without them, a body looks like any sack."""
    pixels = window.camera.project(joints[_TOP])
    columns, rows = np.rint(pixels[((pixels > 0) & (pixels < SIDE - 1)).all(axis=1)]).astype(int).T
    return bool(own[rows, columns].sum() >= 2)


def mirrored(base: Example, window: DepthCrop, depth: NDArray[np.float32]) -> Example:
    joints = base.joints[MIRRORED]
    joints[:, 0] = SIDE - 1 - joints[:, 0]
    planes = window.encode(np.ascontiguousarray(depth[:, ::-1]))
    return Example(planes, base.maps[..., ::-1], base.centres[:, ::-1], joints, base.front)


def turned(base: Example, window: DepthCrop, depth: NDArray[np.float32], quarters: int) -> Example:
    """Returns the example as if the camera had been rolled, so the image turns anticlockwise."""
    joints = base.joints.copy()
    for _ in range(quarters):
        joints[:, :2] = np.c_[joints[:, 1], SIDE - 1 - joints[:, 0]]
    maps, centres = (np.rot90(image, quarters, (-2, -1)) for image in (base.maps, base.centres))
    planes = window.encode(np.ascontiguousarray(np.rot90(depth, quarters)))
    return Example(planes, maps, centres, joints, _front(joints))


def _repeats(base: Example, window: DepthCrop, sample: DepthSample) -> list[Callable[[], Example]]:
    """Returns makers of further examples: mirrored in turn, and turned too if seen from above."""
    depth = sample.depth

    def repeat(number: int) -> Example:
        again, image = base, depth
        if sample.overhead:
            again, image = turned(base, window, depth, number), np.rot90(depth, number)
        return mirrored(again, window, image) if number % 2 else again

    return [partial(repeat, number + 1) for number in range(_REPEATS)]


def examples(
    generator: SceneGenerator, site: Sequence[DepthSample], rng: Generator
) -> Iterator[Example]:
    """Yields examples without end. Half come from the `site`'s own frames, if there are any."""
    buffer: list[Callable[[], Example]] = []
    while True:
        chance = rng.random()
        wide = chance < _WIDE_SHARE
        occupied = rng.random() < 0.85 if wide else chance > _WIDE_SHARE + _EMPTY_SHARE
        if site and rng.random() < 0.5:
            seen = _on_site(site[int(rng.integers(len(site)))], wide, occupied, rng)
        else:
            seen = generator.draw(wide, occupied)
        if seen and (base := example(*seen, occupied)):
            yield base
            buffer += _repeats(base, *seen)
            while len(buffer) > _SHUFFLE_BUFFER:
                yield buffer.pop(rng.integers(_SHUFFLE_BUFFER))()


def _on_site(
    sample: DepthSample, wide: bool, occupied: bool, rng: Generator
) -> tuple[DepthCrop, DepthSample] | None:
    people, joints = sample.person, sample.joints
    if wide:
        windows = DepthCrop.wide(sample.camera)
        window = windows[rng.integers(len(windows))]
    elif occupied:
        if not len(joints):
            return None
        chosen = int(rng.integers(len(joints)))
        people, joints = (people == chosen + 1).astype(np.uint8), joints[[chosen]]
        window = aim(chest_centre(joints[0]), rng)
    else:
        row, column = rng.integers(sample.depth.shape)
        point = sample.camera.deproject((column, row), sample.depth[row, column])
        if point[2] < 0.8 or (np.linalg.norm(chest_centre(joints) - point, axis=-1) < 0.7).any():
            return None
        window = aim(point, rng)
    depth, people = (reframe(one, sample.camera, window.camera) for one in (sample.depth, people))
    return window, DepthSample(window.camera, depth, people, joints)
