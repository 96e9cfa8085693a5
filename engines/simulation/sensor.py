"""The faults of a depth camera: ragged edges, ripples, steps, shadows and holes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

_TILE = 256  # pixels along the side of a noise texture


@dataclass(frozen=True)
class DepthNoise:
    """Adds a depth camera's faults to a rendered image."""

    ragged: float = 0.5  # pixels by which edges wander
    grain: float = 0.001  # metres of noise in single pixels at 1 m, growing as the square of depth
    ripple: float = 0.001  # the same for smooth waves, which stereo matching makes
    step: float = 0.001  # the same for the steps in which depth is reported
    shadow: float = 0.0  # focal length in pixels times the baseline in metres; its sign is the side
    fringe: float = 0.3  # the share of the pixels at an edge that are lost
    smear: float = 0.0  # the share of those that float between the near and the far surface
    holes: float = 2.5  # patches are lost where unit noise exceeds this
    reach: float = 10.0  # metres

    @staticmethod
    def random(rng: np.random.Generator, focal: float) -> DepthNoise:
        """Returns anything from a flawless camera to a poor one, with `focal` in pixels."""
        most = (0.6, 0.0015, 0.003, 0.003, 0.08 * focal, 0.8, 0.5)
        faults = rng.uniform(0, most) * (rng.random(7) < (0.8, 0.8, 0.6, 0.5, 0.5, 0.5, 0.25))
        ragged, grain, ripple, step, shadow, fringe, smear = faults
        side, holes, reach = rng.choice((-1, 1)), rng.uniform(1.5, 4.5), rng.uniform(6, 14)
        return DepthNoise(ragged, grain, ripple, step, side * shadow, fringe, smear, holes, reach)

    def read(self, depth: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """Returns what this camera reports for true (height, width) metres; 0 for no reading."""
        shifts = rng.integers(_TILE, size=(6, 2))
        return _read(depth, textures(), shifts, tuple(map(float, vars(self).values())))


@cache
def textures() -> NDArray[np.float32]:
    """(3, _TILE, _TILE) unit noise that tiles: white, fine and coarse."""
    spectrum = np.fft.fft2(np.random.default_rng(0).normal(size=(3, _TILE, _TILE)))
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_TILE)] * 2))
    blur = np.array([0, 1.2, 3.0])[:, None, None]
    noise = np.fft.ifft2(spectrum * np.exp(-2 * (np.pi * blur * frequency) ** 2)).real
    return (noise / noise.std(axis=(1, 2), keepdims=True)).astype(np.float32)


@numba.njit(cache=True, error_model="numpy")
def _read(
    depth: NDArray[np.float32],
    textures: NDArray[np.float32],
    shifts: NDArray[np.int64],
    faults: tuple[float, ...],  # the fields of a DepthNoise
) -> NDArray[np.float32]:
    ragged, grain, ripple, step, shadow, fringe, smear, holes, reach = faults
    height, width = depth.shape
    result = np.zeros_like(depth)

    def noise(texture: int, use: int, v: int, u: int) -> float:
        return textures[texture, (v + shifts[use, 0]) % _TILE, (u + shifts[use, 1]) % _TILE]

    for v in range(height):
        lit_to = -np.inf  # the furthest column of the projector's view that this row has reached
        for count in range(width):
            u = count if shadow >= 0 else width - 1 - count
            row = min(max(round(v + ragged * noise(1, 0, v, u)), 1), height - 2)
            column = min(max(round(u + ragged * noise(1, 1, v, u)), 1), width - 2)
            z = depth[row, column]
            if not 0 < z < reach:
                continue
            projected = count + abs(shadow) / z
            lit_to = max(lit_to, projected)
            if projected < lit_to - 0.5 or noise(2, 2, v, u) > holes:
                continue
            near = min(
                depth[row, column - 1], depth[row, column + 1],
                depth[row - 1, column], depth[row + 1, column],
            )  # fmt: skip
            if 0 < near < 0.93 * z:
                chance = 0.5 + 0.3 * noise(1, 3, v, u)
                if fringe and chance < fringe:
                    continue
                if smear and chance > 1 - smear:
                    z = (z + near) / 2
            z += z * z * (grain * noise(0, 4, v, u) + ripple * noise(2, 5, v, u))
            result[v, u] = 1 / (round(1 / (z * step)) * step) if step > 1e-5 else z
    return result
