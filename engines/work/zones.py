"""Named areas of the floor."""

from __future__ import annotations

from functools import cached_property

from pydantic import Field, model_validator

from engines.work.settings import WorkEntry

MAX_CORNERS = 256

Point = tuple[float, float]  # x and y in metres, as in an event's `position`


class Zone(WorkEntry):
    """A named rectangle or polygon on the floor."""

    rectangle: tuple[Point, Point] | None = None  # two opposite corners
    polygon: tuple[Point, ...] | None = Field(default=None, max_length=MAX_CORNERS)

    @model_validator(mode="after")
    def _check_shape(self) -> Zone:
        if (self.rectangle is None) == (self.polygon is None):
            raise ValueError("give either `rectangle: [[x, y], [x, y]]` or `polygon: [[x, y], …]`")
        sides = self.sides
        if not any(_orientation(*sides[0], corner) for corner, _ in sides):
            raise ValueError("its corners lie on one line, so it has no area; move one")
        if any(_intersect(one, other) for n, one in enumerate(sides) for other in sides[:n]):
            raise ValueError("its sides cross; list the corners in their order around it")
        return self

    @cached_property
    def sides(self) -> list[tuple[Point, Point]]:
        corners = list(self.polygon or ())
        if self.rectangle:
            (left, near), (right, far) = self.rectangle
            corners = [(left, near), (right, near), (right, far), (left, far)]
        return [(a, b) for a, b in zip(corners, corners[1:] + corners[:1], strict=True) if a != b]

    def contains(self, x: float, y: float) -> bool:
        """Whether a point is inside. One on a side that two zones share is in just one."""
        crossings = sum(
            (a[1] > y) != (b[1] > y) and (_orientation(a, b, (x, y)) * (b[1] - a[1]) > 0)
            for a, b in self.sides
        )
        return crossings % 2 == 1


def _orientation(a: Point, b: Point, c: Point) -> float:
    """A number that is above 0 where `c` is left of the line from `a` to `b`."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _intersect(one: tuple[Point, Point], other: tuple[Point, Point]) -> bool:
    pairs = (one, other), (other, one)
    return all(
        _orientation(*side, ends[0]) * _orientation(*side, ends[1]) < 0 for side, ends in pairs
    )
