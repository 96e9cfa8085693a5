"""Lifts one source's 2D keypoints to tracked people in 3D, from past frames alone."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from numpy.typing import NDArray

from calibration.camera import USUAL_FOV, Mounting, focal_length
from calibration.poses import MAX_PEOPLE, SOLE_PERSON, UNTRACKED, Poses
from calibration.skeleton import HEAD
from engines.keypoints.features import JOINTS, apparent_scale, features_of, shoulder_centre
from engines.keypoints.history import HISTORY, MAX_GAP_S, windows_of
from engines.keypoints.network import STRETCHED, forward, load_layers
from engines.keypoints.picture import KeypointPicture
from engines.keypoints.placement import CAMERA, NEWCOMER, PLACE, elevations_of, place
from engines.keypoints.refinement import refine
from engines.runtimes import Floats

if TYPE_CHECKING:
    from engines.keypoints.tracker import KeypointTracker

MIN_KEYPOINTS = 4  # fewer are a fragment, and no person
MIN_PIXELS_PER_M = 1.0  # keypoints that are closer together have collapsed to a point
FIRST_DISTANCE_M = 4.0  # of the first person, where the picture's size gives no focal length
MAX_PIXEL = 1e6  # a larger value is a detector's way to say "not seen"


class Lifter:
    """Tracks and lifts people. A row's result does not depend on how the rows were batched."""

    def __init__(self, picture: KeypointPicture) -> None:
        self.stretch_odds = np.zeros(0, np.float32)  # the log-odds, for each person just lifted
        self._size, self._to_pixels = picture.upright_size, picture.to_pixels
        self._mounting = mounting = (picture.mounting if self._size else None) or Mounting()
        tilt_frames = math.inf if mounting.knows_tilt else 0
        self._camera = np.array(
            [(math.radians(mounting.tilt), tilt_frames, mounting.height)], CAMERA
        )
        self._to_rays: tuple[Floats, Floats] | None = None
        self._slots = OrderedDict[str, int]()  # by person, the one seen longest ago first
        self._histories, self._places = np.zeros(0, HISTORY), np.zeros(0, PLACE)
        self._tracker: KeypointTracker | None = None
        self._prefix = ""
        self._layers = load_layers()

    def lift(
        self,
        t: NDArray[np.float64],
        person: Sequence[str],
        keypoints: NDArray[np.float64],
        action: Sequence[str] | None = None,
    ) -> Poses:
        """`keypoints` is (rows, STANDARD and more, 3): x, y and a confidence; NaN if not seen.

        An UNTRACKED row that shows nobody is left out, unless it is all that its frame has.
        """
        pixels, confidence, is_body = _in_pixels(keypoints, *self._to_pixels)
        is_whole = bool(is_body.all())
        rows = slice(None) if is_whole else np.flatnonzero(is_body)
        given = person if is_whole else list(compress(person, is_body))
        times, bodies = t[rows], pixels[rows]
        names = self._named(times, given, bodies)
        xyz = self._in_room(times, names, bodies)
        if not is_whole:
            lifted, xyz = xyz, np.full((len(t), JOINTS, 3), np.nan, np.float32)
            xyz[rows], found = lifted, iter(names)
            names = [
                next(found) if shows else own or SOLE_PERSON
                for own, shows in zip(person, is_body.tolist(), strict=True)
            ]
        poses = Poses(
            t, names, xyz, (), action, self._mounting.knows_tilt,
            pixels=pixels, confidence=confidence, image_size=self._size, lifted=True,
        )  # fmt: skip
        if is_whole or UNTRACKED not in person:
            return poses
        kept = is_body | (np.array(person) != UNTRACKED)
        return poses.select(kept | (~np.isin(t, t[kept]) & (np.diff(t, prepend=np.nan) != 0)))

    def _named(
        self, t: NDArray[np.float64], person: Sequence[str], pixels: Floats
    ) -> Sequence[str]:
        """Each row's person. Once the detector has given an id, the tracker's numbers get a `u`."""
        if UNTRACKED not in person:
            self._prefix = "u" if person else self._prefix
            return person
        if not self._tracker:
            from engines.keypoints.tracker import KeypointTracker  # SciPy is slow to load

            self._tracker = KeypointTracker()
        rows = [row for row, name in enumerate(person) if name == UNTRACKED]
        numbers = iter(self._tracker.follow(t[rows].tolist(), pixels[rows]))
        names = []
        for name in person:
            self._prefix = "u" if name else self._prefix
            names.append(name or f"{self._prefix}{next(numbers)}")
        return names

    def _in_room(self, t: NDArray[np.float64], person: Sequence[str], pixels: Floats) -> Floats:
        if not len(t):
            self.stretch_odds = self.stretch_odds[:0]
            return np.empty((0, JOINTS, 3), np.float32)
        matrix, offset = self._to_rays = self._to_rays or self._choose_lens(pixels[:1])
        rays, slots = pixels @ matrix + offset, self._slots_of(person, float(t[0]))
        frames = np.divide(rays[..., :2], rays[..., 2:])
        windows = windows_of(t, frames, slots, self._histories)
        features, scales = features_of(windows, elevations_of(frames, self._camera))
        outputs = forward(features, self._layers)
        refine(frames, outputs)
        self.stretch_odds = outputs[:, STRETCHED]
        return place(t, frames, scales, outputs, slots, self._places, self._camera)

    def _choose_lens(self, first: Floats) -> tuple[Floats, Floats]:
        """The matrix and the offset that take a pixel to its ray, in a camera with no roll."""
        if self._size:
            centre = np.divide(self._size, 2)
            focal = focal_length(*self._size, self._mounting.fov or USUAL_FOV)
        else:
            centre = np.array(shoulder_centre(first[0]))
            focal = FIRST_DISTANCE_M * apparent_scale(first)
        unroll = self._mounting.rotation.T @ Mounting(tilt=self._mounting.tilt).rotation
        matrix = unroll[:2] / focal
        return matrix.astype(np.float32), (unroll[2] - centre @ matrix).astype(np.float32)

    def _slots_of(self, people: Sequence[str], t: float) -> NDArray[np.int64]:
        """Where each one's past is kept. A newcomer takes the slot of someone who has gone."""
        slots, present = self._slots, dict.fromkeys(people)
        for name in filter(slots.__contains__, present):
            slots.move_to_end(name)
        for name in (name for name in present if name not in slots):
            oldest, slot = next(iter(slots.items()), (name, 0))
            if oldest not in present and (
                abs(t - self._places["t"][slot]) > MAX_GAP_S or len(slots) >= MAX_PEOPLE
            ):
                del slots[oldest]
            elif (slot := len(slots)) == len(self._places):
                self._histories = np.resize(self._histories, 2 * slot + 1)
                self._places = np.resize(self._places, 2 * slot + 1)
            slots[name], self._histories["count"][slot], self._places[slot] = slot, 0, NEWCOMER
        return np.array([slots[name] for name in people])


