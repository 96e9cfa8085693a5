"""Random colours, textures and shading. Images are (height, width, 3) RGB, from 0 to 1."""

import colorsys
import string
from functools import cache
from typing import Any

import numpy as np
import skimage.data
from numpy.random import Generator
from numpy.typing import NDArray

from engines.pose.opencv import cv2

Image = NDArray[Any]

# Those that ship inside scikit-image, and that it says are CC0 or in the public domain.
PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "cat", "coffee", "coins", "grass", "gravel"),
    *("immunohistochemistry", "rocket", "text"),
)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def colour(rng: Generator, vivid: float = 0.5) -> Image:
    """A saturated colour with the chance `vivid`, or else a grey or a brown."""
    hue, saturation, value = rng.random(), rng.uniform(0, 0.15), rng.uniform(0.01, 1) ** 0.7
    if rng.random() < vivid:
        saturation, value = rng.uniform(0.25, 0.95), rng.uniform(0.2, 1)
    elif rng.random() < 0.3:
        hue, saturation = rng.uniform(0.05, 0.13), rng.uniform(0.15, 0.6)
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value), np.float32)


def noise(rng: Generator, shape: tuple[int, ...], cells: float, stretch: float = 1) -> Image:
    """Smooth noise of about unit deviation, with `cells` bumps across and fewer down."""
    coarse = rng.standard_normal((int(cells / stretch) + 2, int(cells) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def texture(rng: Generator, side: int, vivid: float = 0.5, plain: float = 0.4) -> Image:
    """A square of some material, which has one colour with the chance `plain`."""
    image = np.tile(colour(rng, vivid), (side, side, 1))
    if rng.random() > plain:
        patterns = (_grain, _grain, _weave, _print, _print, _mottle, photograph, photograph)
        image = patterns[rng.integers(len(patterns))](rng, image)
    grit = noise(rng, image.shape, log_uniform(rng, 4, side)) * log_uniform(rng, 0.003, 0.06)
    return image * (1 + grit[..., None])


def shaded(rng: Generator, albedo: Image, height: Image, gloss: float) -> Image:
    """Lights a surface, whose `height` towards the camera is in pixels, from a random side."""
    down, across = np.gradient(height)
    length = np.sqrt(1 + down**2 + across**2)
    light = np.array([rng.normal(0, 0.6), rng.normal(-0.4, 0.6), 1], np.float32)
    x, y, z = light / np.linalg.norm(light)
    facing = ((z - x * across - y * down) / length).clip(0.01, 1)
    ambient = rng.uniform(0.25, 0.8)
    highlight = gloss * facing ** log_uniform(rng, 8, 80)
    return albedo * (ambient + (1.1 - ambient) * facing)[..., None] + highlight[..., None]


def photograph(rng: Generator, base: Image) -> Image:
    """A random square of a photograph, in the size of `base`, and at times in its colour."""
    photo = _read(PHOTOGRAPHS[rng.integers(len(PHOTOGRAPHS))])
    side = int(log_uniform(rng, 50, min(photo.shape[:2])))
    top, left = (rng.integers(size - side + 1) for size in photo.shape[:2])
    square = photo[top : top + side, left : left + side]
    image = cv2.resize(square, base.shape[:2], interpolation=cv2.INTER_AREA) / np.float32(255)
    if rng.random() < 0.4:
        return base * (0.4 + 1.2 * image)
    return image[..., rng.permutation(3)] if rng.random() < 0.5 else image


@cache
def _read(name: str) -> Image:
    photo = getattr(skimage.data, name)()
    return photo if photo.ndim == 3 else np.dstack([photo] * 3)


def _grain(rng: Generator, base: Image) -> Image:
    """Wood, or brushed metal."""
    streaks = noise(rng, base.shape, log_uniform(rng, 10, 80), rng.uniform(4, 30))
    return base * (1 + rng.uniform(0.03, 0.15) * streaks[..., None])


def _weave(rng: Generator, base: Image) -> Image:
    """Stripes, checks, tiles, or the holes of a pegboard."""
    wave = np.sin(np.arange(len(base)) * log_uniform(rng, 0.12, 1.2)) > rng.uniform(-0.3, 0.9)
    lines = np.tile(wave.astype(np.float32), (len(base), 1))
    share = (lines, lines * lines.T, (lines + lines.T) / 2)[rng.integers(3)]
    return base + (colour(rng) - base) * share[..., None] * rng.uniform(0.2, 1)


def _mottle(rng: Generator, base: Image) -> Image:
    """Stone, carpet or camouflage."""
    blots = noise(rng, base.shape, log_uniform(rng, 4, 50), rng.uniform(1, 3))
    share = ((blots - rng.random()) * log_uniform(rng, 0.3, 8)).clip(0, 1)
    return base + (colour(rng) - base) * share[..., None]


def _print(rng: Generator, base: Image) -> Image:
    """The patches and lettering of a package."""
    image = (base * 255).astype(np.uint8)
    for _ in range(rng.integers(2, 12)):
        ink = (colour(rng) * 255).tolist()
        x, y, width, height = (rng.random(4) * (0.8, 1, 0.5, 0.3) * len(base)).astype(int).tolist()
        if (choice := rng.random()) < 0.3:
            cv2.rectangle(image, (x, y, width, height), ink, -1)
        elif choice < 0.45:
            cv2.ellipse(image, (x, y), (width // 2, height), 0, 0, 360, ink, -1, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list(string.ascii_letters), 7))
            size = log_uniform(rng, 0.2, 0.9)
            cv2.putText(image, word, (x - 10, y), 0, size, ink, 1 + (size > 0.6), cv2.LINE_AA)
    return image / np.float32(255)


def sprite(image: Image, alpha: Image) -> NDArray[np.uint8]:
    """(height, width, 4) bytes of RGBA, with the colour premultiplied by `alpha`."""
    return (np.dstack([image.clip(0, 1) * alpha[..., None], alpha]) * 255).astype(np.uint8)
