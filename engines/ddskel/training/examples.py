"""What the `edge` network is shown in training, and what it should answer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.poses import JOINT, MIRRORED, STANDARD
from engines.ddskel.datasets.medial_axis import medial_axis
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.training.scenes import SceneGenerator, aim
from engines.ddskel.window import CELL, SIDE, SPAN, DepthCrop, centre_of, reframe

_WIDE, _EMPTY = 0.13, 0.24  # the shares of wide windows, and of close-ups aimed at nobody
_LEAST_SEEN = 0.06  # square metres of a person, without which they cannot be asked for
_TOP = [JOINT[name] for name in ("head", "neck", "left_shoulder", "right_shoulder")]
_SIDE_ON = 0.15  # metres across the image between the shoulders, below which one is side on
_REPEATS = (
    3  # further showings of each scene, since rendering one costs as much as learning from it
)
_POOL = 2000  # showings that wait, so that those of one scene lie far apart


class Example(NamedTuple):
    """One window's input, and every target for it."""

    planes: NDArray[np.float32]  # (CHANNELS, SIDE, SIDE)
    maps: NDArray[np.float32]  # (2, SIDE, SIDE): the medial axis and the mask
    centres: NDArray[np.float32]  # (cells, cells): 1 at a person's centre, falling away
    joints: NDArray[np.float32]  # (15, 3): column, row, metres behind the focus; NaN if not asked
    front: np.float32  # 1 if their left is on the image's right, 0 if not, and between if side on


def example(window: DepthCrop, sample: DepthSample, occupied: bool) -> Example | None:
    """A close-up asks for the first person alone. None if too little of them shows."""
    joints = np.full((len(STANDARD), 3), np.nan, np.float32)
    centres = np.zeros((SIDE // CELL, SIDE // CELL), np.float32)
    mask = np.zeros((SIDE, SIDE), bool)
    cells = (np.arange(SIDE // CELL) + 0.5) * CELL - 0.5
    for index, person in enumerate(
        sample.joints[: int(occupied)] if window.focus else sample.joints
    ):
        own, centre = sample.person == index + 1, centre_of(person)
        mask |= own
        area = (own & (sample.depth > 0)).sum() * (centre[2] / window.camera.fx) ** 2
        # A wide window only asks for a closer look, so it may be readier than a close-up.
        top = _shows_top(own, window, person)
        if centre[2] > 0.5 and area > _LEAST_SEEN and (top or not window.focus):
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
    across = np.nan_to_num(joints[JOINT["left_shoulder"], 0] - joints[JOINT["right_shoulder"], 0])
    return np.float32(np.clip(0.5 + across * SPAN / SIDE / _SIDE_ON / 2, 0, 1))


def _shows_top(own: NDArray[np.bool_], window: DepthCrop, joints: NDArray[np.float64]) -> bool:
    """Without its head and shoulders, a body looks like any sack, and would teach that."""
    pixels = window.camera.project(joints[_TOP])
    columns, rows = np.rint(pixels[((pixels > 0) & (pixels < SIDE - 1)).all(axis=1)]).astype(int).T
    return bool(own[rows, columns].sum() >= 2)


def mirrored(shown: Example, window: DepthCrop, depth: NDArray[np.float32]) -> Example:
    joints = shown.joints[MIRRORED]
    joints[:, 0] = SIDE - 1 - joints[:, 0]
    planes = window.encode(np.ascontiguousarray(depth[:, ::-1]))
    return Example(planes, shown.maps[..., ::-1], shown.centres[:, ::-1], joints, shown.front)


def turned(shown: Example, window: DepthCrop, depth: NDArray[np.float32], quarters: int) -> Example:
    """As if the camera had been rolled, so that the image turns anticlockwise."""
    joints = shown.joints.copy()
    for _ in range(quarters):
        joints[:, :2] = np.c_[joints[:, 1], SIDE - 1 - joints[:, 0]]
    maps, centres = (np.rot90(image, quarters, (-2, -1)) for image in (shown.maps, shown.centres))
    planes = window.encode(np.ascontiguousarray(np.rot90(depth, quarters)))
    return Example(planes, maps, centres, joints, _front(joints))


def _repeats(shown: Example, window: DepthCrop, sample: DepthSample) -> list[Callable[[], Example]]:
    """Each is mirrored from the one before, and turned too if it is from above."""
    depth = sample.depth

    def repeat(number: int) -> Example:
        again, image = shown, depth
        if sample.overhead:
            again, image = turned(shown, window, depth, number), np.rot90(depth, number)
        return mirrored(again, window, image) if number % 2 else again

    return [partial(repeat, number + 1) for number in range(_REPEATS)]


def examples(
    stage: SceneGenerator, site: Sequence[DepthSample], rng: Generator
) -> Iterator[Example]:
    """Without end. Half come from the `site`'s own frames, if there are any."""
    waiting: list[Callable[[], Example]] = []
    while True:
        chance = rng.random()
        wide = chance < _WIDE
        occupied = rng.random() < 0.85 if wide else chance > _WIDE + _EMPTY
        if site and rng.random() < 0.5:
            seen = _on_site(site[int(rng.integers(len(site)))], wide, occupied, rng)
        else:
            seen = stage.draw(wide, occupied)
        if seen and (shown := example(*seen, occupied)):
            yield shown
            waiting += _repeats(shown, *seen)
            while len(waiting) > _POOL:
                yield waiting.pop(rng.integers(_POOL))()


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
        window = aim(centre_of(joints[0]), rng)
    else:
        row, column = rng.integers(sample.depth.shape)
        point = sample.camera.deproject((column, row), sample.depth[row, column])
        if point[2] < 0.8 or (np.linalg.norm(centre_of(joints) - point, axis=-1) < 0.7).any():
            return None
        window = aim(point, rng)
    depth, people = (
        reframe(image, sample.camera, window.camera) for image in (sample.depth, people)
    )
    return window, DepthSample(window.camera, depth, people, joints)
