"""A pick and the place that follows it become a `lift` record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD
from engines.work.ergonomics.hands import Grasp, find_grasp
from engines.work.ergonomics.niosh import reach_multiplier, recommended_weight_limit
from engines.work.ergonomics.settings import ErgonomicsSettings
from engines.work.records import Finding, seconds


class Sighting(NamedTuple):
    """A person at one model step."""

    t: float
    xyz: NDArray[np.float32]  # (STANDARD and more, 3)
    given: ErgonomicsSettings  # with the marks that had come by then


class Handling(NamedTuple):
    """A pick or a place."""

    start: float
    end: float
    grasp: Grasp | None
    given: ErgonomicsSettings  # at the grasp

    @staticmethod
    def of(history: Sequence[Sighting], start: float, end: float) -> "Handling":
        during = [one for one in history if start - 1e-6 <= one.t <= end + 1e-6]
        grasp = find_grasp(_joints(during), _joints(list(history)[::10])) if during else None
        return Handling(start, end, grasp, (during[grasp.row] if grasp else history[-1]).given)

    def continued_by(self, later: "Handling") -> "Handling":
        """A model may call the start of one pick low and the rest of it middling."""
        harder = min(self, later, key=lambda h: reach_multiplier(h.grasp.hands) if h.grasp else 0)
        return harder._replace(start=self.start, end=later.end)


def lift_record(pick: Handling, place: Handling, pace: tuple[float, float]) -> Finding:
    given, origin, destination = place.given, pick.grasp, place.grasp
    rate, hours = given.lifts_per_minute or pace[0], given.hours or pace[1]
    assumed = {"hands": "at the wrists"}
    if given.load_kg is None:
        assumed["load"] = "unknown, so there is no index"
    if given.grip is None:
        assumed["grip"] = "good"
    if given.lifts_per_minute is None:
        assumed["frequency"] = f"{rate:.1f} lifts a minute, as counted so far"
    if given.hours is None:
        assumed["hours"] = f"{hours:.1f} of lifting, as seen so far"

    record: Finding = {"type": "lift", "t": seconds(pick.start)}
    record["duration"] = round(place.end - pick.start, 3)
    for key, grasp in (("origin_hands", origin), ("destination_hands", destination)):
        record[key] = grasp and {name: round(v, 3) for name, v in grasp.hands._asdict().items()}
        assumed |= grasp.assumed if grasp else {key: "unseen, so there is no limit"}

    limit = None
    if origin and destination:
        travel, grip = abs(origin.hands.vertical - destination.hands.vertical), given.grip or "good"
        ends = origin.hands, destination.hands
        limit = min(recommended_weight_limit(hands, travel, grip, rate, hours) for hands in ends)
    record |= {"rwl": limit and round(limit, 2), "load_kg": given.load_kg}
    if given.load_kg is not None:
        record["index"] = round(given.load_kg / limit, 2) if limit else None
    return record | {"assumed": assumed}


def _joints(sightings: Sequence[Sighting]) -> NDArray[np.float32]:
    return np.array([one.xyz[: len(STANDARD)] for one in sightings])
