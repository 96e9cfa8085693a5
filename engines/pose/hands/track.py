"""One hand that is followed from frame to frame."""

import math
from dataclasses import replace

import numpy as np

from calibration.kinematics import Array
from calibration.poses import MEASURED_CONFIDENCE
from engines.pose.blazepose.networks import Image
from engines.pose.hands.arms import ArmId
from engines.pose.hands.motion import ImageMotion
from engines.pose.hands.networks import MIN_DETECTION_SCORE, SURE_SCORE, HandLandmarks
from engines.pose.hands.shape import STEADY, HandShape
from engines.tracking.tracks import Track

# The confidence of a guess: carried by optical flow, put on a body's wrist, or at an arm's end.
CARRIED, ON_WRIST, AT_END_OF_ARM = 0.4, 0.3, 0.2
MIN_MOVING_SHARE = 0.03  # of the cells around a hand; with less it is still
# Between two runs of the network: on a hand that moves, and on one that is still or long lost.
MIN_INTERVAL_S, MAX_INTERVAL_S = 0.06, 0.45
MAX_UNSEEN_S = 0.6  # for which a hand that is out of sight keeps its number
# Flow alone carries a hand for so long, and for longer with each time that it was measured.
MIN_CARRY_S, CARRY_PER_MEASUREMENT_S, MAX_CARRY_S = 1.0, 0.5, 3.0
MAX_UNCONFIRMED_GAP_S = 0.25  # between the sightings of a hand that has no number yet
# In hand lengths: how far a measured hand, and a guessed one, must go to get a number.
MIN_MEASURED_TRAVEL, MIN_GUESSED_TRAVEL = 0.2, 0.7
SURE_MEASUREMENTS = 3  # with which a still hand gets one too, if the network is sure
MAX_STILL_S = 2.0  # after which a hand with no body is kept only while the network is sure
MAX_RESIZE = 1.8  # between a hand and the one that it was expected to be
MAX_COLOUR_DISTANCE = 45  # of 255, between a point and the hand's own colour
HUE_WEIGHT, BRIGHTNESS_WEIGHT = 2.2, 0.5
MIN_COLOUR_SHARE = 0.4  # of a carried hand's points, which must have that colour
MIN_KEPT_COLOUR_SHARE = 0.1  # of a measured one's
MIN_CONTRAST, MIN_CONTRAST_SHARE = 35, 0.4  # of 255, from that share of the points around a guess
CIRCLE = np.array([(math.cos(k * math.pi / 8), math.sin(k * math.pi / 8)) for k in range(16)])
# Where a hand that the flow has lost is looked for, nearest first, and what must be found there.
JUMPS = np.concatenate([CIRCLE * lengths for lengths in (0.25, 0.5, 0.75, 1.0)])
MIN_JUMP_COLOUR_SHARE, MIN_JUMP_MOVING_SHARE = 0.65, 0.25
COLOUR_GAIN, LENGTH_GAIN = 0.3, 0.4  # the weights of a new value
MAX_SIDE_VOTES = 10


