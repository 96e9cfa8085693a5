"""Tells a person from a body that the landmark network has fitted to an arm, a hand or a thing.

That network was trained on crops that hold someone, and can be sure of a forearm both ways round.
So two other opinions are asked. The face detector, which also knows the back of a head, must
expect the same body. And the landmark network must stay sure when it sees more of the surroundings.
"""

import math

from scipy.special import logit

from calibration.skeleton import HEAD
from engines.pose.blazepose.networks import Image, Landmarks, Networks
from engines.pose.proposals import Roi

CLOSE_ZOOM, WIDE_ZOOM = 0.6, 1.4  # the sizes of the other crops, against the body's own
MAX_FACE_GAP = 0.2  # radii, between the detector's face and the body's head
MAX_HIPS_GAP = 0.35  # radii, between the hips that the detector expects and the body's
NO_FACE_LOG_ODDS = -1.5
WIDE_WEIGHT, MAX_WIDE_SCORE = 0.3, 1 - 1e-5  # of the wide crop's log odds, beside the detector's
NEUTRAL_LOG_ODDS = 1.2  # few arms get more from a check, and few people less
MIN_EVIDENCE = 2.0  # the log odds above neutral, summed over checks, that make a person
MIN_INTERVAL_S, MAX_INTERVAL_S = 0.15, 1.0  # between checks
BACKOFF = 1.5  # by which the interval grows after each check


class Confirmation:
    """The evidence that one track is a person, as a cumulative sum (CUSUM) of checks."""

    def __init__(self) -> None:
        self._evidence, self._next_check, self._interval = 0.0, -math.inf, MIN_INTERVAL_S

    def check(self, t: float, networks: Networks, image: Image, found: Landmarks) -> bool:
        """Checks `found` if that is due, and returns whether there is enough evidence by now."""
        if t >= self._next_check and self._evidence < MIN_EVIDENCE:
            self._next_check = t + self._interval
            self._interval = min(BACKOFF * self._interval, MAX_INTERVAL_S)
            log_odds = person_log_odds(networks, image, found)
            self._evidence = max(self._evidence + log_odds - NEUTRAL_LOG_ODDS, 0.0)
        return self._evidence >= MIN_EVIDENCE


def person_log_odds(networks: Networks, image: Image, found: Landmarks) -> float:
    """The evidence from one check that `found` is a person."""
    (hips, crown), head, radius = found.roi, found.pixels[HEAD], found.roi.radius
    chest = (hips + head) / 2
    faces = (
        face.log_odds
        for window in (found.roi, Roi(chest, chest + CLOSE_ZOOM * (crown - hips)))
        for face in networks.detect(image, window, NO_FACE_LOG_ODDS)
        if math.dist(face.centre, head) < MAX_FACE_GAP * radius
        and math.dist(face.roi.hips, hips) < MAX_HIPS_GAP * radius
    )
    wide = networks.landmarks(image, Roi(hips, hips + WIDE_ZOOM * (crown - hips)))
    sureness = float(logit(min(wide.score, MAX_WIDE_SCORE)))
    return max(faces, default=NO_FACE_LOG_ODDS) + WIDE_WEIGHT * sureness
