"""One hand that is followed from frame to frame."""

import math

import numpy as np

from calibration.kinematics import Array
from engines.pose.blazepose.networks import Image
from engines.pose.hands.arms import ArmId
from engines.pose.hands.motion import ImageMotion
from engines.pose.hands.networks import HandLandmarks
from engines.pose.hands.shape import STEADY, HandShape
from engines.tracking.tracks import Track

# The confidence of a guess: carried by optical flow, put on a body's wrist, or at a region's end.
CARRIED, ON_WRIST, AT_LEADING_END = 0.4, 0.3, 0.2
MIN_MOVING_SHARE = 0.03  # of the cells around a hand; with less it is still
# Between two runs of the network: on a hand that moves, one that is still, and one that is lost.
MOVING_INTERVAL_S, STILL_INTERVAL_S, MAX_RETRY_INTERVAL_S = 0.06, 0.45, 0.45
MAX_COLOUR_DISTANCE = 45  # of 255, between a point and the hand's own colour
MIN_COLOUR_SHARE = 0.4  # of a carried hand's points, which must have that colour
MAX_SIDE_VOTES = 10


class HandTrack(Track[HandLandmarks]):
    """One hand in the image. Its position is the pixel of its centre."""

    GATE, GATE_GROWTH = 1.3, 2.0  # hand lengths

    def __init__(self, t: float, shape: HandShape) -> None:
        super().__init__(t, shape.centre)
        self.shape, self.confidence = shape, 0.0  # which is 0 while the hand is out of sight
        self.arm: ArmId | None = None
        self.last_measured = self.last_run = -math.inf
        self.last_supported = self.last_moved = t  # by the network, a wrist or a region's end
        self.origin, self.sightings = shape.centre, 0
        self.has_travelled = False
        self._is_moving = True  # at any time since the last run
        self._colour = np.full(3, np.nan)
        self._right_votes = 0.0

    @property
    def is_right(self) -> bool:
        return self.arm.is_right if self.arm else self._right_votes >= 0

    @property
    def is_measured(self) -> bool:
        """Whether the network found it in its last run."""
        return self.last_measured == self.last_run > -math.inf

    def is_due(self, t: float) -> bool:
        """Whether to run the network now. It runs less often on a hand that is still or lost."""
        lost_s = min((t - max(self.last_measured, self.first_seen)) / 4, MAX_RETRY_INTERVAL_S)
        interval = max(MOVING_INTERVAL_S, lost_s) if self._is_moving else STILL_INTERVAL_S
        return t - self.last_run >= (interval if self.number else MOVING_INTERVAL_S)

    def association_cost(self, t: float, detection: HandLandmarks) -> float:
        distance = self.shape.distance(detection.shape)
        if distance > self.gate(t):
            return math.inf
        resized = abs(math.log(detection.shape.length / self.shape.length))
        return distance + resized + 0.3 * abs(detection.right - self.is_right)

    def carry(self, t: float, image: Image, motion: ImageMotion) -> None:
        """Moves the points with the optical flow, or finds that the hand is out of sight."""
        if not self.confidence:
            return
        if motion.share_moving(self.shape) < MIN_MOVING_SHARE:
            self.move_to(t, self.shape.centre, 1.0)
            return
        self._is_moving, self.last_moved = True, t
        shift = motion.flow(self.shape, self.predicted_shift(t) / 2)
        self.shape = self.shape.moved(self.predicted_shift(t) / 2 if shift is None else shift)
        distances = np.linalg.norm(_colours(image, self.shape) - self._colour, axis=1)
        if (distances < MAX_COLOUR_DISTANCE).mean() < MIN_COLOUR_SHARE:
            self.confidence = 0.0
        else:
            self.move_to(t, self.shape.centre, 1.0)

    def miss(self, t: float) -> None:
        """Notes a run of the network that did not find it."""
        self.last_run, self._is_moving = t, False
        self.confidence = min(self.confidence, CARRIED)

    def measure(self, t: float, image: Image, found: HandLandmarks) -> None:
        self.place(t, image, found.shape, found.score)
        self.last_measured, self.last_run, self._is_moving = t, t, False
        self.vote(2 * found.right - 1)

    def place(self, t: float, image: Image, shape: HandShape, confidence: float) -> None:
        """Puts the hand where the network, a wrist or a region says that it is."""
        if t > self.last_seen:
            self.move_to(t, shape.centre, 1.0)
        self.shape, self.confidence, self.position = shape, confidence, shape.centre
        self.sightings += t > self.last_supported or not self.sightings
        self.last_supported = t
        self.has_travelled |= math.dist(shape.centre, self.origin) > 0.25 * shape.length
        colours = _colours(image, shape)
        seen = colours[np.isfinite(colours[:, 0])]
        self._colour = np.median(seen, axis=0) if len(seen) else self._colour

    def vote(self, right: float) -> None:
        """Takes evidence of its side, from -1 for left to 1 for right."""
        self._right_votes = min(max(self._right_votes + right, -MAX_SIDE_VOTES), MAX_SIDE_VOTES)


def _colours(image: Image, shape: HandShape) -> Array:
    """Returns the RGB at each steady point; NaN beyond the image."""
    places = np.rint(shape.pixels[STEADY]).astype(int)
    clipped = places.clip(0, np.subtract(image.shape[1::-1], 1))
    inside = (places == clipped).all(axis=1, keepdims=True)
    return np.where(inside, image[clipped[:, 1], clipped[:, 0]], np.nan)
