"""Turns one person's scores into boundaries, a fixed number of steps after they happen."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.dest.card import Card

Floats = NDArray[np.float32]

# The rows of a decoder's `paths`, which has a column for each action.
SCORE = 0  # the log chance of the best path that ends in it
AGE = 1  # for how many steps that path has been in it
BRIEF = 2  # the age below which it costs more to leave


class Decision(NamedTuple):
    """The action at a step, settled for good."""

    step: int  # counted from the person's first
    action: int
    confidence: float


class Decoder:
    """Viterbi with a cost for switching, read `lag` steps behind its newest column.

    Nothing is taken back. A path that disagrees with a settled boundary pays for that, and is kept
    as one that switches later, so that evidence which builds slowly still wins in the end.
    """

    def __init__(self, card: Card) -> None:
        self._decoding, decoding = card.decoding, card.decoding
        self._outcomes, lag, actions = card.merge.argmax(axis=1), decoding.lag, len(card.outcomes)
        self._chances = np.zeros((lag + 1, actions))  # a ring over the steps not yet settled
        self._came_from = np.zeros((lag + 1, actions), np.int64)
        self._paths = np.zeros((3, actions))
        self._paths[BRIEF] = [decoding.brief.get(action, 1) for action in card.outcomes]
        self._columns = -decoding.look_ahead  # the first answers are about the time before
        self._settled, self._action = 0, -1

    def push(self, scores: Floats) -> tuple[int, float, Decision | None]:
        """The provisional action and its chance, and the step that this one settles, if any."""
        decoding = self._decoding
        action, chance = _extend(
            scores, self._outcomes,
            decoding.switch_cost, decoding.boundary_weight, decoding.haste_cost,
            self._columns, self._chances, self._came_from, self._paths,
        )  # fmt: skip
        self._columns += 1
        is_due = self._columns - self._settled > decoding.lag
        return action, chance, self._settle() if is_due else None

    def flush(self) -> list[Decision]:
        """Settles what is left, for a person who has gone. If they return, `push` may follow."""
        return [self._settle() for _ in range(self._settled, self._columns)]

    def _settle(self) -> Decision:
        step, self._settled = self._settled, self._settled + 1
        self._action, confidence = _trace(
            step, self._columns - 1, self._action, self._decoding.regret_cost,
            self._chances, self._came_from, self._paths[SCORE],
        )  # fmt: skip
        return Decision(step, self._action, confidence)


@njit(cache=True)
def _extend(
    scores: Floats, outcomes: NDArray,
    switch_cost: float, boundary_weight: float, haste_cost: float,
    column: int, all_chances: NDArray, all_came_from: NDArray, paths: NDArray,
) -> tuple[int, float]:  # fmt: skip
    row = column % len(all_chances)
    chances, came_from = all_chances[row], all_came_from[row]
    chances[:] = 0.0
    top = scores[:-1].max()
    for known, outcome in enumerate(outcomes):
        chances[outcome] += np.exp(scores[known] - top)
    chances /= chances.sum()

    score, age = paths[SCORE], paths[AGE]
    if column <= 0:
        score[:], age[:] = 0.0, np.inf
    score -= score.max()
    best, leaving = 0, -np.inf
    for action in range(len(score)):
        left = score[action] - haste_cost * max(1 - age[action] / paths[BRIEF, action], 0.0)
        if left > leaving:
            best, leaving = action, left
    switched = leaving - max(switch_cost - boundary_weight * scores[-1], 0.1)
    for action in range(len(score)):
        if score[action] >= switched:
            came_from[action], age[action] = action, age[action] + 1
        else:
            came_from[action], age[action], score[action] = best, 1, switched
        score[action] += np.log(chances[action] + 1e-6)
    return int(score.argmax()), chances[score.argmax()]


@njit(cache=True)
def _trace(
    step: int, newest: int, settled: int, regret_cost: float,
    chances: NDArray, came_from: NDArray, score: NDArray,
) -> tuple[int, float]:  # fmt: skip
    """The best path's action at `step`, and that action's mean chance for as long as it lasts."""
    action, total, count = int(score.argmax()), 0.0, 0
    for column in range(newest, step - 1, -1):
        row = column % len(chances)
        total, count = total + chances[row, action], count + 1
        if column > step and came_from[row, action] != action:
            action, total, count = came_from[row, action], 0.0, 0

    for path in range(len(score) if action != settled else 0):
        then = path
        for column in range(newest, step, -1):
            then = came_from[column % len(chances), then]
        score[path] -= regret_cost * (then != action)
    return action, total / count
