"""Platt scaling, which makes `confidence` the probability that an action is right."""

import math
from collections.abc import Sequence

import numpy as np

Scaling = tuple[float, float]  # a slope and a shift
Verdict = tuple[float, bool]  # a confidence, and whether the action was right

UNSCALED: Scaling = (1.0, 0.0)
EPSILON = 1e-4  # a confidence is clipped this far from 0 and from 1
BINS = 10


def scaled(confidence: float, scaling: Scaling) -> float:
    prob = min(max(confidence, EPSILON), 1 - EPSILON)
    return 0.5 + 0.5 * math.tanh((scaling[0] * math.log(prob / (1 - prob)) + scaling[1]) / 2)


def fit_scaling(verdicts: Sequence[Verdict]) -> Scaling:
    """Fits a logistic regression by Newton's method, with a prior centred on UNSCALED."""
    probs, right = np.reshape(verdicts, (-1, 2)).T
    probs = probs.clip(EPSILON, 1 - EPSILON)
    x, params = np.c_[np.log(probs / (1 - probs)), np.ones(len(right))], np.array(UNSCALED)
    for _ in range(100):
        predicted = 0.5 + 0.5 * np.tanh(x @ params / 2)
        gradient = x.T @ (predicted - right) + params - UNSCALED
        hessian = (x.T * predicted * (1 - predicted)) @ x + np.eye(2)
        params -= np.linalg.solve(hessian, gradient).clip(-0.2, 0.2)
    return round(max(float(params[0]), 0.05), 3), round(float(params[1]), 3)


def calibration_error(verdicts: Sequence[Verdict]) -> float:
    """Returns the expected calibration error in percent, over BINS groups of equal size."""
    ordered = np.array(sorted(verdicts, key=lambda verdict: verdict[0]))
    gaps = [abs((group[:, 0] - group[:, 1]).sum()) for group in np.array_split(ordered, BINS)]
    return round(float(100 * sum(gaps) / len(ordered)), 2)
