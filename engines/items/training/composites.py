"""Composes pairs of crops, before and after, in which a thing is taken or nothing is.

There is no pair in which a thing is put down: a symmetric network learns that from a take.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engines.items.classifier import MAP_SIDE, SIDE
from engines.items.training.layers import shifted
from engines.items.training.scene import THING, CompositeScene, Sprites
from engines.items.training.textures import (
    Image,
    log_uniform,
    noise,
)
from engines.pose.opencv import cv2


class Composites(NamedTuple):
    """Pairs to train on."""

    crops: NDArray[np.uint8]  # (pairs, 2, SIDE, SIDE, 3) RGB, before and after
    maps: NDArray[np.uint8]  # (pairs, 2, 2, MAP_SIDE, MAP_SIDE): what one crop alone holds; people
    taken: NDArray[np.bool_]  # (pairs,)


def compose(count: int, seed: int) -> Composites:
    """Makes `count` pairs. A thing is taken in about 45% of them."""
    rng = np.random.default_rng(seed)
    sprites = Sprites(rng, int(np.clip(count / 16, 4, 1000)))
    made = Composites(
        np.empty((count, 2, SIDE, SIDE, 3), np.uint8),
        np.empty((count, 2, 2, MAP_SIDE, MAP_SIDE), np.uint8),
        rng.random(count) < 0.45,
    )
    for index, taken in enumerate(made.taken):
        while not (scene := CompositeScene(rng, sprites, taken)).is_fair():
            pass
        made.crops[index] = _filmed(rng, scene.canvas[:, :3])
        planes = scene.canvas[:, THING:].reshape(-1, SIDE)
        small = cv2.resize(planes, (MAP_SIDE, 4 * MAP_SIDE), interpolation=cv2.INTER_AREA)
        made.maps[index] = small.reshape(made.maps.shape[1:]).clip(0, 1) * 255
    return made


def _filmed(rng: Generator, pair: Image) -> NDArray[np.uint8]:
    """Lights (2, 3, SIDE, SIDE) planes, and gives them a camera's blur, noise and compression."""
    shape = SIDE, SIDE
    exposure = log_uniform(rng, 0.3, 1) if rng.random() < 0.25 else rng.uniform(0.85, 1.3)
    tint = np.exp(rng.normal(0, 0.06, (3, 1, 1))).astype(np.float32)
    pair = pair * (exposure * tint * (1 + rng.uniform(0, 0.12) * noise(rng, shape, 1)))
    pair += rng.uniform(-0.04, 0.1) * exposure
    side = int(SIDE / log_uniform(rng, 1, 3.5)) if rng.random() < 0.62 else SIDE
    grain, quality = log_uniform(rng, 0.002, 0.02), int(rng.integers(35, 98))
    crops = []
    for planes in pair:
        if rng.random() < 0.3:  # a shadow, or a patch of light
            patch = (noise(rng, shape, rng.uniform(0, 4)) - rng.random()) * log_uniform(rng, 0.5, 8)
            planes *= 1 + rng.uniform(-0.55, 0.3) * patch.clip(0, 1)
        change = 0.3 if rng.random() < 0.12 else 0.025
        planes *= np.exp(rng.normal(0, change) + rng.normal(0, change / 4, (3, 1, 1))).astype(
            np.float32
        )
        image = cv2.merge(list(planes))
        image = shifted(image, rng.normal(0, 1.2 if rng.random() < 0.1 else 0.2, 2))
        if side < SIDE:
            image = cv2.resize(cv2.GaussianBlur(image, (0, 0), 0.4 * SIDE / side), (side, side))
        image += grain * rng.standard_normal((side, side, 1), np.float32)
        image = (image.clip(0, 1) * 255).astype(np.uint8)
        _, encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
        decoded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        crops.append(cv2.resize(decoded, shape)[..., ::-1])
    return np.array(crops)
