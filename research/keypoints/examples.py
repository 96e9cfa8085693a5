"""Training examples: motions under random cameras, with the errors that detectors make."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.poses import MIRRORED, STANDARD
from calibration.skeleton import ANKLES, ELBOWS, HEAD, HIPS, KNEES, NECK, SHOULDERS, WRISTS
from engines.keypoints.features import LAGS_S, NO_SCALE, features_of
from research.keypoints.gait import RATE
from research.keypoints.motions import STEPS, Motions, perform, turned

PAIRS = 18  # of consecutive frames, from each sample
MIN_RANGE_M = 0.9  # from the camera to the shoulders
STRETCHED_SHARE = 0.06  # of the samples, whose pictures are too wide or too narrow
# The joints that a whole sample lacks, and the share of the samples that do.
HIDDEN = (((), 0.72), (ANKLES, 0.05), (KNEES + ANKLES, 0.11), (HIPS + KNEES + ANKLES, 0.12))

Floats = NDArray[np.float32]


class Examples(NamedTuple):
    """Pairs of consecutive frames, so that the change between them can be learned too."""

    features: Floats  # (pairs, 2, FEATURES)
    # (pairs, 2, joints, 3) metres from between the shoulders, Z up, and Y away from the camera
    xyz: Floats
    elevation: Floats  # (pairs, 2) radians by which the line of sight dips
    log_size: Floats  # (pairs, 2) the logarithm of the true scale over the apparent one
    stretched: NDArray[np.bool_]  # (pairs,)


def draw(motions: Motions, samples: int, random: Generator) -> Examples:
    xyz = perform(motions, samples, random)
    xyz = xyz - _camera_places(xyz, random)
    neck = xyz[:, :, NECK]
    distance = np.linalg.norm(neck, axis=-1)
    elevation, bearing = -np.arcsin(neck[..., 2] / distance), np.arctan2(neck[..., 0], neck[..., 1])

    pixels, depth = _project(_with_detected_head(xyz, random), elevation, bearing, random)
    pixels = _with_errors(pixels, distance, random)
    stretched = random.random(samples) < STRETCHED_SHARE
    stretch = random.uniform(0.2, 0.7, samples) * random.choice([-1, 1], samples) * stretched
    pixels[..., 0] *= np.exp(stretch)[:, None, None]

    # Most frames of a track have a long past, so late ones are drawn more often.
    last = 1 + ((STEPS - 1) * random.random((samples, PAIRS, 1)) ** 0.55).astype(int)
    sample, step = np.arange(samples)[:, None, None], last + np.array([-1, 0])
    lags = np.rint(np.multiply(LAGS_S, RATE)).astype(int)
    late = (random.random((*step.shape, len(lags))) < 0.04) & (lags > 0)  # a dropped frame
    windows = pixels[sample[..., None], (step[..., None] - lags - late).clip(min=0)]
    told = elevation + np.where(
        random.random((samples, 1)) < 0.2, random.normal(0, 0.06, (samples, 1)), np.nan
    )
    features, scales = features_of(
        windows.reshape(-1, *windows.shape[3:]), told[sample, step].ravel()
    )

    body = turned(xyz[sample, step] - neck[sample, step, None], bearing[sample, step])
    examples = Examples(
        features.reshape(samples * PAIRS, 2, -1),
        body.reshape(-1, 2, len(STANDARD), 3),
        np.float32(elevation[sample, step]).reshape(-1, 2),
        -np.log(np.float32(depth[sample, step]).ravel() * scales).reshape(-1, 2),
        stretched.repeat(PAIRS),
    )
    has_bones = (scales.reshape(-1, 2) > 2 * NO_SCALE).all(axis=1)
    usable = (depth.min(axis=1) > MIN_RANGE_M).repeat(PAIRS) & has_bones
    return Examples(*(column[usable] for column in examples))


def _camera_places(xyz: Floats, random: Generator) -> Floats:
    """(samples, 1, 1, 3): each looks along Y at its person, from level to steeply above."""
    count = len(xyz)
    steep = random.random(count) < 0.15
    elevation = np.radians(
        np.where(steep, random.uniform(35, 75, count), random.uniform(-12, 42, count))
    )
    distance = np.exp(random.uniform(np.log(1.8), np.log(12), count))
    offset = distance[:, None] * np.c_[np.zeros(count), -np.cos(elevation), np.sin(elevation)]
    return np.float32(xyz[:, :, NECK].mean(axis=1) + offset)[:, None, None]


def _with_detected_head(xyz: Floats, random: Generator) -> Floats:
    """Moves the head forwards, as detectors give the ears or the nose."""
    xyz, up = xyz.copy(), xyz[:, :, HEAD] - xyz[:, :, NECK]
    forward = np.cross(xyz[:, :, SHOULDERS[0]] - xyz[:, :, SHOULDERS[1]], up)
    forward /= np.linalg.norm(forward, axis=-1, keepdims=True) + 1e-6
    xyz[:, :, HEAD] += forward * random.uniform(-0.02, 0.15, (len(xyz), 1, 1))
    return xyz


def _project(
    xyz: Floats, elevation: NDArray, bearing: NDArray, random: Generator
) -> tuple[Floats, Floats]:
    """The pixels at a focal length of 1, and the shoulders' depth, with the person off centre."""
    count = len(xyz)
    tilt = elevation.mean(axis=1) + random.normal(0.08, 0.17, count)
    pan = bearing.mean(axis=1) + random.normal(0, 0.22, count)
    x, y, z = np.moveaxis(turned(xyz, pan[:, None]), -1, 0)
    cos, sin = (np.float32(f(tilt))[:, None, None] for f in (np.cos, np.sin))
    depth = (y * cos - z * sin).clip(min=MIN_RANGE_M / 3)
    slopes = np.stack([x, -y * sin - z * cos, depth], axis=-1) / depth[..., None]
    return turned(slopes, random.normal(0, 0.03, (count, 1)))[..., :2].copy(), depth[:, :, NECK]


