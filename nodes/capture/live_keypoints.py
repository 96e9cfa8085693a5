"""Takes a live tracker's messages, which may hold 3D joints or 2D keypoints."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from calibration import keypoints
from calibration.kinematics import Array
from calibration.poses import SOLE_PERSON
from calibration.stream_retargeter import StreamRetargeter
from engines.errors import InputError
from engines.keypoints.lifter import Lifter
from nodes.capture.live import LiveJoints, Observation, Received
from nodes.files.hints import NEVER_UPRIGHT, KeypointHints, log_picture
from nodes.source import Degraded, Malformed, Reading

NO_SIZE = "these keypoints run from 0 to 1; send pixels, or give the source its `image_size`"
NOT_3D = "these are 2D keypoints, but the source has `dimensions: 3`"
MAX_NEVER_UPRIGHT_ROWS = 50  # after which the source is degraded


class LiveKeypoints:
    """Lifts a detector's keypoints."""

    def __init__(self, hints: KeypointHints, place: str) -> None:
        self._place, self._picture = place, hints.picture()
        self._vocabulary = StreamRetargeter(hints.chosen_layout(), place, keypoints=True)
        self._lifter = Lifter(self._picture)  # until the first body shows the keypoints' scale
        self._knows_scale = False
        is_checked = hints.rotate is None
        self._check = keypoints.UprightCheck(self._picture.to_pixels[0]) if is_checked else None

    def convert(self, run: Sequence[Observation], full: float | None) -> Iterator[Reading]:
        """Lifts observations with the same names. A sure keypoint's third value is `full`."""
        t, people, names, given, _ = zip(*run, strict=True)
        points = np.array(given, float)
        if full != 1:
            points[..., 2] = points[..., 2] / full if full else 1.0
        try:
            joints = self._vocabulary.retarget(names[0], points)
            self._knows_scale = self._knows_scale or self._choose_scale(joints)
        except ValueError as error:
            yield from [Malformed(str(error))] * len(run)
            return
        joints = joints if self._knows_scale else np.full_like(joints, np.nan)
        yield self._lifter.lift(np.array(t, float), people, joints)
        if self._check and self._check.add(joints):
            self._check = None
        elif self._check and self._check.bodies >= MAX_NEVER_UPRIGHT_ROWS:
            yield Degraded(NEVER_UPRIGHT)

    def _choose_scale(self, joints: Array) -> bool:
        """Returns whether anyone is seen. Raises ValueError if the keypoints cannot be used."""
        if not len(bodies := keypoints.with_bodies(joints)):
            return False
        picture = replace(self._picture, is_normalised=keypoints.is_normalised(bodies))
        if picture.is_normalised and not picture.size:
            raise ValueError(NO_SIZE)
        log_picture(picture, self._place)
        self._lifter = Lifter(picture)
        return True


class LiveInput:
    """Passes each message to LiveJoints or to LiveKeypoints."""

    def __init__(self, hints: KeypointHints, place: str) -> None:
        self._hints, self._place = hints, place
        self._joints = LiveJoints(hints, place)
        self._keypoints: LiveKeypoints | None = None
        # What the first body that came as `joints` has shown: how many of a point's values are
        # coordinates, and if they are two, the third value of a sure keypoint.
        self._dimensions: keypoints.Dimensions | None = 3 if hints.dimensions == 3 else None
        self._full: float | None = None
        self._vocabulary = StreamRetargeter(hints.chosen_layout(), None)
        self._is_2d = hints.dimensions == 2  # as the newest message with any point was

    def convert(self, received: Sequence[Received], why: str = "") -> Iterator[Reading]:
        """As `LiveJoints.convert`."""
        in_3d, in_2d = list[Received](), list[Observation]()
        for each in received:
            if isinstance(each, Observation) and each.names:
                each = self._judge(each)
            if isinstance(each, Malformed):
                yield each
            elif self._is_2d:
                in_2d.append(each)
            else:
                in_3d.append(each if each.person else each._replace(person=SOLE_PERSON))
        if in_3d or not in_2d:
            yield from self._joints.convert(in_3d, why)
        for (_, is_stated), run in groupby(in_2d, lambda each: (each.names, each.is_2d)):
            self._keypoints = self._keypoints or LiveKeypoints(self._hints, self._place)
            yield from self._keypoints.convert(list(run), 1.0 if is_stated else self._full)

    def _judge(self, observation: Observation) -> Received:
        """Notes whether the observation is in 2D, unless it shows too little to tell."""
        if observation.is_2d and self._hints.dimensions == 3:
            return Malformed(NOT_3D)
        if not (observation.is_2d or self._dimensions):
            try:
                joints = self._vocabulary.retarget(observation.names, np.array([observation.xyz]))
                if not len(bodies := keypoints.with_bodies(joints)):
                    return observation
                self._dimensions = self._hints.choose_dimensions(bodies, "`joints`")
            except (ValueError, InputError) as error:
                return Malformed(str(error))
            self._full = keypoints.full_confidence(bodies)
        self._is_2d = observation.is_2d or self._dimensions == 2
        return observation
