"""A made-up worker who follows a procedure at the bins of deploy/warehouse.yaml, with lapses."""

import numpy as np

from engines.simulation.worker import (
    GAIT,
    HANGING,
    HEADING,
    HOLDING,
    PACES,
    SHELVES,
    Worker,
    X,
    Y,
)

RACK, BENCH = (-1.2, 0.0), (1.2, 0.0)  # metres: where they stand, facing away from the other
FAR_REACH = ((0.75, 0.1, -0.55), 0.25, 0.03)  # hands, lean and squat for a table's far side
LOW_REACH = ((0.6, 0.12, -0.72), 1.05, 0.55)
SKIP_LABEL_EVERY, SLOW_EVERY = 5, 7  # orders; the second has no label, and the fourth is slow


class Packer(Worker):
    """Fetches a part, packs it in a carton, takes a label, and puts the carton on a conveyor."""

    def _reset(self) -> None:
        super()._reset()
        self._size, self._idle_hand, self._orders = 1.0, "", 0
        for key in self._keyframes:
            key[[X, Y, HEADING]] = *RACK, np.pi

    def _move_an_item(self) -> None:
        self._orders += 1
        self._posture("bend", 0.9, *LOW_REACH)
        self._add_keyframe("pick_low", 0.6)
        self._upright("pick_low", 1.0, HOLDING)
        self._walk_to("carry", BENCH)
        self._put_down(6.0 if self._orders % SLOW_EVERY == 4 else 0.7)
        if self._orders % SKIP_LABEL_EVERY != 2:
            self._posture("reach_high", 0.9, *SHELVES["high"])
            self._add_keyframe("pick_high", 0.5)
            self._upright("pick_high", 0.9, HOLDING)
        self._add_keyframe("stand", 0.8)[HEADING] += np.pi / 2
        self._put_down(0.6)
        self._walk_to("walk", RACK)
        self._add_keyframe("stand", 0.5)

    def _put_down(self, seconds: float) -> None:
        self._posture("place_mid", 0.8, *FAR_REACH)
        self._add_keyframe("place_mid", seconds)
        self._upright("place_mid", 0.6, HANGING)
        self._add_keyframe("stand", 0.5)

    def _walk_to(self, action: str, to: tuple[float, float]) -> None:
        route = np.subtract(to, self._keyframes[-1][[X, Y]])
        turn = (np.arctan2(route[1], route[0]) - self._keyframes[-1][HEADING]) % (2 * np.pi)
        paces = np.hypot(*route) / 0.5
        for share, turned, gait in ((0.2, turn, 0.8), (0.7, 0.0, 0.8), (0.1, 0.0, 0.0)):
            key = self._add_keyframe(action, share * paces / 1.6)
            key[[X, Y, HEADING, PACES]] += *(share * route), turned, share * paces
            key[GAIT] = gait
