"""Notices that a camera has moved, from where the corners in its picture are.

A small patch is kept around the best corner in each cell of a grid. While most patches are at home,
the camera is steady. Otherwise they are searched for, and it has moved if many, from all over the
picture, have moved together. A person or a thing moves only some. Patches are compared by the
correlation of their gradients, which a change of light hardly alters.
"""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from engines.pose.health.schedule import RENEW_EVERY, SEARCH_EVERY, SearchSchedule
from engines.pose.health.verdict import Boxes, MountVerdict, Picture, Saved, is_inside

# Lengths are in pixels of the small picture, whose longer side has about 160.
CELL, PATCH = 16, 12
MARGIN = PATCH // 2 + 1  # between a corner and the picture's edge
MAX_GRADIENT = 40.0  # levels of 255, so that one strong edge does not outweigh a patch
MIN_STRENGTH = 2.5  # levels: the gradient in a corner's weaker direction
MIN_ROUNDNESS = 0.15  # the ratio of its two eigenvalues: an edge could slide along itself unseen
AT_HOME, FOUND = 0.65, 0.65  # correlations
MIN_CORNERS = 8  # in view, before a lack of them at home means anything
MIN_MOVED = 5  # corners that must have moved together
MOVED_PER_STAYED = 2  # a clock that is drawn over the picture stays, whatever the camera does
MIN_SPREAD = 0.3  # the share of the picture's width, and of its height, that they must span
MIN_RECOGNISED = 0.15  # the share at home, under which the view is another
REPLACED_AFTER = 3  # renewals for which a corner was not at home

_NEIGHBOURS = np.array([(x, y) for y in (0, -1, 1) for x in (0, -1, 1)])

Places = NDArray[np.int64]  # (n, 2) column and row
Patches = NDArray[np.float32]  # (..., values) gradients, of unit length