def _with_errors(pixels: Floats, distance: NDArray, random: Generator) -> Floats:
    """Adds jitter, slips, swapped sides and keypoints that are missing."""
    count, shape = len(pixels), pixels.shape[:3]
    metre = np.float32(1 / distance)[..., None, None]

    def noise(largest: float, *size: int) -> Floats:
        spread = np.float32(random.uniform(0, largest, (count, 1, 1, 1)))
        return metre * spread * random.standard_normal((count, *size, 2), np.float32)

    def spells(share: float, joints: int = 1) -> NDArray[np.bool_]:
        """(count, steps, joints): true for one stretch of a step to a few seconds, in some."""
        start = random.integers(-10, STEPS, (count, 1, joints))
        end = start + 1 + random.exponential(8, start.shape)
        step = np.arange(STEPS)[:, None]
        return (start <= step) & (step < end) & (random.random(start.shape) < share)

    rough = random.random((count, 1, 1)) < 0.45  # the rest are of people in plain view
    pixels = pixels + noise(0.03, *shape[1:]) + noise(0.025, 1, shape[2]) * rough[..., None]
    slips = rough & (random.random(shape) < 0.01)
    pixels += noise(0.25, *shape[1:]) * slips[..., None]

    for joints in (KNEES + ANKLES, ANKLES, ELBOWS + WRISTS, range(len(STANDARD))):
        swapped = rough & (random.random((count, STEPS, 1)) < 0.006)
        swapped = swapped & np.isin(range(len(STANDARD)), joints)
        pixels = np.where(swapped[..., None], pixels[:, :, MIRRORED], pixels)

    hidden = rough & ((random.random(shape) < 0.015) | spells(0.08, shape[2]))
    for side in range(2):
        hidden[..., [ELBOWS[side], WRISTS[side]]] |= rough & spells(0.25)
        hidden[..., [KNEES[side], ANKLES[side]]] |= rough & spells(0.08)
    hidden[..., HEAD] |= random.random((count, 1)) < 0.06
    cases = random.choice(len(HIDDEN), count, p=[share for _, share in HIDDEN])
    for case, (joints, _) in enumerate(HIDDEN):
        hidden[..., list(joints)] |= (cases == case)[:, None, None]
    hidden[..., SHOULDERS[0]] &= ~hidden[..., SHOULDERS[1]]
    pixels[hidden] = np.nan
    return pixels
