"""Each person's recent keypoints, from which the network's windows are taken."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engines.keypoints.features import JOINTS, LAGS_S
from engines.runtimes import Floats

MIN_INTERVAL_S = 0.028  # between two frames that are kept, so that any rate fills the same time
FRAMES = int(LAGS_S[-1] / MIN_INTERVAL_S) + 2
MAX_GAP_S = 1.0  # after a longer absence, a person's past is of no use

# A ring of frames. `count` is how many have been stored since it was last cleared.
HISTORY = np.dtype([("count", "i8"), ("t", "f8", FRAMES), ("frames", "f4", (FRAMES, JOINTS, 2))])


@njit(cache=True)
def windows_of(times: NDArray, frames: Floats, slots: NDArray, histories: NDArray) -> Floats:
    """Stores each (JOINTS, 2) frame in its slot's history. Returns (rows, LAGS_S, JOINTS, 2).

    A window has the stored frames that are nearest to LAGS_S before its own.
    """
    windows = np.empty((len(times), len(LAGS_S), JOINTS, 2), np.float32)
    for row, t in enumerate(times):
        past = histories[slots[row]]
        stamps, count = past["t"], past["count"]
        elapsed = t - stamps[(count - 1) % FRAMES]
        if not 0 <= elapsed <= MAX_GAP_S:
            count = 0
        if count == 0 or elapsed >= MIN_INTERVAL_S:
            stamps[count % FRAMES] = t
            _copy(frames[row], past["frames"][count % FRAMES])
            past["count"] = count = count + 1

        _copy(frames[row], windows[row, 0])
        nearest, oldest = count - 1, max(count - FRAMES, 0)
        for lag in range(1, len(LAGS_S)):
            wanted = t - LAGS_S[lag]
            while nearest > oldest and (
                stamps[nearest % FRAMES] - wanted > wanted - stamps[(nearest - 1) % FRAMES]
            ):
                nearest -= 1
            _copy(past["frames"][nearest % FRAMES], windows[row, lag])
    return windows


@njit(cache=True)
def _copy(frame: Floats, out: Floats) -> None:
    """A loop, since Numba takes seconds to compile an assignment to a slice."""
    for joint in range(JOINTS):
        out[joint, 0], out[joint, 1] = frame[joint, 0], frame[joint, 1]
