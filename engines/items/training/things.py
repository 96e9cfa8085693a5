"""Draws things that a hand might take: vessels, boxes, tools, rings and soft lumps."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engines.items.training.textures import (
    Image,
    colour,
    log_uniform,
    noise,
    shaded,
    sprite,
    texture,
)
from engines.pose.opencv import cv2

SIDE = 80  # pixels along a thing's sprite, which the thing nearly fills
_Y, _X = (np.indices((SIDE, SIDE), np.float32) - SIDE / 2 + 0.5) / (SIDE / 2 - 3)  # about -1 to 1

Part = tuple[Image, Image]  # its lit colours, and its mask


def draw_thing(rng: Generator) -> NDArray[np.uint8]:
    """An upright thing of one to three parts, as a sprite."""
    shapes = (_vessel, _vessel, _vessel, _box, _box, _lump, _lump, _tool, _ring)
    shape = shapes[rng.integers(len(shapes))]
    image, mask = shape(rng)
    red, green, blue = image[mask].mean(0)
    if red > 1.1 * green > blue > 0.3 * red and shape is not _box and rng.random() < 0.7:
        image = image[..., rng.permutation(3)]  # but for cartons, few things have skin's colour
    for _ in range(rng.choice(3, p=(0.65, 0.25, 0.1))):
        scale, (x, y) = rng.uniform(0.3, 0.6), rng.uniform(0, 0.4 * SIDE, 2)
        matrix = np.array([[scale, 0, x], [0, scale, y]])
        part, over = (
            cv2.warpAffine(plane.astype(np.float32), matrix, (SIDE, SIDE))
            for plane in shapes[rng.integers(len(shapes))](rng)
        )
        image, mask = np.where(over[..., None] > 0.5, part, image), mask | (over > 0.5)
    alpha = np.pad(mask[2:-2, 2:-2], 2).astype(np.float32)
    if rng.random() < 0.1:  # glass shows at its rim and in its highlights
        rim = 1 - cv2.blur(alpha, (5, 5))
        glints = noise(rng, alpha.shape, 14, 4) > 1.5
        image = np.where(glints[..., None], 1, image * (1 - rim[..., None]))
        alpha *= (rng.uniform(0.12, 0.55) + rim + 0.5 * glints).clip(0, 1)
    return sprite(image, cv2.GaussianBlur(alpha, (3, 3), 0.5))


def _inflated(mask: Image) -> Image:
    """The height, in pixels, of a rounded solid with this outline."""
    inside = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3).clip(0, SIDE)
    return cv2.GaussianBlur(np.sqrt(inside * (2 * inside.max() - inside)), (0, 0), 1.2)


def _solid(rng: Generator, mask: Image, height: Image) -> Part:
    gloss = rng.uniform(0, 0.7) * (rng.random() < 0.5)
    return shaded(rng, texture(rng, SIDE), height, gloss), mask


def _vessel(rng: Generator) -> Part:
    """A solid of revolution, seen from a little above: a bottle, can, cup or bowl."""
    width, tilt = log_uniform(rng, 0.22, 0.95), rng.uniform(0.05, 0.6)
    half = min(1 - tilt * width, log_uniform(rng, 0.25, 3) if width > 0.6 else 1)
    bottle, cup = (
        (rng.uniform(0.25, 0.45), 0.4, 1, 1, 1, 0.95),
        np.linspace(1, rng.uniform(0.5, 1), 6),
    )
    profile = np.array((bottle, cup, cup, rng.uniform(0.5, 1, 6))[rng.integers(4)]) * width
    radius = np.interp(_Y, np.linspace(-half, half, 6), profile).astype(np.float32)
    top, foot = (
        np.hypot(_X, (_Y - y) / tilt) / r for y, r in ((-half, profile[0]), (half, profile[-1]))
    )
    mask = ((abs(_X) < radius) & (abs(_Y) < half)) | (top < 1) | (foot < 1)
    depth = np.sqrt((radius**2 - _X**2).clip(0))
    albedo = texture(rng, SIDE, plain=0.7)
    for _ in range(rng.integers(3)):  # a label or a cap
        band = abs(_Y - tilt * depth - rng.uniform(-half, half)) < rng.uniform(0.08, 0.45)
        albedo = np.where(band[..., None], texture(rng, SIDE, plain=0.2), albedo)
    image = shaded(rng, albedo, depth * SIDE / 2, rng.uniform(0, 0.6))
    inside = albedo[4, SIDE // 2] if rng.random() < 0.7 else colour(rng)
    image[top < 1] = inside * rng.uniform(0.9, 1.3)
    hollow = rng.uniform(0.4, 1) + rng.normal(0, 0.25) * _X[top < 0.88, None] / profile[0]
    image[top < 0.88] = inside * hollow
    if rng.random() < 0.2:
        handle = (abs(np.hypot(_X - width, _Y * 0.8) - 0.3) < 0.06) & ~mask
        image[handle], mask = inside * 0.8, mask | handle
    return image, mask


def _box(rng: Generator) -> Part:
    """A cuboid with three faces in view: a carton, book or phone."""
    yaw, pitch = rng.uniform(0, np.pi / 2), rng.uniform(0.05, 1.3)
    cos, sin, rise = np.cos(yaw), np.sin(yaw), np.sin(pitch)
    edges = np.array([[cos, -sin * rise], [-sin, -cos * rise], [0, np.cos(pitch)]])
    edges *= rng.uniform(0.15, 1, (3, 1))
    edges *= (SIDE - 6) / abs(edges).sum(0).max()
    corner = SIDE / 2 - edges.sum(0) / 2
    albedo, light = texture(rng, SIDE, plain=0.3), np.zeros((SIDE, SIDE), np.uint8)
    for one, other in zip(edges, np.roll(edges, 1, 0), strict=True):
        face = np.array([corner, corner + one, corner + one + other, corner + other])
        cv2.fillConvexPoly(light, face.round().astype(np.int32), [int(rng.integers(120, 256))])
    return albedo * (light[..., None] / np.float32(230)), light > 0


def _lump(rng: Generator) -> Part:
    """A ball, fruit, bag, cloth or soft toy."""
    y = _Y * rng.uniform(1, 2)
    angle, rough = np.arctan2(y, _X), log_uniform(rng, 0.02, 0.5)
    outline = 1 + sum(
        rng.normal(0, rough / n) * np.cos(n * angle + rng.uniform(0, 7)) for n in range(2, 12)
    )
    mask = np.hypot(_X, y) < outline / np.max(outline)
    creases = abs(noise(rng, mask.shape, log_uniform(rng, 4, 30))) * rng.uniform(0, 10 * rough)
    return _solid(rng, mask, _inflated(mask) + creases)


def _tool(rng: Generator) -> Part:
    """A few joined bars: a pen, screw, bracket or pair of pliers."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    start, end = np.array([SIDE / 2, 9]), np.array([SIDE / 2, SIDE - 9])
    for _ in range(rng.integers(1, 5)):
        ends = np.array([start, end], np.int32)
        cv2.polylines(mask, [ends], False, [1], int(log_uniform(rng, 4, 18)))
        start = start + (end - start) * rng.choice([0, 1, rng.random()])
        end = (start + rng.normal(0, 18, 2)).clip(9, SIDE - 9)
    return _solid(rng, mask > 0, _inflated(mask))


def _ring(rng: Generator) -> Part:
    """A washer, gear, roll of tape, lid or plate."""
    y = _Y * rng.uniform(1, 2.5)
    radius, hole = np.hypot(_X, y), rng.uniform(0.3, 0.8)
    teeth = 0.1 * (rng.random() < 0.25) * np.cos(rng.integers(6, 16) * np.arctan2(y, _X))
    disc = radius < 0.9 + teeth
    band = disc & (radius > hole)
    return _solid(rng, band if rng.random() < 0.5 else disc, _inflated(band))
