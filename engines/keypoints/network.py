"""The lifting network: a residual perceptron from a window of keypoints to a pose in 3D.

Its weights are named `0`, `1` and so on. The first layer widens the features, the last gives the
outputs, and each pair between them is one residual block.
"""

from functools import cache

import numpy as np
from numba import njit
from safetensors.numpy import load_file

from engines.keypoints.features import JOINTS
from engines.model_folder import BUNDLED, WEIGHTS
from engines.runtimes import Floats
from engines.runtimes.simd import ADD, BIAS, RELU, aligned_zeros, matmul

FOLDER = BUNDLED / "keypoint-lifter"

# The outputs begin with each joint's metres from between the shoulders, with Z up and Y away from
# the camera. Then come the radians by which the line of sight dips; the logarithm of the true scale
# over the apparent one; and the log-odds that the picture is stretched.
ELEVATION, LOG_SIZE, STRETCHED, OUTPUTS = range(3 * JOINTS, 3 * JOINTS + 4)

Layers = tuple[Floats, ...]  # each is its biases, then its (inputs, outputs) matrix


@cache
def load_layers() -> Layers:
    tensors, layers = load_file(FOLDER / WEIGHTS), []
    for index in range(len(tensors) // 2):
        stacked = np.vstack([tensors[f"{index}.bias"], tensors[f"{index}.weight"].T])
        layers.append(aligned_zeros(*stacked.shape))
        layers[-1][:] = stacked
    return tuple(layers)


@njit(cache=True)
def forward(features: Floats, layers: Layers) -> Floats:
    """(rows, FEATURES) to (rows, OUTPUTS). A row's result does not depend on the other rows."""
    stream = np.empty((len(features), layers[0].shape[1]), np.float32)
    inner, outputs = np.empty_like(stream), np.empty((len(features), OUTPUTS), np.float32)
    matmul(features, layers[0], stream, BIAS)
    for block in range(1, len(layers) - 1, 2):
        matmul(stream, layers[block], inner, BIAS | RELU)
        matmul(inner, layers[block + 1], stream, BIAS | ADD)
    matmul(stream, layers[-1], outputs, BIAS)
    return outputs
