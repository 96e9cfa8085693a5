"""The field's F-measure for maps of medial axes, and a classical baseline."""

import numpy as np
from numpy.typing import NDArray

from engines.ddskel.datasets.medial_axis import medial_axis
from engines.extras import extra

with extra("train"):
    from scipy import ndimage
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_bipartite_matching
    from scipy.spatial import KDTree
    from skimage.filters import threshold_otsu

THRESHOLDS = np.linspace(0, 1, 52)[1:-1]
TOLERANCE = 0.01  # of the image's diagonal

Pixels = NDArray[np.bool_]


def threshold_and_thin(
    depth: NDArray[np.float32], blur: float = 0.0, span: tuple[float, float] | None = None
) -> Pixels:
    """The classical baseline: the axis of all that is within `span`, or nearer than Otsu's cut."""
    if not (known := depth > 0).any():
        return known
    near, far = span or (0, threshold_otsu(depth[known]))
    return medial_axis(known & (depth >= near) & (depth <= far), blur)


def resized(chances: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    zoom = np.divide(shape, chances.shape)
    return ndimage.zoom(chances, zoom, order=1, mode="nearest", grid_mode=True)


def suppress(chances: NDArray[np.float32]) -> NDArray[np.float32]:
    """Non-maximum suppression: keeps the pixels that are highest across their ridge."""
    rows, columns = np.nonzero(chances >= THRESHOLDS[0])
    yy, xy, xx = (
        ndimage.gaussian_filter(chances, 2.0, order)[rows, columns]
        for order in ((2, 0), (1, 1), (0, 2))
    )
    # The direction in which the map curves the most: down on a ridge's crest, and up at its foot.
    across = np.arctan2(2 * xy, xx - yy) / 2 + (xx + yy < 0) * np.pi / 2
    step, here = np.array([np.sin(across), np.cos(across)]), np.array([rows, columns])
    beside = [
        ndimage.map_coordinates(chances, here + s, order=1, mode="nearest") for s in (step, -step)
    ]
    own, kept = chances[rows, columns], np.zeros_like(chances)
    kept[rows, columns] = own * (1.01 * own >= np.maximum(*beside))
    return kept


class FMeasure:
    """The F-measure, with counts pooled over the images and one threshold for them all."""

    def __init__(self) -> None:
        self._matched, self._found = np.zeros((2, len(THRESHOLDS)))
        self._true = 0

    def add(self, chances: NDArray[np.float32] | Pixels, truth: Pixels) -> None:
        """Counts one image. A map of chances is suppressed and thinned first, and lines are not."""
        wanted, reach = KDTree(np.argwhere(truth)), TOLERANCE * np.hypot(*truth.shape)
        self._true += wanted.n
        if chances.dtype == bool:
            counts = [_match(chances.astype(bool), wanted, reach)]
        else:
            ridges = suppress(chances.astype(np.float32))
            counts = [_match(medial_axis(ridges >= least), wanted, reach) for least in THRESHOLDS]
        matched, found = np.transpose(counts)
        self._matched += matched
        self._found += found

    def best(self) -> dict[str, float]:
        scores = 2 * self._matched / np.maximum(self._found + self._true, 1)
        best = scores.argmax()
        result = {
            "f_measure": scores[best],
            "precision": self._matched[best] / max(self._found[best], 1),
            "recall": self._matched[best] / max(self._true, 1),
            "threshold": THRESHOLDS[best],
        }
        return {name: round(float(value), 3) for name, value in result.items()}


def _match(lines: Pixels, wanted: KDTree, reach: float) -> tuple[int, int]:
    """Returns how many of the pixels pair one to one with true ones, and how many there are."""
    found = KDTree(np.argwhere(lines))
    pairs = found.sparse_distance_matrix(wanted, reach, output_type="ndarray")
    graph = csr_matrix((np.ones(len(pairs)), (pairs["i"], pairs["j"])), (found.n, wanted.n))
    return int((maximum_bipartite_matching(graph) >= 0).sum()), found.n