class Corners:
    """Keeps the corners of one camera's background."""

    def __init__(self) -> None:
        self._homes: Places = np.empty((0, 2), np.int64)
        self._patches: Patches = np.empty((0, 2 * (PATCH - 2) ** 2), np.float32)
        self._proven = np.empty(0, bool)  # whether it was still there at a later renewal
        self._absences = np.empty(0, np.int64)  # renewals in a row at which it was not
        self._offset = _NEIGHBOURS[0]  # from their homes, at which most were last found
        self._renewed, self._searches = -math.inf, SearchSchedule()

    def see(self, t: float, picture: Picture, people: Boxes, *, learn: bool = True) -> MountVerdict:
        """With `learn`, it keeps up with a background that changes bit by bit."""
        in_view = ~is_inside(self._homes, people, picture)
        interval = RENEW_EVERY if np.count_nonzero(self._proven) >= MIN_CORNERS else SEARCH_EVERY
        renew = learn and not 0 <= t - self._renewed < interval
        scores = self._scores(picture, self._offset[None])
        if renew or not _most(scores[:, 0] > AT_HOME, in_view):
            scores = self._scores(picture, _NEIGHBOURS)
        at_home = scores.max(axis=1) > AT_HOME
        if _most(at_home, in_view):
            verdict = MountVerdict.STEADY
            self._searches.reset()
        else:
            search = partial(self._search, picture, people, at_home, in_view)
            verdict = self._searches.verdict(t, search)
        if renew and verdict in (MountVerdict.STEADY, MountVerdict.UNDECIDED):
            self._renew(picture, people, scores)
            self._renewed = t
        return verdict

    def save(self, prefix: str) -> Saved:
        homes, patches = self._homes[self._proven], self._patches[self._proven]
        return {f"{prefix}_homes": homes, f"{prefix}_patches": patches.astype(np.float16)}

    def restore(self, prefix: str, saved: Saved) -> None:
        self._homes = saved[f"{prefix}_homes"]
        self._patches = saved[f"{prefix}_patches"].astype(np.float32)
        self._proven = np.ones(len(self._homes), bool)
        self._absences = np.zeros(len(self._homes), np.int64)

    def _scores(self, picture: Picture, offsets: Places) -> NDArray[np.float32]:
        """(corners, offsets): how well each patch fits so far from its home."""
        patches = _patches_at(picture, self._homes[:, None] + offsets)
        return np.asarray(np.einsum("cov,cv->co", patches, self._patches))

    def _search(
        self,
        picture: Picture,
        people: Boxes,
        at_home: NDArray[np.bool_],
        in_view: NDArray[np.bool_],
    ) -> MountVerdict:
        if np.count_nonzero(lost := ~at_home) >= MIN_MOVED:
            places, scores = _best_places(picture, self._patches[lost])
            found = (scores > FOUND) & ~is_inside(places, people, picture)
            if _moved_together(
                self._homes[lost][found], places[found], self._homes[at_home], picture
            ):
                return MountVerdict.MOVED
        expected = np.count_nonzero(in_view & self._proven)
        if expected >= MIN_CORNERS and np.count_nonzero(at_home) < MIN_RECOGNISED * expected:
            return MountVerdict.UNRECOGNISED
        return MountVerdict.UNDECIDED

    def _renew(self, picture: Picture, people: Boxes, scores: NDArray[np.float32]) -> None:
        """New corners inherit the others' offset from home, so that a slow sag still adds up."""
        at_home = scores.max(axis=1) > AT_HOME
        in_view = ~is_inside(self._homes, people, picture)
        self._proven |= at_home
        self._absences = np.where(at_home, 0, self._absences + in_view)
        kept = self._proven & (self._absences < REPLACED_AFTER)
        offset = self._offset = _NEIGHBOURS[scores[at_home].sum(axis=0).argmax()]

        places = _strongest_corners(picture)
        taken = (((places - offset) // CELL)[:, None] == self._homes[kept] // CELL).all(axis=2)
        places = places[~taken.any(axis=1) & ~is_inside(places, people, picture)]
        self._homes = np.concatenate([self._homes[kept], places - offset])
        self._patches = np.concatenate([self._patches[kept], _patches_at(picture, places)])
        self._proven = np.r_[self._proven[kept], np.zeros(len(places), bool)]
        self._absences = np.r_[self._absences[kept], np.zeros(len(places), np.int64)]


def _most(at_home: NDArray[np.bool_], in_view: NDArray[np.bool_]) -> bool:
    count = np.count_nonzero(at_home)
    return bool(count >= MIN_MOVED and 2 * count > np.count_nonzero(in_view | at_home))


def _gradients(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """(..., rows, columns) to (..., 2, rows - 2, columns - 2), across and down; 0 if unknown."""
    across = images[..., 1:-1, 2:] - images[..., 1:-1, :-2]
    down = images[..., 2:, 1:-1] - images[..., :-2, 1:-1]
    both = np.stack([across, down], axis=-3)
    both[np.isnan(both)] = 0
    return both.clip(-MAX_GRADIENT, MAX_GRADIENT)


def _patches_at(picture: Picture, places: Places) -> Patches:
    """Each direction is normalised by itself, so that both must match."""
    columns, rows = np.moveaxis(places - PATCH // 2, -1, 0)
    gradients = _gradients(sliding_window_view(picture, (PATCH, PATCH))[rows, columns])
    values = gradients.reshape(*places.shape[:-1], 2, (PATCH - 2) ** 2)
    values -= values.mean(axis=-1, keepdims=True)
    values /= np.sqrt(2 * np.einsum("...v,...v->...", values, values) + 1e-3)[..., None]
    return values.reshape(*places.shape[:-1], 2 * (PATCH - 2) ** 2)


def _strongest_corners(picture: Picture) -> Places:
    """Shi and Tomasi's measure: the best place in each cell that has one."""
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


def _best_places(picture: Picture, patches: Patches) -> tuple[Places, NDArray[np.float32]]:
    """Where in the whole picture each patch fits best, and how well."""
    side, scores = PATCH - 2, np.float32(0)
    for gradient, halves in zip(_gradients(picture), np.split(patches, 2, axis=1), strict=True):
        windows = sliding_window_view(gradient, (side, side))
        values = windows.reshape(-1, side * side)
        spread = np.einsum("pv,pv->p", values, values) - values.sum(axis=1) ** 2 / side**2
        scores = scores + halves @ values.T / np.sqrt(2 * spread.clip(min=1))
    rows, columns = np.divmod(scores.argmax(axis=1), windows.shape[1])
    return np.stack([columns, rows], axis=1) + PATCH // 2, scores.max(axis=1)


def _moved_together(homes: Places, places: Places, stayed: Places, picture: Picture) -> bool:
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
    return bool((np.ptp(moved, axis=0) > np.multiply(MIN_SPREAD, picture.shape[::-1])).all())