class HandTrack(Track[HandLandmarks]):
    """One hand in the image. Its position is the pixel of its centre."""

    GATE, GATE_GROWTH = 1.3, 2.0  # hand lengths

    def __init__(self, t: float, shape: HandShape) -> None:
        super().__init__(t, shape.centre)
        self.shape, self.confidence = shape, 0.0  # which is 0 while the hand is out of sight
        self.arm: ArmId | None = None
        self.measurements = 0
        self.last_measured = self.last_run = -math.inf
        self.last_supported = self.last_moved = t  # by the network, a wrist or an arm's end
        self._origin = shape.centre
        self._is_moving = True  # at any time since the last run
        self._colour = np.full(3, np.nan)
        self._right_votes = 0.0

    @property
    def is_right(self) -> bool:
        return self.arm.is_right if self.arm else self._right_votes >= 0

    @property
    def is_measured(self) -> bool:
        """Whether the network found it in its last run, and it has stayed in sight since."""
        return self.confidence > CARRIED

    @property
    def is_convincing(self) -> bool:
        """Whether it deserves a number. What only looks like a hand is seldom sure or moving."""
        travel = math.dist(self.shape.centre, self._origin) / self.shape.length
        is_sure = self.measurements >= SURE_MEASUREMENTS and self.confidence > SURE_SCORE
        needed = MIN_MEASURED_TRAVEL if self.measurements else MIN_GUESSED_TRAVEL
        return (
            bool(self.arm) or is_sure or (travel > needed and self.last_supported > self.first_seen)
        )

    def is_alive(self, t: float) -> bool:
        carry_s = min(MIN_CARRY_S + CARRY_PER_MEASUREMENT_S * self.measurements, MAX_CARRY_S)
        carry_s = MIN_CARRY_S if self.confidence == AT_END_OF_ARM else carry_s
        limit_s = carry_s if self.number else MAX_UNCONFIRMED_GAP_S
        return t - self.last_seen <= MAX_UNSEEN_S and t - self.last_supported <= limit_s

    def is_due(self, t: float) -> bool:
        """Whether to run the network now. It runs less often on a hand that is still or lost."""
        interval = (t - max(self.last_measured, self.first_seen)) / 4
        if self.number and not self._is_moving:
            interval = MAX_INTERVAL_S
        return t - self.last_run >= min(max(interval, MIN_INTERVAL_S), MAX_INTERVAL_S)

    def can_be(self, t: float, image: Image, found: HandLandmarks, expected: HandShape) -> bool:
        """Whether what the network found at the `expected` place is sure and large enough.

        With no body to vouch for it, one that has kept still or changed colour may be an object.
        """
        min_score = MEASURED_CONFIDENCE if self.arm or self.measurements else MIN_DETECTION_SCORE
        is_alike = self.has_colour_of(image, found.shape, MIN_KEPT_COLOUR_SHARE)
        if not self.arm and (
            (self.measurements and not is_alike) or t - self.last_moved > MAX_STILL_S
        ):
            min_score = SURE_SCORE
        is_as_large = 1 / MAX_RESIZE < found.shape.length / expected.length < MAX_RESIZE
        return is_as_large and found.score >= min_score

    def association_cost(self, t: float, detection: HandLandmarks) -> float:
        distance = self.shape.distance(detection.shape)
        if distance > self.gate(t):
            return math.inf
        resized = abs(math.log(detection.shape.length / self.shape.length))
        other_side = abs(detection.right - self.is_right)
        return distance + resized + 0.3 * (other_side + (not self.number))

    def carry(self, t: float, image: Image, motion: ImageMotion) -> None:
        """Moves the points with the optical flow, or finds that the hand is out of sight."""
        if not self.confidence:
            return
        if motion.share_moving(self.shape) >= MIN_MOVING_SHARE:
            self._is_moving, self.last_moved = True, t
            expected = self.predicted_shift(t) / 2  # a hand is as likely to stop as to go on
            shift = motion.flow(self.shape, expected)
            self.shape = self.shape.moved(expected if shift is None else shift)
            # Flow that loses a fast hand stays on what was behind it, which has another colour.
            if not self.has_colour_of(image, self.shape):
                nearby = self._nearest_of_its_colour(image)
                if not nearby or motion.share_moving(nearby) < MIN_JUMP_MOVING_SHARE:
                    self.confidence = 0.0
                    return
                self.shape = nearby
            self._follow_colour(image)
        self.move_to(t, self.shape.centre, 1.0)

    def has_colour_of(
        self, image: Image, shape: HandShape, share: float = MIN_COLOUR_SHARE
    ) -> bool:
        distances = self._colour_distances(_colours(image, shape.pixels[STEADY]))
        return bool((distances < MAX_COLOUR_DISTANCE).mean() >= share)

    def check_contrast(self, image: Image) -> None:
        """Loses sight of a guess that looks like all around it, as where a hand was before."""
        around = _colours(image, self.shape.centre + 0.7 * self.shape.length * CIRCLE)
        distances = self._colour_distances(around)
        if (distances > MIN_CONTRAST).sum() <= MIN_CONTRAST_SHARE * np.isfinite(distances).sum():
            self.confidence = 0.0

    def miss(self, t: float) -> None:
        """Notes a run of the network that did not find it."""
        self.last_run, self._is_moving = t, False
        self.confidence = min(self.confidence, CARRIED)

    def measure(self, t: float, image: Image, found: HandLandmarks) -> None:
        shape = found.shape
        if self.measurements:
            length = self.shape.length * (shape.length / self.shape.length) ** LENGTH_GAIN
            shape = replace(shape, length=length)
        self.place(t, image, shape, found.score)
        self.last_measured, self.last_run, self._is_moving = t, t, False
        self.measurements += 1
        self.vote(2 * found.right - 1)

    def place(self, t: float, image: Image, shape: HandShape, confidence: float) -> None:
        """Puts the hand where the network, a wrist or an arm's end says that it is."""
        self.move_to(t, shape.centre, float(t > self.last_seen))
        self.shape, self.confidence, self.last_supported = shape, confidence, t
        # Some points may lie on the thing in the hand, so a measured colour is kept if it can be.
        if not (self.measurements and self._follow_colour(image)):
            colours = _colours(image, shape.pixels[STEADY])
            seen = colours[np.isfinite(colours[:, 0])]
            self._colour = np.median(seen, axis=0) if len(seen) else self._colour

    def vote(self, right: float) -> None:
        """Takes evidence of its side, from -1 for left to 1 for right."""
        self._right_votes = min(max(self._right_votes + right, -MAX_SIDE_VOTES), MAX_SIDE_VOTES)

    def _follow_colour(self, image: Image) -> bool:
        """Adapts its colour to the points that have about that colour. False if too few have."""
        colours = _colours(image, self.shape.pixels[STEADY])
        own = colours[self._colour_distances(colours) < MAX_COLOUR_DISTANCE]
        if len(own) < MIN_KEPT_COLOUR_SHARE * len(colours):
            return False
        self._colour += COLOUR_GAIN * (own.mean(axis=0) - self._colour)
        return True

    def _nearest_of_its_colour(self, image: Image) -> HandShape | None:
        shifts = JUMPS * self.shape.length
        distances = self._colour_distances(
            _colours(image, self.shape.pixels[STEADY] + shifts[:, None])
        )
        shares = (distances < MAX_COLOUR_DISTANCE).mean(axis=1)
        best = shares.argmax()
        return self.shape.moved(shifts[best]) if shares[best] >= MIN_JUMP_COLOUR_SHARE else None

    def _colour_distances(self, colours: Array) -> Array:
        """Hue counts for more than brightness, which changes as a hand turns in the light."""
        change = colours - self._colour
        brightness = change.mean(axis=-1, keepdims=True)
        weighed = HUE_WEIGHT * (change - brightness) + BRIGHTNESS_WEIGHT * brightness
        return np.asarray(np.linalg.norm(weighed, axis=-1))


def _colours(image: Image, pixels: Array) -> Array:
    """Returns the RGB at each of (…, 2) pixels; NaN beyond the image."""
    places = np.rint(pixels).astype(int)
    clipped = places.clip(0, np.subtract(image.shape[1::-1], 1))
    inside = (places == clipped).all(axis=-1, keepdims=True)
    return np.where(inside, image[clipped[..., 1], clipped[..., 0]], np.nan)
