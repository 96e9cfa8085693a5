"""The paper's decoding, which sees a whole recording at once."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def vote_between_peaks(classes: NDArray[np.floating], boundary: NDArray[np.floating]) -> NDArray:
    """Returns each step's class, from (time, classes) scores and (time,) boundaries.

    Every peak of the boundary's probability above 0.5 starts a piece. A piece takes the class that
    most of its steps name, and of several such, the one with the highest scores.
    """
    before, here, after = boundary[:-2], boundary[1:-1], boundary[2:]
    peaks = 1 + np.flatnonzero((here > 0) & (here > before) & (here >= after))
    labels = classes.argmax(axis=1)
    for start, end in pairwise([0, *peaks, len(labels)]):
        votes = np.bincount(labels[start:end], minlength=classes.shape[1])
        totals = classes[start:end].sum(axis=0)
        labels[start:end] = np.where(votes == votes.max(), totals, -np.inf).argmax()
    return labels
