"""What the tests of blurring share."""

import numpy as np


class Blind:
    """A face network that finds none."""

    def run(self, inputs):
        return {"logits": np.full((1, 2304, 1), -9.0), "boxes": np.zeros((1, 2304, 16))}


def detail(image):
    """How far pixels are from a smooth gradient, which is all that blurring leaves."""
    return np.abs(np.diff(image.astype(int), n=2, axis=0)).mean()
