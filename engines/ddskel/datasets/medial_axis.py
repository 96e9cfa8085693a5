"""The true medial axis of a mask."""

import numpy as np
from numpy.typing import NDArray

from engines.extras import extra

with extra("train"):
    from scipy import ndimage
    from skimage.morphology import skeletonize


def medial_axis(mask: NDArray[np.bool_], blur: float = 0.0) -> NDArray[np.bool_]:
    """Thins a mask to lines. A `blur` of about a pixel removes the spurs of ragged edges."""
    axis = np.zeros(mask.shape, bool)
    for box in ndimage.find_objects(mask.view(np.uint8)):
        smooth = ndimage.gaussian_filter(mask[box].astype(np.float32), blur, mode="constant")
        axis[box] = skeletonize(smooth > 0.5)
    return axis
