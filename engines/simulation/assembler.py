"""A made-up worker who stands at a bench, and does one short job again and again."""

import numpy as np

from engines.simulation.worker import HANDS, HEADING, LEAN, SQUAT, Worker, X, Y

Reach = tuple[float, float, float]  # as a keyframe's hand: forward, outward and up

AT_WORK: Reach = (0.5, -0.1, -0.62)
AT_SIDE: Reach = (0.35, 0.75, -0.5)
AT_SHELF: Reach = (0.35, 0.55, 0.65)
SLOW_EVERY = 5  # cycles; in the second, the part on the shelf is hard to find


class Assembler(Worker):
    """Takes a base on their right and a part from a shelf, and puts the whole down on their left.

    They stand at the origin, and face along -Y.
    """

    def _reset(self) -> None:
        super()._reset()
        self._size, self._tempo, self._cycles = 1.0, 1.0, 0
        for key in self._keyframes:
            key[[X, Y, HEADING]] = 0, 0, -np.pi / 2
            key[HANDS["left"]] = key[HANDS["right"]] = AT_WORK

    def _move_an_item(self) -> None:
        self._cycles += 1
        self._move("pick_mid", 0.8, 0.4, right=AT_SIDE)
        self._move("pick_mid", 0.7, 0.4)
        self._move("pick_high", 0.9, 3.4 if self._cycles % SLOW_EVERY == 2 else 0.4, left=AT_SHELF)
        self._move("pick_high", 0.9, 0.6)
        self._move("place_mid", 0.9, 0.4, left=AT_SIDE)
        self._move("stand", 0.7, 0.9)

    def _move(
        self, action: str, travel: float, stay: float, left: Reach = AT_WORK, right: Reach = AT_WORK
    ) -> None:
        """Takes the hands to these places, and leaves them there, each for so many seconds."""
        key = self._add_keyframe(action, travel)
        key[[LEAN, SQUAT]] = 0.05 + self._random.normal(0, 0.02), 0
        for side, place in (("left", left), ("right", right)):
            key[HANDS[side]] = place + self._random.normal(0, 0.02, 3)
        self._add_keyframe(action, stay)
