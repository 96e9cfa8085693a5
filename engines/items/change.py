"""What the item detector gives: one thing that was taken or put down."""

from typing import Literal, NamedTuple

MAX_DELAY_S = 1.5  # from the hand's leaving a spot to the change that was seen there


class ItemChange(NamedTuple):
    """A thing that one camera saw a hand take or put down."""

    change: Literal["taken", "put"]
    t: float  # when the thing left or met its support, on the source's timeline
    seen: float  # `t` of the frame in which this was decided
    hand: Literal["left", "right"]
    person: str | None  # None where only arms are in view
    pixel: tuple[float, float]  # the thing, from 0 to 1 across and down the picture
    position: tuple[float, float, float] | None  # metres, in the frame of the joints
    confidence: float  # from 0 to 1
