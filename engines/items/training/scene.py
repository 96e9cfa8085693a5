"""Paints one spot before and after: its room, its clutter, what happens there, and who is by."""

from typing import TypeVar

import numpy as np
from numpy.random import Generator

from engines.items.classifier import SIDE
from engines.items.training import people, things
from engines.items.training.layers import SpritePlacement, shifted, warped
from engines.items.training.textures import (
    Image,
    colour,
    log_uniform,
    noise,
    photograph,
    sprite,
    texture,
)
from engines.pose.opencv import cv2

THING, PERSON = 3, 4  # the planes of a canvas after R, G and B: how much of each shows
BOTH, BEFORE, AFTER = slice(0, 2), slice(0, 1), slice(1, 2)
MIN_SHOWN = 0.3  # of a taken thing before, and of its spot after
MIN_CONTRAST = 0.06  # between a taken thing and what it hid
_Y, _X = np.indices((SIDE, SIDE), np.float32) / SIDE - 0.5

Stocked = TypeVar("Stocked")


class Sprites:
    """A stock of sprites, since drawing one takes longer than composing a pair."""

    def __init__(self, rng: Generator, count: int) -> None:
        opaque = np.ones((128, 128), np.float32)
        self.things = [things.draw_thing(rng) for _ in range(4 * count)]
        self.arms = [people.draw_arm(rng) for _ in range(count)]
        self.bodies = [people.draw_body(rng) for _ in range(count // 3)]
        self.figures = [people.draw_figure(rng) for _ in range(count // 3)]
        self.surfaces = [
            sprite(texture(rng, 128, vivid=0.2, plain=0.55), opaque) for _ in range(count)
        ]
        self.surfaces += [
            sprite(photograph(rng, np.tile(colour(rng), (128, 128, 1))), opaque)
            for _ in range(count // 5)
        ]


class CompositeScene:
    """One spot before and after, painted from the back to the front."""

    def __init__(self, rng: Generator, sprites: Sprites, taken: bool) -> None:
        self._rng, self._sprites, self._taken = rng, sprites, taken
        self.canvas = np.zeros((2, 5, SIDE, SIDE), np.float32)
        self._shadow = rng.uniform(0, 0.6), rng.normal((0, 1.5), 2.5), int(rng.integers(2, 10))
        self._upright, self._glossy = rng.random() < 0.6, rng.random() < 0.15
        self._thing = self._pick(sprites.things)
        small = self._chance(0.35)
        size = log_uniform(rng, 0.15, 0.5) if small else rng.triangular(0.25, 0.5, 1.15)
        self._spot = self._place(rng.normal(0, rng.choice([0.05, 0.14]), 2).clip(-0.28, 0.28), size)
        self._hand = float(np.clip(size * log_uniform(rng, 0.5, 2.5), 0.2, 1.6))
        if not taken and self._chance(0.3):  # a crop that is aimed at a hand or an arm
            self._hand = rng.uniform(0.6, 2.2)
        self._outline = np.zeros((SIDE, SIDE), np.float32)  # of the taken thing

        self._add_room()
        if self._chance(0.05 if taken else 0.12):
            self._rumple()
        self._add_clutter()
        if taken:
            self._add_taken_thing()
        elif self._chance(0.15):
            self._add_door()
        elif self._chance(0.65):
            self._add_staying_thing()
        self._add_foreground()
        self._add_people()
        if self._chance(0.15):
            self._pass_picture_edge()

    def is_fair(self) -> bool:
        """Whether the crops show what the label says: the thing and its spot are not hidden."""
        if not self._taken:
            return True
        area = self._outline.sum()
        clear = np.minimum(self.canvas[0, THING], self._outline) * (1 - self.canvas[1, PERSON])
        contrast = (abs(self.canvas[0, :3] - self.canvas[1, :3]).max(0) * clear).sum()
        return bool(clear.sum() > MIN_SHOWN * area and contrast > MIN_CONTRAST * clear.sum())

    def _add_room(self) -> None:
        """A wall or floor, someone in front of it, and then benches, shelves and their edges."""
        rng = self._rng
        self._paint(self._surface())
        behind = self._chance(0.3)
        if behind:
            self._add_body(rng.uniform(-0.3, 0.4))
        for index in range(rng.choice(5, p=(0.3, 0.3, 0.2, 0.1, 0.1)) + behind):
            angle = rng.normal(0, 0.15) + (index and rng.choice(4) * np.pi / 2)
            angle = angle if self._upright else rng.uniform(0, 7)
            beyond = _Y * float(np.cos(angle)) + _X * float(np.sin(angle)) - rng.uniform(-0.3, 0.45)
            width = log_uniform(rng, 0.02, 0.3) if index and self._chance(0.6) else 2
            self._paint(self._surface() * (np.minimum(beyond, width - beyond) * SIDE).clip(0, 1))

    def _rumple(self) -> None:
        """Pulls the background about, with new creases, as if it were a cloth or a curtain."""
        rng, shape = self._rng, (SIDE, SIDE)
        x, y = (
            (axis + 0.5 + rng.uniform(0.01, 0.06) * noise(rng, shape, 3)) * SIDE
            for axis in (_X, _Y)
        )
        pulled = [
            cv2.remap(p, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for p in self.canvas[1]
        ]
        self.canvas[1] = pulled
        for planes in self.canvas:
            creases = abs(noise(rng, shape, rng.uniform(3, 10), rng.uniform(1, 3)))
            planes[:3] *= 0.9 + rng.uniform(0, 0.25) * (creases.T if self._chance(0.5) else creases)

    def _add_clutter(self) -> None:
        rng, spot = self._rng, self._spot
        if self._chance(0.3):  # a plate, a bin or a stack under the spot
            below = spot.at + np.array([rng.normal(0, 0.05), rng.uniform(0, 0.5) * spot.size])
            thing = self._thing if self._chance(0.15) else self._pick(self._sprites.things)
            self._stand(thing, self._place(below, spot.size * rng.uniform(0.9, 2.5)))
        if self._chance(0.1):
            self._add_shelf()
            return
        alike = self._chance(0.17)
        for _ in range(rng.choice([0, 1, 2, 4, 7, 12]) + 3 * alike):
            size = spot.size if alike else log_uniform(rng, 0.1, 0.8)
            thing = self._thing if alike else self._pick(self._sprites.things)
            self._stand(thing, self._place(rng.uniform(-0.55, 0.55, 2), size))

    def _add_shelf(self) -> None:
        """Like things on both sides of the spot, and often a row in the shade behind them."""
        rng, spot = self._rng, self._spot
        pitch = (
            spot.size * self._thing[..., 3].any(0).mean() * abs(spot.stretch) * rng.uniform(1, 1.25)
        )
        turn = np.radians(spot.angle)
        row = [
            spot.at + n * pitch * np.array([np.cos(turn), -np.sin(turn)])
            for n in (0, -3, -2, -1, 1, 2, 3)
        ]
        if self._chance(0.6):
            shaded = (self._thing * (*[rng.uniform(0.4, 0.8)] * 3, 1)).astype(np.uint8)
            back = rng.normal((0, -0.1), 0.08) * spot.size
            for at in row:
                self._stand(shaded, spot._replace(at=at + back, size=0.85 * spot.size))
        for at in row[1:]:
            self._stand(self._thing, spot._replace(at=at + rng.normal(0, 0.01, 2)))

    def _add_taken_thing(self) -> None:
        spot = self._spot
        self._outline = self._stand(self._thing, spot, BEFORE, THING)
        if self._chance(0.22):  # it is still in view, clear of its spot
            way = self._rng.normal(size=2)
            way *= np.sign(way @ spot.at) / np.hypot(*way)  # away from the centre
            step = way * max(spot.size * self._rng.uniform(0.85, 1.3), 0.4)
            self._stand(self._thing, self._nudged(spot)._replace(at=spot.at + step), AFTER, THING)

    def _add_staying_thing(self) -> None:
        """A thing that keeps still or is slid, at times with others that lie in it."""
        rng, spot = self._rng, self._spot
        if self._chance(0.4):
            self._stand(self._thing, spot)
            return
        moved, share = self._nudged(spot), rng.random()
        shift = (spot.at - moved.at) * share  # the crop may be centred on either place
        group = [
            (self._thing, spot._replace(at=spot.at + shift), moved._replace(at=moved.at + shift))
        ]
        for _ in range(rng.choice(4, p=(0.7, 0.1, 0.1, 0.1))):
            load = self._place(
                spot.at + shift + rng.normal(0, 0.15 * spot.size, 2), 0.4 * spot.size
            )
            slid = load._replace(at=load.at + moved.at - spot.at)
            group.append((self._pick(self._sprites.things), load, slid))
        for thing, before, after in group:
            self._stand(thing, before, BEFORE)
            self._stand(thing, after, AFTER)

    def _add_door(self) -> None:
        """A drawer's front that slides, or a door or lid that swings about one edge."""
        rng = self._rng
        front, knob = self._surface(), self._place(rng.normal(0, 0.12, 2), rng.uniform(0.1, 0.35))
        handle = warped(self._thing, knob, things.SIDE)
        front = front * (1 - handle[3]) + handle
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform(0.25, 0.7, 2)
        shut = (corners + rng.normal(0, 0.03, (4, 2)) + rng.normal(0, 0.12, 2) + 0.5) * SIDE
        moves = np.roll([1, 1, 0, 0], rng.integers(4)) if self._chance(0.5) else np.ones(4)
        opened = shut + moves[:, None] * rng.normal(0, 0.18 * SIDE, 2)
        whole = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * SIDE
        inside = self._surface()
        inside[:3] *= rng.uniform(0.1, 0.8)
        for planes, quad, when in (
            (inside, shut, BOTH),
            (front, shut, BEFORE),
            (front, opened, AFTER),
        ):
            matrix = cv2.getPerspectiveTransform(whole, quad.astype(np.float32))
            layer = np.stack([cv2.warpPerspective(p, matrix, (SIDE, SIDE)) for p in planes])
            self._cast_shadow(layer[3], when, *self._shadow)
            self._paint(layer, when)

    def _add_foreground(self) -> None:
        """What hides part of the spot, and a neighbour that comes, goes or is knocked."""
        rng = self._rng
        if self._chance(0.12):  # the near wall of a bin or basket
            slope, rim = (
                rng.normal(0, 0.4),
                self._spot.at[1] + rng.uniform(-0.1, 0.35) * self._spot.size,
            )
            self._paint(self._surface() * ((_Y + slope * _X - float(rim)) * SIDE).clip(0, 1))
        if self._chance(0.15):
            near = self._spot.at + rng.normal((0, 0.4), 0.3) * self._spot.size
            self._stand(self._pick(self._sprites.things), self._place(near, rng.uniform(0.2, 0.8)))
        if self._chance(0.15):
            thing, size = self._pick(self._sprites.things), log_uniform(rng, 0.15, 0.6)
            place, (one, other) = self._place(self._at_edge(size), size), self._either_order()
            knocked = self._chance(0.4)
            self._stand(thing, place, one, 0 if knocked else THING)
            if knocked:
                self._stand(thing, self._nudged(place), other)

    def _add_people(self) -> None:
        rng = self._rng
        if self._chance(0.1 if self._taken else 0.3):
            self._add_body(rng.uniform(0.2 if self._taken else -0.4, 0.45))
        for _ in range(rng.choice(3, p=(0.3, 0.58, 0.12) if self._taken else (0.25, 0.62, 0.13))):
            arm, heading = self._pick(self._sprites.arms), rng.uniform(0, 360)
            for when in self._either_order()[: 1 + self._chance(0.45)]:
                angle = heading + rng.normal(0, 20)
                outward = np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
                # It grips the thing, draws back, or reaches past the spot.
                back = rng.choice(
                    [0.3 * self._spot.size, rng.uniform(0, 0.6), rng.uniform(-0.9, 0.2)],
                    p=(0.45, 0.3, 0.25),
                )
                at = self._spot.at + back * outward + rng.normal(0, 0.08, 2)
                place = SpritePlacement(
                    at, self._hand, angle, rng.choice([-1, 1]) * rng.uniform(0.85, 1.5)
                )
                self._paint_person(warped(arm, place, people.HAND, people.GRIP), when)
                if self._chance(0.3):
                    arm = self._pick(self._sprites.arms)

    def _add_body(self, distance: float) -> None:
        """Someone who comes, goes or shifts, with their edge about so far from the centre."""
        if self._chance(0.5):
            self._add_figure(distance)
            return
        rng, poses = self._rng, self._pick(self._sprites.bodies)
        angle = rng.normal(0, 15) if self._upright else rng.uniform(0, 360)
        size, side = log_uniform(rng, 0.6, 4), rng.choice([-1, 0, 1])
        towards = np.radians(angle + 90 * side)
        at = (distance + 0.15 * size) * np.array([np.sin(towards), np.cos(towards)])
        anchor = 96, rng.uniform(60, 150) if side else 40
        for pose, when in zip(poses, self._either_order()[: 1 + self._chance(0.65)], strict=False):
            place = SpritePlacement(at + rng.normal(0, 0.08, 2), size, angle + rng.normal(0, 6))
            self._paint_person(warped(pose, place, people.SIDE, anchor), when)

    def _add_figure(self, distance: float) -> None:
        """A whole person in a wide view, with their head, a hand or a shoe near the centre."""
        rng, poses = self._rng, self._pick(self._sprites.figures)
        angle = rng.normal(0, 8) if self._chance(0.8) else rng.uniform(0, 360)
        size, anchor = log_uniform(rng, 0.8, 6), tuple(rng.choice(poses[0][1]))
        way = rng.normal(size=2)
        at = way / np.hypot(*way) * max(distance, 0)
        for (pose, _), when in zip(
            poses[: 1 + self._chance(0.6)], self._either_order(), strict=False
        ):
            place = SpritePlacement(at + rng.normal(0, 0.08, 2), size, angle)
            self._paint_person(warped(pose, place, people.SIDE, anchor), when)

    def _pass_picture_edge(self) -> None:
        """Repeats a row or column out to the side, as in a crop that overhangs its picture."""
        turned = np.rot90(self.canvas, int(self._rng.integers(4)), (2, 3))
        edge = self._rng.integers(SIDE * 2 // 5)
        turned[:, :, :edge] = turned[:, :, edge, None]

    def _paint_person(self, layer: Image, when: slice) -> None:
        rng = self._rng
        if self._chance(0.3):  # motion blur
            smear = int(rng.integers(1, 9)), int(rng.integers(1, 9))
            layer = np.stack([cv2.blur(plane, smear) for plane in layer])
        self._cast_shadow(
            layer[3], when, rng.uniform(0, 0.5), rng.normal(0, 9, 2), int(rng.integers(4, 25))
        )
        layer[:3] *= rng.uniform(0.7, 1.1)
        self._paint(layer, when, PERSON)

    def _stand(
        self, thing: Image, place: SpritePlacement, when: slice = BOTH, plane: int = 0
    ) -> Image:
        """Paints a thing with its shadow and its reflection. Returns its alpha."""
        layer = warped(thing, place, things.SIDE)
        if self._glossy:
            below = place.at + np.array([0, 0.8 * place.size])
            mirrored = SpritePlacement(below, place.size, 180 - place.angle, -place.stretch)
            self._paint(0.25 * warped(thing, mirrored, things.SIDE), when)
        self._cast_shadow(layer[3], when, *self._shadow)
        self._paint(layer, when, plane)
        return layer[3]

    def _paint(self, layer: Image, when: slice = BOTH, plane: int = 0) -> None:
        canvas = self.canvas[when]
        canvas *= 1 - layer[3]
        canvas[:, :3] += layer[:3]
        if plane:
            canvas[:, plane] += layer[3]

    def _cast_shadow(
        self, alpha: Image, when: slice, depth: float, offset: Image, soft: int
    ) -> None:
        self.canvas[when, :3] *= 1 - depth * cv2.blur(shifted(alpha, offset), (soft, soft))

    def _surface(self) -> Image:
        rng = self._rng
        angle = 90 * rng.integers(4) + rng.normal(0, 5 if self._upright else 40)
        place = SpritePlacement(
            rng.normal(0, 0.1, 2), rng.uniform(1.1, 2), angle, rng.uniform(0.8, 1.5)
        )
        return warped(self._pick(self._sprites.surfaces), place, 128)

    def _place(self, at: Image, size: float) -> SpritePlacement:
        rng = self._rng
        angle = rng.normal(0, 4) if self._upright and self._chance(0.8) else rng.uniform(0, 360)
        return SpritePlacement(at, size, angle, rng.choice([-1, 1]) * rng.uniform(0.8, 1.2))

    def _nudged(self, place: SpritePlacement) -> SpritePlacement:
        rng = self._rng
        step = rng.normal(0, log_uniform(rng, 0.05, 0.45), 2).clip(-0.45, 0.45) * place.size
        turn = rng.normal(0, log_uniform(rng, 2, 45))
        size, stretch = np.exp(rng.normal(0, (0.05, 0.1))) * (place.size, place.stretch)
        return SpritePlacement(place.at + step, size, place.angle + turn, stretch)

    def _at_edge(self, size: float) -> Image:
        way = self._rng.normal(size=2)
        return way / abs(way).max() * (0.42 + size * self._rng.uniform(0.15, 0.45))

    def _either_order(self) -> tuple[slice, slice]:
        return (BEFORE, AFTER) if self._chance(0.5) else (AFTER, BEFORE)

    def _pick(self, stock: list[Stocked]) -> Stocked:
        return stock[self._rng.integers(len(stock))]

    def _chance(self, chance: float) -> bool:
        return self._rng.random() < chance
