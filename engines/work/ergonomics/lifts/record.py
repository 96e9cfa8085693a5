"""A pick and the place that follows it become a `lift` record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD
from engines.work.ergonomics.lifts.hands import Grasp, find_grasp, unseen_part
from engines.work.ergonomics.lifts.niosh import (
    EASIEST,
    Hands,
    reach_multiplier,
    recommended_weight_limit,
)
from engines.work.ergonomics.lifts.pace import HOUR, SAMPLING_PERIOD, Workload
from engines.work.ergonomics.settings import ErgonomicsSettings
from engines.work.records import Finding, seconds

MARGIN = 2.0  # seconds around an action, in which hidden joints may have moved its boundary
SLACK = 1e-6

NO_LIMIT = "unseen, so there is no limit"
ONE_HANDED = "the hands were far apart, and the equation does not cover one alone"


class BodySample(NamedTuple):
    """A person at one model step."""

    t: float
    captured: float  # the time of the frame, which is later where frames are missing
    xyz: NDArray[np.float32]  # (STANDARD and more, 3)
    given: ErgonomicsSettings  # with the marks that had come by then


class Handling(NamedTuple):
    """A pick or a place."""

    start: float
    end: float
    grasp: Grasp | str  # or the part that was unseen
    given: ErgonomicsSettings  # at the grasp

    @staticmethod
    def of(history: Sequence[BodySample], start: float, end: float, is_cut_off: bool) -> "Handling":
        """`is_cut_off` says that the person went out of view at `end`."""
        near = [one for one in history if start - MARGIN <= one.t <= end + MARGIN]
        times = np.array([one.captured for one in near])
        xyz = np.array([one.xyz[: len(STANDARD)] for one in near]).reshape(-1, len(STANDARD), 3)
        unmeasured = Handling(start, end, "body", history[-1].given)
        if part := unseen_part(times, xyz, start - SLACK, end + SLACK):
            return unmeasured._replace(grasp=part)

        before = unseen_part(times, xyz, start - MARGIN, end + SLACK)
        after = "body" if is_cut_off else unseen_part(times, xyz, start - SLACK, times[-1])
        rows = np.flatnonzero((start - SLACK <= times) & (times <= end + SLACK))
        grasp = find_grasp(xyz[rows], hidden_before=bool(before), hidden_after=bool(after))
        if grasp is None:
            return unmeasured._replace(grasp=before or after or "arms")
        return Handling(start, end, grasp, near[rows[grasp.row]].given)

    def continued_by(self, later: "Handling") -> "Handling":
        """A model may call the start of one pick low and the rest of it middling."""

        def ease(one: Handling) -> float:
            return reach_multiplier(one.grasp.hands) if isinstance(one.grasp, Grasp) else 0.0

        return min(self, later, key=ease)._replace(start=self.start, end=later.end)


def lift_record(pick: Handling, place: Handling, counted: Workload) -> Finding:
    given, origin, destination = place.given, pick.grasp, place.grasp
    if isinstance(origin, Grasp) and isinstance(destination, Grasp):
        destination = destination.without_pivoting(origin)
    workload = Workload(
        given.lifts_per_minute or counted.lifts_per_minute, given.hours or counted.hours
    )
    record: Finding = {"type": "lift", "t": seconds(pick.start)}
    record["duration"] = round(place.end - pick.start, 3)

    assumed, seen = _assumptions(given, counted), list[Hands]()
    for key, grasp in (("origin_hands", origin), ("destination_hands", destination)):
        if isinstance(grasp, str):
            record[key] = None
            assumed |= {key: NO_LIMIT, grasp: NO_LIMIT}
            continue
        seen.append(grasp.hands)
        record[key] = {name: round(value, 3) for name, value in grasp.hands._asdict().items()}
        if grasp.is_one_handed:
            assumed["two_hands"] = ONE_HANDED
    if destination is not place.grasp:
        assumed["pivot"] = "the feet turned on the spot, which the equation counts as twist"

    record |= {name: round(value, 3) for name, value in workload._asdict().items()}
    return record | _limit(seen, given, workload) | {"assumed": assumed}


def _limit(ends: Sequence[Hands], given: ErgonomicsSettings, workload: Workload) -> Finding:
    """An unseen end leaves only an upper bound, which settles the limit if it is 0."""
    is_whole = len(ends) == 2
    travel = abs(ends[0].vertical - ends[1].vertical) if is_whole else 0.0
    bound = min(
        recommended_weight_limit(hands, travel, given.grip or "good", *workload)
        for hands in ends or [EASIEST]
    )
    limit = bound if is_whole or not bound else None
    keys: Finding = {"rwl": limit and round(limit, 2), "load_kg": given.load_kg}
    if limit is None:
        keys["rwl_at_most"] = round(bound, 2)
    if given.load_kg is not None:
        keys["index"] = round(given.load_kg / limit, 2) if limit else None
    return keys


def _assumptions(given: ErgonomicsSettings, counted: Workload) -> dict[str, str]:
    assumed = {"hands": "at the wrists"}
    if given.load_kg is None:
        assumed["load"] = "unknown, so there is no index"
    if given.grip is None:
        assumed["grip"] = "good"
    if given.lifts_per_minute is None:
        assumed["frequency"] = f"{counted.lifts_per_minute:.1f} lifts a minute, over 15 minutes"
        if counted.hours * HOUR < SAMPLING_PERIOD:
            assumed["frequency"] += f", of which only {counted.hours * 60:.1f} have passed"
    if given.hours is None:
        assumed["hours"] = f"{counted.hours:.1f} of lifting, as seen so far"
    return assumed