def warm_up() -> None:
    """Compiles the lifter, so that no frame has to wait for that."""
    anyone = np.arange(JOINTS * 3.0).reshape(1, JOINTS, 3)
    Lifter(KeypointPicture()).lift(np.zeros(1), [SOLE_PERSON], anyone)


@njit(cache=True)
def _in_pixels(
    keypoints: NDArray[np.float64], matrix: NDArray[np.float64], offset: NDArray[np.float64]
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """The standard joints' pixels and confidences, and whether each row has enough to lift."""
    pixels = np.empty((len(keypoints), JOINTS, 2), np.float32)
    confidence = np.empty((len(keypoints), JOINTS), np.float32)
    is_body = np.empty(len(keypoints), np.bool_)
    for row in range(len(keypoints)):
        count = 0
        for joint in range(JOINTS):
            x, y = keypoints[row, joint, 0], keypoints[row, joint, 1]
            is_seen = abs(x) + abs(y) < MAX_PIXEL
            for axis in range(2):
                pixel = x * matrix[0, axis] + y * matrix[1, axis] + offset[axis]
                pixels[row, joint, axis] = pixel if is_seen else np.nan
            confidence[row, joint] = min(keypoints[row, joint, 2], 1.0) if is_seen else 0.0
            count += is_seen and joint >= HEAD
        has_shoulder = not np.isnan(shoulder_centre(pixels[row])[0])
        has_size = apparent_scale(pixels[row : row + 1]) >= MIN_PIXELS_PER_M
        is_body[row] = count >= MIN_KEYPOINTS and has_shoulder and has_size
    return pixels, confidence, is_body
