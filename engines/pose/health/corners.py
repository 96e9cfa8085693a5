"""Notices that a camera has moved, from where the corners in its picture are.

A small patch is kept around the best corner in each cell of a grid. While most patches are at their
homes, where they were first seen, the camera is steady. Otherwise they are searched for, and it has
moved if many, from all over the picture, have moved together. A person or a thing moves only some.
Patches are compared by the correlation of their gradients, which a change of light hardly alters.
"""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from engines.pose.health.verdict import (
    SEARCH_INTERVAL_S,
    UPDATE_INTERVAL_S,
    Boxes,
    MountVerdict,
    SavedBackground,
    SearchSchedule,
    SmallImage,
    is_inside,
)

# Lengths are in pixels of the small picture, whose longer side has about 160.
CELL, PATCH = 16, 12
MARGIN = PATCH // 2 + 1  # between a corner and the picture's edge
MAX_GRADIENT = 40.0  # levels of 255, so that one strong edge does not outweigh a patch
MIN_STRENGTH = 2.5  # levels: the gradient in a corner's weaker direction
MIN_ROUNDNESS = 0.15  # the ratio of its two eigenvalues: an edge could slide along itself unseen
MIN_CORRELATION = 0.65  # of a patch that is found
MIN_CORNERS = 8  # in view, before a lack of them at home means anything
MIN_MOVED = 5  # corners that must have moved together
MOVED_PER_STAYED = 2  # a clock that is drawn over the picture stays, whatever the camera does
MIN_SPREAD = 0.3  # the share of the picture's width, and of its height, that they must span
MIN_RECOGNISED = 0.15  # the share at home, under which the view is another
MAX_ABSENCES = 3  # updates at which a corner is not at home, before it is replaced

_NEIGHBOURS = np.array([(x, y) for y in (0, -1, 1) for x in (0, -1, 1)])

Places = NDArray[np.int64]  # (n, 2) column and row
Patches = NDArray[np.float32]  # (..., values) gradients, of unit length


