"""The angles and scores that `edge convert --angles` adds to a joints file."""

from collections import defaultdict
from math import isnan

import numpy as np

from calibration.angles import ANGLES, measure
from calibration.poses import Poses
from engines.work.ergonomics.levelling import Leveller
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.scores import PARTS, Score, score
from engines.work.ergonomics.settings import ErgonomicsSettings

ANGLE_COLUMNS = (*ANGLES, "reba", "rula", "unseen")


class AngleColumns:
    """Measures the rows of a conversion, in order.

    People of several files or sources are called SOURCE/PERSON, and each source has its own tilt.
    """

    def __init__(self, settings: ErgonomicsSettings) -> None:
        self._task, self._levellers = task_factors(settings), defaultdict[str, Leveller](Leveller)

    def cells(self, poses: Poses) -> list[list[str]]:
        """The cells of ANGLE_COLUMNS for each row. `unseen` names the parts scored at worst."""
        sources = np.array([person.rpartition("/")[0] for person in poses.person])
        for source in set(sources.tolist()):
            poses = self._levellers[source].level(poses, np.flatnonzero(sources == source).tolist())
        measures = measure(poses.xyz, poses.extra, poses.neck_offset)
        scores = map(Score._make, score(measures, self._task).tolist())
        angles = measures[:, : len(ANGLES)].round(1) + 0.0  # the sum has no negative zero
        return [
            [
                *("" if isnan(angle) else str(angle) for angle in row),
                *(str(value or "") for value in (scored.reba, scored.rula)),
                " ".join(part for bit, part in enumerate(PARTS) if scored.hidden >> bit & 1),
            ]
            for row, scored in zip(angles.tolist(), scores, strict=True)
        ]
