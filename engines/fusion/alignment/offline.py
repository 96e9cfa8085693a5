"""Aligns a calibration once and for all, from what its sensors recorded."""

import math
from collections.abc import Sequence

import numpy as np

from calibration.placement import Rig
from engines.errors import InputError
from engines.fusion.alignment.survey import RigSurvey
from engines.fusion.body import body_views
from engines.fusion.detections import Detections
from engines.fusion.synchronizer import Synchronizer


def align(names: Sequence[str], rig: Rig, sensors: Sequence[Detections]) -> Rig:
    """Returns the rig in metres with Z up, or raises InputError. The sensors share one clock."""
    synchronizer, survey = Synchronizer(len(names), math.inf), RigSurvey(rig)
    for sensor, (seen, placement) in enumerate(zip(sensors, rig.placements, strict=True)):
        if fault := seen.lens_fault(names[sensor], placement):
            raise InputError(fault)
        joints = np.dstack([seen.located(placement), seen.confidence])
        synchronizer.add(sensor, seen.t, seen.person, joints, 0.0, whole=True)
        synchronizer.stop_waiting_for(sensor)
    for t, sampled in synchronizer.instants(0.0):
        views = [
            body_views(n, people, rig.placements[n].position, sensors[n].pixels is not None)
            for n, people in enumerate(sampled)
        ]
        if survey.add(t, views) and survey.finding().is_final:
            break
    found = survey.finding()
    if not found.is_confirmed:
        raise InputError(
            f"no two of {', '.join(names)} agree on one person: have someone walk about where the "
            "views meet, and check that the sensors are in the calibration's order"
        )
    if found.alignment.doubt:
        raise InputError(f"{', '.join(names)}: {found.alignment.doubt}")
    return found.alignment.apply(rig)
