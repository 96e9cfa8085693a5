"""Places the neck joint so that an upright head has no flexion, wherever a system puts the head.

Ears, a nose or head markers all lie in front of the shoulders. The head stays where it was seen, so
the model's input does not change. The correction is in the joints themselves, and therefore lasts
through a recording, a station and a converted file.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT

_NECK = JOINT["neck"]
_NEEDED = [JOINT[name] for name in ("neck", "head", "left_shoulder", "right_shoulder")]


def zero_neck(xyz: NDArray[np.float32], offset: float) -> None:
    """Swings each neck forwards under its head, which takes `offset` degrees off its flexion.

    xyz: (rows, STANDARD and more, 3), right-handed. It is changed in place. A row with no head or
    no shoulders stays as it is.
    """
    if not offset:
        return
    cos, sin = math.cos(math.radians(offset)), math.sin(math.radians(-offset))
    # A live frame has one row, for which plain floats are several times faster than NumPy.
    for row, (neck, head, left, right) in enumerate(xyz.take(_NEEDED, axis=1).tolist()):
        width = math.dist(left, right)
        if not (0 < width < math.inf and math.dist(neck, head) < math.inf):
            continue
        a, b, c = [(one - other) / width for one, other in zip(left, right, strict=True)]
        x, y, z = neck[0] - head[0], neck[1] - head[1], neck[2] - head[2]
        along = (a * x + b * y + c * z) * (1 - cos)
        xyz[row, _NECK] = (  # Rodrigues' rotation about the line of the shoulders
            head[0] + x * cos + (b * z - c * y) * sin + a * along,
            head[1] + y * cos + (c * x - a * z) * sin + b * along,
            head[2] + z * cos + (a * y - b * x) * sin + c * along,
        )
