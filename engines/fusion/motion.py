"""Cross-correlates two sensors' movements, to find the offset between their clocks.

Velocities are compared under the rotation that suits them best, so nothing need be known of where
the sensors stand.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from calibration.placement import Array
from engines.fusion.geometry import MAX_INTERPOLATION_S, best_rotation, length, midline, nanmean

SAMPLE_HZ = 10.0  # Hz at which movements are compared
MAX_SPEED = 1.0  # metres a second; speeds are clipped to it, so that a glitch weighs little
DETREND_SAMPLES = 31  # steady motion is taken out, since any straight walk fits any other


class Trace(NamedTuple):
    """One person through time, in one sensor's frame."""

    t: Array  # (rows,) rising
    xyz: Array  # (rows, 15, 3)

    def at(self, times: Array) -> Array:
        """Returns (times, 15, 3) interpolated joints, with NaN where the person was not seen."""
        after = self.t.searchsorted(times).clip(1, len(self.t) - 1)
        span = self.t[after] - self.t[after - 1]
        share = (times - self.t[after - 1]) / span.clip(min=1e-9)
        share = np.where((share >= 0) & (share <= 1) & (span <= MAX_INTERPOLATION_S), share, np.nan)
        return self.xyz[after - 1] + share[:, None, None] * (self.xyz[after] - self.xyz[after - 1])

    def grid(self) -> Array:
        return self.t[0] + np.arange(int((self.t[-1] - self.t[0]) * SAMPLE_HZ) + 1) / SAMPLE_HZ


class ClockMatch(NamedTuple):
    """How well two traces agree, with `offset` added to the second one's times."""

    offset: float
    correlation: float  # up to 1
    seconds: float  # for which both saw the person

    @property
    def evidence(self) -> float:
        """Fisher's z, which rises with the correlation and with the time for which it lasts."""
        return float(_evidence(np.array(self.correlation), np.array(self.seconds)))


def velocities(xyz: Array, rate: float = SAMPLE_HZ) -> Array:
    """Returns the midline's detrended (fewer, 9, 3) velocities, from (samples, 15, 3) joints."""
    points, stride = midline(xyz), max(round(0.3 * rate), 1)
    steady = (points[:-1] + points[1:]) / 2
    moves = (steady[stride:] - steady[:-stride]) * rate / stride
    moves /= np.maximum(length(moves) / MAX_SPEED, 1.0)[..., None]
    seen, span = np.isfinite(moves), round(DETREND_SAMPLES * rate / SAMPLE_HZ) | 1
    total = uniform_filter1d(np.where(seen, moves, 0.0), span, axis=0, mode="constant")
    count = uniform_filter1d(seen.astype(np.float64), span, axis=0, mode="constant")
    return moves - total / count.clip(min=1e-9)


def correlation(one: Array, other: Array) -> float:
    """Returns the correlation of two sets of `velocities` at the same instants."""
    both = np.isfinite(one[..., 0] + other[..., 0])
    a, b = one[both], other[both]
    return float(best_rotation(a.T @ b)[1] / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-6))


def best_offsets(one: Trace, other: Trace, min_overlap_s: float) -> list[ClockMatch]:
    """Returns the two best offsets that are a second apart and leave `min_overlap_s` in common."""
    grid = one.grid()
    a, b = velocities(one.at(grid)), velocities(other.at(other.grid()))
    if not len(a) or not len(b):
        return []
    size, lags = next_fast_len(len(a) + len(b)), np.arange(1 - len(b), len(a))

    def summed(formula: str, x: Array, y: Array) -> Array:
        spectra = (rfft(np.nan_to_num(values), size, axis=0) for values in (x, y))
        product = np.einsum(formula, next(spectra), next(spectra).conj())
        return np.asarray(irfft(product, size, axis=0))[lags]

    in_a, in_b = (np.isfinite(v[..., 0]).astype(np.float64) for v in (a, b))
    energy = summed("fj,fj->f", length(a) ** 2, in_b) * summed("fj,fj->f", in_a, length(b) ** 2)
    scores = best_rotation(summed("fjc,fjd->fcd", a, b))[1] / (np.sqrt(energy.clip(0)) + 1e-6)
    seconds = summed("f,f->f", in_a.max(axis=1), in_b.max(axis=1)).round() / SAMPLE_HZ
    evidence = np.where(seconds >= min_overlap_s, _evidence(scores, seconds), 0.0)
    peaks = find_peaks(np.pad(evidence, 1), height=1e-6, distance=SAMPLE_HZ)[0] - 1
    start = one.t[0] - other.t[0]
    return [
        _refined(a, grid, other, ClockMatch(start + lags[n] / SAMPLE_HZ, scores[n], seconds[n]))
        for n in sorted(peaks, key=lambda n: -evidence[n])[:2]
    ]


def seconds_seen(xyz: Array) -> float:
    """Returns for how long (samples, 15, 3) joints at SAMPLE_HZ show the person."""
    return float(np.isfinite(nanmean(xyz[..., 0], axis=1)).sum() / SAMPLE_HZ)


def _refined(a: Array, grid: Array, other: Trace, rough: ClockMatch) -> ClockMatch:
    """Refines an offset to a fraction of a sample, by fitting a parabola to the correlation."""
    steps = np.array([-1, 0, 1]) / SAMPLE_HZ
    shifted = (other.at(grid - rough.offset - step) for step in steps)
    low, middle, high = (correlation(a, velocities(xyz)) for xyz in shifted)
    shift = np.clip((high - low) / max(2 * (2 * middle - low - high), 1e-9), -1, 1) / SAMPLE_HZ
    return ClockMatch(float(rough.offset + shift), middle, float(rough.seconds))


def _evidence(scores: Array, seconds: Array) -> Array:
    return np.arctanh(scores.clip(0, 0.999)) * np.sqrt(seconds.clip(0))
