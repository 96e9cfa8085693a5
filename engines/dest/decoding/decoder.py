"""Turns one person's scores into boundaries, a fixed number of steps after they happen."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.dest.card import Card

Floats = NDArray[np.float32]

# The rows of a decoder's `paths`, which has a column for each action.
SCORE = 0  # the log probability of the best path that ends in it
AGE = 1  # for how many steps that path has been in it
MIN_AGE = 2  # the age below which leaving it costs more


class Decision(NamedTuple):
    """The final action at a step."""

    step: int  # counted from the person's first
    action: int
    confidence: float


class Decoder:
    """A fixed-lag Viterbi decoder, with a cost for switching actions.

    A decision is never taken back. A path that disagrees with one pays `regret_cost` and is kept,
    as a path that switches later, so that evidence which builds slowly still wins in the end.
    """

    def __init__(self, card: Card) -> None:
        self._decoding, decoding = card.decoding, card.decoding
        self._outcomes, lag, actions = card.merge.argmax(axis=1), decoding.lag, len(card.outcomes)
        self._probs = np.zeros((lag + 1, actions))  # a ring over the steps not yet settled
        self._came_from = np.zeros((lag + 1, actions), np.int64)
        self._paths = np.zeros((3, actions))
        self._paths[MIN_AGE] = [decoding.brief.get(action, 1) for action in card.outcomes]
        self._columns = -decoding.look_ahead  # the first answers are about the time before
        self._decided, self._action = 0, -1

    def push(self, scores: Floats) -> tuple[int, float, Decision | None]:
        """Returns the provisional action, its probability, and any decision that is now due."""
        decoding = self._decoding
        action, prob = _viterbi_step(
            scores, self._outcomes,
            decoding.switch_cost, decoding.boundary_weight, decoding.haste_cost,
            self._columns, self._probs, self._came_from, self._paths,
        )  # fmt: skip
        self._columns += 1
        is_due = self._columns - self._decided > decoding.lag
        return action, prob, self._decide() if is_due else None

    def flush(self) -> list[Decision]:
        """Decides the remaining steps of a person who has gone. `push` may still follow."""
        return [self._decide() for _ in range(self._decided, self._columns)]

    def _decide(self) -> Decision:
        step, self._decided = self._decided, self._decided + 1
        self._action, confidence = _backtrack(
            step, self._columns - 1, self._action, self._decoding.regret_cost,
            self._probs, self._came_from, self._paths[SCORE],
        )  # fmt: skip
        return Decision(step, self._action, confidence)


@njit(cache=True)
def _viterbi_step(
    scores: Floats, outcomes: NDArray,
    switch_cost: float, boundary_weight: float, haste_cost: float,
    column: int, all_probs: NDArray, all_came_from: NDArray, paths: NDArray,
) -> tuple[int, float]:  # fmt: skip
    """Extends the paths by one step, and returns the best one's action and its probability."""
    row = column % len(all_probs)
    probs, came_from = all_probs[row], all_came_from[row]
    probs[:] = 0.0
    top = scores[:-1].max()
    for known, outcome in enumerate(outcomes):
        probs[outcome] += np.exp(scores[known] - top)
    probs /= probs.sum()

    score, age = paths[SCORE], paths[AGE]
    if column <= 0:
        score[:], age[:] = 0.0, np.inf
    score -= score.max()
    best, leaving = 0, -np.inf
    for action in range(len(score)):
        left = score[action] - haste_cost * max(1 - age[action] / paths[MIN_AGE, action], 0.0)
        if left > leaving:
            best, leaving = action, left
    switched = leaving - max(switch_cost - boundary_weight * scores[-1], 0.1)
    for action in range(len(score)):
        if score[action] >= switched:
            came_from[action], age[action] = action, age[action] + 1
        else:
            came_from[action], age[action], score[action] = best, 1, switched
        score[action] += np.log(probs[action] + 1e-6)
    return int(score.argmax()), probs[score.argmax()]


@njit(cache=True)
def _backtrack(
    step: int, newest: int, previous: int, regret_cost: float,
    probs: NDArray, came_from: NDArray, score: NDArray,
) -> tuple[int, float]:  # fmt: skip
    """Returns the best path's action at `step`, and that action's mean probability since then."""
    action, total, count = int(score.argmax()), 0.0, 0
    for column in range(newest, step - 1, -1):
        row = column % len(probs)
        total, count = total + probs[row, action], count + 1
        if column > step and came_from[row, action] != action:
            action, total, count = came_from[row, action], 0.0, 0

    for path in range(len(score) if action != previous else 0):
        then = path
        for column in range(newest, step, -1):
            then = came_from[column % len(probs), then]
        score[path] -= regret_cost * (then != action)
    return action, total / count
