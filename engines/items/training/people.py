"""Draws the parts of people that come into a crop: arms with hands, trunks and whole figures."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engines.items.training.textures import (
    Image,
    colour,
    log_uniform,
    noise,
    photograph,
    shaded,
    sprite,
    texture,
)
from engines.pose.opencv import cv2

SIDE = 192  # pixels along a sprite. An arm or a trunk runs out through its bottom edge.
HAND = 56  # pixels from the wrist to the tip of a straight finger
GRIP = (96.0, 36.0)  # the pixel at which the hand would hold a thing
_WRIST = np.array([96.0, 70.0, 0.0])
_NEARER = np.array([0, 0, 1])  # points are across, down and towards the camera, in pixels
# For each finger from the thumb on: its base, its heading and its length, in hand lengths.
_FINGERS = (
    ((-0.12, -0.12), -0.7, 0.52),
    ((-0.16, -0.50), -0.15, 0.45),
    ((-0.05, -0.53), 0.0, 0.48),
    ((0.06, -0.51), 0.12, 0.45),
    ((0.16, -0.46), 0.3, 0.36),
)

Bar = tuple[str, Image, Image, float, float]  # its material, its two ends and its radius at each


def draw_arm(rng: Generator) -> NDArray[np.uint8]:
    """A hand in some pose, on an arm that is bare or in a sleeve, as a sprite."""
    hand, arm, sleeve = np.zeros((3, SIDE, SIDE), np.float32)
    _pose_hand(rng, hand)
    elbow = _WRIST + np.array([rng.normal(0, 14), rng.uniform(55, 95), 0])
    shoulder = np.array([np.clip(elbow[0] + rng.normal(0, 18), 40, SIDE - 40), SIDE + 20, 0])
    wrist, thick = HAND * rng.uniform(0.13, 0.17), HAND * rng.uniform(0.2, 0.28)
    _capsule(arm, _WRIST, elbow, wrist, thick)
    _capsule(arm, elbow, shoulder, thick, thick * 1.15)
    tone = _skin(rng)
    blush = noise(rng, arm.shape, 20)[..., None] * np.array([0.02, 0.05, 0.05], np.float32)
    albedo = tone * (1 + blush)
    albedo[hand > arm] *= np.array([1, *[rng.uniform(0.88, 1)] * 2], np.float32)
    if rng.random() < 0.2:  # a glove
        albedo[: int(_WRIST[1] + rng.uniform(0, 20))] = colour(rng, 0.6)
    elif rng.random() < 0.25:  # a watch
        albedo[int(_WRIST[1]) + 4 : int(_WRIST[1]) + 11] = colour(rng, 0.1)
    if rng.random() < 0.45:
        cuff, loose = _WRIST + (elbow - _WRIST) * rng.random() ** 2, rng.uniform(1.1, 1.5)
        _capsule(sleeve, cuff, elbow, wrist * loose * 1.1, thick * loose)
        _capsule(sleeve, elbow, shoulder, thick * loose, thick * loose * 1.15)
        sleeve[: int(cuff[1])] = 0
        albedo = np.where(sleeve[..., None] > 0, _cloth(rng), albedo)
    return _lit(rng, albedo, np.maximum(np.maximum(hand, arm), sleeve), sleeve > 0)


def draw_body(rng: Generator) -> NDArray[np.uint8]:
    """Sprites of one person in two poses: a trunk or a bent limb, often with a head and arms."""
    cloth, skin, hair = _cloth(rng), _skin(rng), _skin(rng) * log_uniform(rng, 0.1, 0.8)
    radius, whole, sleeved = rng.uniform(20, 40), rng.random() < 0.6, rng.random() < 0.5
    neck, poses = np.array([SIDE / 2, 48, 0]), []
    for _ in range(2):
        clothed, bare, head = np.zeros((3, SIDE, SIDE), np.float32)
        for side in -1, 1:
            shoulder = neck + np.array([side * radius * 0.7, 14, 0]) + rng.normal(0, 3, 3)
            top, hip = (
                shoulder + np.array([-side * 8, 12, 0]),
                np.array([96 + side * 8, SIDE + 30, 0]),
            )
            _capsule(clothed, top, hip + rng.normal(0, 4, 3), radius * 0.8, radius * 0.8)
            if whole:
                elbow = shoulder + rng.normal((side * 14, 42, 12), (9, 9, 3))
                wrist = (elbow + rng.normal((-side * 10, 0, 35), (24, 26, 3))).clip(22, SIDE - 22)
                _capsule(clothed, shoulder, elbow, 13, 10)
                _capsule(clothed if sleeved else bare, elbow, wrist, 9, 6)
                for tip in rng.normal(wrist + (wrist - elbow) * 0.35, 4, (5, 3)):
                    _capsule(bare, wrist, tip.clip(5, SIDE - 5), 5, 1.5)
        face = rng.normal((96, 34, 25), (6, 3, 1))
        if whole:
            _capsule(bare, neck + np.array([0, 4, 18]), face, 9, 9)
            _capsule(head, face - (0, 10, 0), face + rng.normal((0, 4, 0), 3), 17, 13)
        height = np.maximum(np.maximum(clothed, bare), head)
        hairy = np.indices(head.shape)[0] + 5 * noise(rng, head.shape, 10) < rng.uniform(15, 42)
        features = 1 - 0.4 * (noise(rng, head.shape, 45) - 0.6).clip(0, 1)[..., None]
        albedo = np.where((height > clothed)[..., None], skin, cloth)
        albedo[head > 0] = np.where(hairy[..., None], hair, skin * features)[head > 0]
        poses.append(_lit(rng, albedo, height, height == clothed))
    return np.array(poses)


def draw_figure(rng: Generator) -> list[tuple[NDArray[np.uint8], Image]]:
    """A whole person in two poses. Each is a sprite, and its pixels that might pass for things."""
    wear = {"skin": _skin(rng), "shirt": _cloth(rng), "trousers": _cloth(rng)}
    capped = rng.random() < 0.3
    wear["crown"] = colour(rng) if capped else _skin(rng) * log_uniform(rng, 0.1, 0.8)
    wear["shoe"] = cv2.resize(texture(rng, SIDE // 2, vivid=0.2), (SIDE, SIDE))
    wear["forearm"] = wear["shirt" if rng.random() < 0.5 else "skin"]
    wear["shin"] = wear["trousers" if rng.random() < 0.8 else "skin"]
    build, facing, lean = rng.uniform(0.85, 1.3), rng.uniform(0.2, 1), rng.normal(0, 0.3)
    poses = []
    for _ in range(2):
        bars, ends = _pose_figure(rng, build, facing, lean)
        height, albedo = np.zeros((SIDE, SIDE), np.float32), np.zeros((SIDE, SIDE, 3), np.float32)
        for material, start, end, first, last in bars:
            under = height.copy()
            _capsule(height, start, end, first, last)
            np.copyto(albedo, wear[material], where=(height > under)[..., None])
        poses.append((_lit(rng, albedo, height, 0.4 * (height > 0)), ends))
    return poses


def _pose_figure(
    rng: Generator, build: float, facing: float, lean: float
) -> tuple[list[Bar], Image]:
    """A standing person's parts, and the pixels of their head, hips, hands and shoes."""
    hips, up = np.array([96.0, 100, 10]), np.pi + lean + rng.normal(0, 0.2)
    neck = _step(hips, up, 50)
    head = _step(neck, up + rng.normal(0, 0.3), 17)
    crown = _step(head, up + rng.normal(0, 0.9), rng.uniform(2, 5)) + rng.uniform(-2, 1) * _NEARER
    bars: list[Bar] = [
        ("skin", neck, head, 4, 5),
        ("skin", _step(head, up, -4), head, 7, 9),
        ("crown", crown, crown, 9.5, 9.5),
    ]
    ends = [head, head, hips]
    for side in np.array([[-facing, 0, 0], [facing, 0, 0]]):
        shoulder, hip = _step(neck, up, -7) + 14 * side, hips + 7 * side
        swing, stride = rng.normal(0, 0.7), rng.normal(0, 0.25)
        elbow, knee = _step(shoulder, swing, 27), _step(hip, stride, 38)
        swing += rng.normal(0, 1)
        wrist, ankle = _step(elbow, swing, 24), _step(knee, stride + rng.normal(0, 0.25), 36)
        fingers = _step(wrist, swing + rng.normal(0, 0.4), 12)
        toe = _step(ankle, rng.normal(0, 1.3), 12)
        bars += [
            ("shirt", shoulder - 6 * side, hip - (0, 6, -2), 11 * build, 11 * build),
            ("shirt", shoulder + 4 * _NEARER, elbow + 4 * _NEARER, 6 * build, 5 * build),
            ("forearm", elbow + 4 * _NEARER, wrist, 4.5 * build, 3),
            ("skin", wrist, fingers, 4, 2.5),
            ("trousers", hip, knee, 9 * build, 6.5 * build),
            ("shin", knee, ankle - (0, 3, 0), 6.5 * build, 4),
            ("shoe", ankle, toe, 5, 4),
        ]
        ends += [fingers, toe]
    return bars, np.array(ends)[:, :2]