class CornerBackground:
    """Keeps the corners of one camera's background."""

    def __init__(self) -> None:
        self._homes: Places = np.empty((0, 2), np.int64)
        self._patches: Patches = np.empty((0, 2 * (PATCH - 2) ** 2), np.float32)
        self._confirmed = np.empty(0, bool)  # whether it was still there at a later update
        self._absences = np.empty(0, np.int64)  # updates in a row at which it was not
        self._offset = _NEIGHBOURS[0]  # from their homes, at which most were last found
        self._last_update, self._searches = -math.inf, SearchSchedule()

    def update(
        self, t: float, picture: SmallImage, people: Boxes, *, learn: bool = True
    ) -> MountVerdict:
        """Judges one picture. With `learn`, the background follows gradual changes."""
        in_view = ~is_inside(self._homes, people, picture)
        has_enough = np.count_nonzero(self._confirmed) >= MIN_CORNERS
        interval = UPDATE_INTERVAL_S if has_enough else SEARCH_INTERVAL_S
        is_update_due = learn and not 0 <= t - self._last_update < interval
        scores = self._scores(picture, self._offset[None])
        if is_update_due or not _is_majority(scores[:, 0] > MIN_CORRELATION, in_view):
            scores = self._scores(picture, _NEIGHBOURS)
        at_home = scores.max(axis=1) > MIN_CORRELATION
        if _is_majority(at_home, in_view):
            verdict = MountVerdict.STEADY
            self._searches.reset()
        else:
            search = partial(self._search, picture, people, at_home, in_view)
            verdict = self._searches.verdict(t, search)
        if is_update_due and verdict in (MountVerdict.STEADY, MountVerdict.UNDECIDED):
            self._update_background(picture, people, scores)
            self._last_update = t
        return verdict

    def save(self, prefix: str) -> SavedBackground:
        homes, patches = self._homes[self._confirmed], self._patches[self._confirmed]
        return {f"{prefix}_homes": homes, f"{prefix}_patches": patches.astype(np.float16)}

    def restore(self, prefix: str, saved: SavedBackground) -> None:
        self._homes = saved[f"{prefix}_homes"]
        self._patches = saved[f"{prefix}_patches"].astype(np.float32)
        self._confirmed = np.ones(len(self._homes), bool)
        self._absences = np.zeros(len(self._homes), np.int64)

    def _scores(self, picture: SmallImage, offsets: Places) -> NDArray[np.float32]:
        """Returns the (corners, offsets) correlation of each patch, so far from its home."""
        patches = _patches_at(picture, self._homes[:, None] + offsets)
        return np.asarray(np.einsum("cov,cv->co", patches, self._patches))

    def _search(
        self,
        picture: SmallImage,
        people: Boxes,
        at_home: NDArray[np.bool_],
        in_view: NDArray[np.bool_],
    ) -> MountVerdict:
        if np.count_nonzero(lost := ~at_home) >= MIN_MOVED:
            places, scores = _best_places(picture, self._patches[lost])
            found = (scores > MIN_CORRELATION) & ~is_inside(places, people, picture)
            homes, stayed = self._homes[lost][found], self._homes[at_home]
            if _moved_together(homes, places[found], stayed, picture):
                return MountVerdict.MOVED
        # On a bare bench all corners may be those of one thing, and that may be taken away.
        expected = self._homes[in_view & self._confirmed]
        can_tell = len(expected) >= MIN_CORNERS and _is_spread(expected, picture)
        if can_tell and np.count_nonzero(at_home) < MIN_RECOGNISED * len(expected):
            return MountVerdict.UNRECOGNISED
        return MountVerdict.UNDECIDED

    def _update_background(
        self, picture: SmallImage, people: Boxes, scores: NDArray[np.float32]
    ) -> None:
        """Replaces lost corners. New ones inherit the others' offset, so a slow sag adds up."""
        at_home = scores.max(axis=1) > MIN_CORRELATION
        in_view = ~is_inside(self._homes, people, picture)
        self._confirmed |= at_home
        self._absences = np.where(at_home, 0, self._absences + in_view)
        kept = self._confirmed & (self._absences < MAX_ABSENCES)
        offset = self._offset = _NEIGHBOURS[scores[at_home].sum(axis=0).argmax()]

        places = _strongest_corners(picture)
        taken = (((places - offset) // CELL)[:, None] == self._homes[kept] // CELL).all(axis=2)
        places = places[~taken.any(axis=1) & ~is_inside(places, people, picture)]
        self._homes = np.concatenate([self._homes[kept], places - offset])
        self._patches = np.concatenate([self._patches[kept], _patches_at(picture, places)])
        self._confirmed = np.r_[self._confirmed[kept], np.zeros(len(places), bool)]
        self._absences = np.r_[self._absences[kept], np.zeros(len(places), np.int64)]


def _is_majority(at_home: NDArray[np.bool_], in_view: NDArray[np.bool_]) -> bool:
    count = np.count_nonzero(at_home)
    return bool(count >= MIN_MOVED and 2 * count > np.count_nonzero(in_view | at_home))


def _gradients(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns the (..., 2, rows - 2, columns - 2) gradients across and down; 0 where unknown."""
    across = images[..., 1:-1, 2:] - images[..., 1:-1, :-2]
    down = images[..., 2:, 1:-1] - images[..., :-2, 1:-1]
    both = np.stack([across, down], axis=-3)
    both[np.isnan(both)] = 0
    return both.clip(-MAX_GRADIENT, MAX_GRADIENT)


def _patches_at(picture: SmallImage, places: Places) -> Patches:
    """Returns the gradients around each place, each direction normalised so both must match."""
    columns, rows = np.moveaxis(places - PATCH // 2, -1, 0)
    gradients = _gradients(sliding_window_view(picture, (PATCH, PATCH))[rows, columns])
    values = gradients.reshape(*places.shape[:-1], 2, (PATCH - 2) ** 2)
    values -= values.mean(axis=-1, keepdims=True)
    values /= np.sqrt(2 * np.einsum("...v,...v->...", values, values) + 1e-3)[..., None]
    return values.reshape(*places.shape[:-1], 2 * (PATCH - 2) ** 2)


def _strongest_corners(picture: SmallImage) -> Places:
    """Returns the best corner in each cell that has one, by Shi and Tomasi's measure."""
    across, down = _gradients(picture)
    products = (across, down, across * across, down * down, across * down)
    x, y, xx, yy, xy = (uniform_filter(values, PATCH - 4) for values in products)
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    middle, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    weaker = np.pad(np.where(middle - gap > MIN_ROUNDNESS * (middle + gap), middle - gap, 0), 1)
    edge, (height, width) = MARGIN + 1, picture.shape
    rows, columns = -(-height // CELL), -(-width // CELL)
    grid = np.zeros((rows * CELL, columns * CELL), np.float32)
    grid[edge : height - edge, edge : width - edge] = weaker[edge:-edge, edge:-edge]
    cells = grid.reshape(rows, CELL, columns, CELL).swapaxes(1, 2).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(axis=2) > MIN_STRENGTH**2)
    below, beside = np.divmod(cells[row, column].argmax(axis=1), CELL)
    return np.stack([column * CELL + beside, row * CELL + below], axis=1)


def _best_places(picture: SmallImage, patches: Patches) -> tuple[Places, NDArray[np.float32]]:
    """Returns where in the whole picture each patch fits best, and its correlation there."""
    side, scores = PATCH - 2, np.float32(0)
    for gradient, halves in zip(_gradients(picture), np.split(patches, 2, axis=1), strict=True):
        windows = sliding_window_view(gradient, (side, side))
        values = windows.reshape(-1, side * side)
        spread = np.einsum("pv,pv->p", values, values) - values.sum(axis=1) ** 2 / side**2
        scores = scores + halves @ values.T / np.sqrt(2 * spread.clip(min=1))
    rows, columns = np.divmod(scores.argmax(axis=1), windows.shape[1])
    return np.stack([columns, rows], axis=1) + PATCH // 2, scores.max(axis=1)


def _moved_together(homes: Places, places: Places, stayed: Places, picture: SmallImage) -> bool:
    """Whether one shift, turn and zoom takes enough corners from their homes to these places.

    Each two corners propose such a motion, with points as complex numbers. Perspective and parallax
    bend it, so the tolerance grows with the distance.
    """
    if len(homes) < MIN_MOVED:
        return False
    old, new, still = (points @ (1, 1j) for points in (homes, places, stayed))
    first, second = np.triu_indices(len(old), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        turn = ((new[first] - new[second]) / (old[first] - old[second]))[:, None]
        shift = new[first, None] - turn * old[first, None]
        agree = np.abs(turn * old + shift - new) < 1.5 + 0.15 * np.abs(new - old)
    best = agree.sum(axis=1).argmax()
    moved = homes[agree[best]]
    against = np.count_nonzero(np.abs(turn[best] * still + shift[best] - still) > 2)
    if len(moved) < max(MIN_MOVED, MOVED_PER_STAYED * int(against)):
        return False
    return _is_spread(moved, picture)


def _is_spread(places: Places, picture: SmallImage) -> bool:
    return bool((np.ptp(places, axis=0) > np.multiply(MIN_SPREAD, picture.shape[::-1])).all())
