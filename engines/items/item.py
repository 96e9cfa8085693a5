"""A thing that was taken or put down, as it travels from the cameras to the work monitor."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Pixel = tuple[float, float]  # from 0 to 1 across and down a picture


class Item(NamedTuple):
    """An ItemChange with the cameras that saw it. A station's has its clock, frame and people."""

    change: Literal["taken", "put"]
    t: float
    seen: float
    hand: Literal["left", "right"]
    person: str | None
    pixels: Mapping[str, Pixel]  # by camera, the surest first; only a station's has several
    position: tuple[float, float, float] | None
    confidence: float

    @property
    def camera(self) -> str:
        """The camera that is surest of it."""
        return next(iter(self.pixels))

    @property
    def pixel(self) -> Pixel:
        """Where the thing is in the picture of `camera`."""
        return self.pixels[self.camera]