def _step(start: Image, angle: float, length: float) -> Image:
    """The point so far from `start`, at an angle from straight down."""
    return (start + length * np.array([np.sin(angle), np.cos(angle), 0.2])).clip(12, SIDE - 12)


def _lit(rng: Generator, albedo: Image, height: Image, clothed: Image) -> NDArray[np.uint8]:
    """The sprite of a height map, with folds where it is `clothed` and shade in its crevices.

    It takes a photograph's detail and is bent out of shape. Otherwise the network learns that
    people look drawn, and takes a real hand for a thing.
    """
    mask = height > 0
    height = np.where(mask, height, cv2.dilate(height, np.ones((3, 3), np.uint8)) - 3)
    smooth = cv2.GaussianBlur(height, (0, 0), log_uniform(rng, 0.8, 3)) + clothed * _folds(rng)
    smooth += noise(rng, mask.shape, rng.uniform(10, 40)) * rng.uniform(0, 0.8)
    crevices = (cv2.blur(height, (5, 5)) - height).clip(0, 2)[..., None] * rng.uniform(0, 0.25)
    detail = photograph(rng, np.ones_like(albedo)).mean(2, keepdims=True)
    detail = (detail - detail.mean()) / (detail.std() + 0.02) * rng.uniform(0, 0.22)
    image = shaded(rng, albedo * (1 - crevices) * np.exp(detail), smooth, rng.uniform(0, 0.2))
    # Light that scatters in skin leaves its shadows redder.
    shade = (image.mean(2, keepdims=True) / (albedo.mean(2, keepdims=True) + 0.01)).clip(0.1, 1)
    image *= shade ** (rng.uniform(0, 0.5) * np.array([0, 0.8, 1]) * (clothed == 0)[..., None])
    drawn = sprite(image, cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6))
    y, x = (
        axis + rng.uniform(0, 3) * noise(rng, mask.shape, 7)
        for axis in np.indices(mask.shape, np.float32)
    )
    bent = cv2.remap(drawn, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.pad(bent[1:, 1:-1], ((1, 0), (1, 1), (0, 0))).astype(np.uint8)


def _pose_hand(rng: Generator, height: Image) -> None:
    """Draws a hand that is open, pinching, pointing or closed, and turned at the wrist."""
    roll = cv2.Rodrigues(np.array([0, rng.uniform(-np.pi, np.pi), 0]))[0]
    turn = cv2.Rodrigues(np.array([rng.normal(0, 0.35), 0, rng.normal(0, 0.3)]))[0] @ roll * HAND
    curl, spread, girth = (
        rng.uniform(0, 1.1),
        rng.uniform(0.1, 1.5),
        HAND * rng.uniform(0.05, 0.065),
    )
    for finger, (base, heading, length) in enumerate(_FINGERS):
        point, bend = np.array([*base, 0]), 0.0
        root = _WRIST + turn @ (base[0] * 0.4, 0, 0)
        _capsule(height, root, _WRIST + turn @ point, HAND * 0.11, HAND * 0.08)
        own = curl * rng.uniform(0.7, 1.2) * (0.4 if finger < 2 and rng.random() < 0.6 else 1)
        angle, radius = (
            (heading * spread, girth) if finger else (heading * rng.uniform(0.5, 1.4), girth * 1.4)
        )
        for share in 0.45, 0.3, 0.25:
            bend += own
            step = np.array(
                [np.sin(angle) * np.cos(bend), -np.cos(angle) * np.cos(bend), -np.sin(bend)]
            )
            end = point + length * share * step
            _capsule(height, _WRIST + turn @ point, _WRIST + turn @ end, radius, radius * 0.9)
            point, radius = end, radius * 0.9


def _capsule(height: Image, start: Image, end: Image, first: float, last: float) -> None:
    """Raises a height map to a rounded bar, whose radius goes from `first` to `last`."""
    reach = max(first, last) + 1
    left, top = (np.minimum(start, end)[:2] - reach).clip(1, SIDE).astype(int)
    right, bottom = (np.maximum(start, end)[:2] + reach).clip(0, (SIDE - 1, SIDE)).astype(int)
    y, x = np.arange(top, bottom)[:, None] - start[1], np.arange(left, right) - start[0]
    dx, dy, dz = end - start
    along = ((x * dx + y * dy) / (dx**2 + dy**2 + 1e-6)).clip(0, 1)
    rise = (first + along * (last - first)) ** 2 - (x - along * dx) ** 2 - (y - along * dy) ** 2
    surface = (rise > 0) * (2 * HAND + start[2] + along * dz + np.sqrt(rise.clip(0)))
    window = height[top:bottom, left:right]
    np.maximum(window, surface, out=window)


def _skin(rng: Generator) -> Image:
    """A tone from the darkest to the palest, under a warm or a cool light."""
    pale = rng.random() ** 0.7
    tone = (1 - pale) * np.array([0.26, 0.15, 0.1]) + pale * np.array([0.95, 0.76, 0.66])
    ruddy = rng.random() ** 2 * np.array([0, 0.25, 0.25])
    return (tone * np.exp(rng.normal(0, (0.03, 0.04, 0.08)) - ruddy)).astype(np.float32)


def _cloth(rng: Generator) -> Image:
    cloth = cv2.resize(texture(rng, SIDE // 2, plain=0.65), (SIDE, SIDE))
    return cloth * (0.3 if rng.random() < 0.3 else 1)


def _folds(rng: Generator) -> Image:
    folds = abs(noise(rng, (SIDE, SIDE), rng.uniform(8, 26), rng.uniform(1, 4)))
    return (folds.T if rng.random() < 0.5 else folds) * rng.uniform(0.5, 4)
