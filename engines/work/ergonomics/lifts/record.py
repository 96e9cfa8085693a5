"""Measures picks and places, and makes a `lift` record of each pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD
from engines.records import HandPosition, LiftFields, LiftLimit
from engines.work.ergonomics.lifts import niosh
from engines.work.ergonomics.lifts.hands import Grasp, find_grasp, unseen_part
from engines.work.ergonomics.lifts.pace import HOUR, SAMPLING_PERIOD_S, Workload
from engines.work.ergonomics.settings import ErgonomicsSettings
from engines.work.findings import seconds

MARGIN_S = 2.0  # around an action, in which hidden joints may have moved its boundary
TOLERANCE_S = 1e-6

NO_LIMIT = "unseen, so there is no limit"
ONE_HANDED = "the hands were far apart, and the equation does not cover one alone"


class BodySample(NamedTuple):
    """A person at one model step."""

    t: float
    captured: float  # the time of the frame, which is later where frames are missing
    xyz: NDArray[np.float32]  # (STANDARD and more, 3)
    settings: ErgonomicsSettings  # with the marks that had come by then


class Handling(NamedTuple):
    """A pick or a place."""

    start: float
    end: float
    grasp: Grasp | str  # or the part that was unseen
    settings: ErgonomicsSettings  # at the grasp

    @staticmethod
    def of(history: Sequence[BodySample], start: float, end: float, is_cut_off: bool) -> "Handling":
        """Measures an action. `is_cut_off` says that the person went out of view at `end`."""
        near = [one for one in history if start - MARGIN_S <= one.t <= end + MARGIN_S]
        times = np.array([one.captured for one in near])
        xyz = np.array([one.xyz[: len(STANDARD)] for one in near]).reshape(-1, len(STANDARD), 3)
        unmeasured = Handling(start, end, "body", history[-1].settings)
        if part := unseen_part(times, xyz, start - TOLERANCE_S, end + TOLERANCE_S):
            return unmeasured._replace(grasp=part)

        before = unseen_part(times, xyz, start - MARGIN_S, end + TOLERANCE_S)
        after = "body" if is_cut_off else unseen_part(times, xyz, start - TOLERANCE_S, times[-1])
        rows = np.flatnonzero((start - TOLERANCE_S <= times) & (times <= end + TOLERANCE_S))
        grasp = find_grasp(xyz[rows], hidden_before=bool(before), hidden_after=bool(after))
        if grasp is None:
            return unmeasured._replace(grasp=before or after or "arms")
        return Handling(start, end, grasp, near[rows[grasp.row]].settings)

    def continued_by(self, later: "Handling") -> "Handling":
        """Joins two parts of one pick, such as `pick_low` and `pick_mid`, at the harder grasp."""

        def multiplier(one: Handling) -> float:
            return niosh.reach_multiplier(one.grasp.hands) if isinstance(one.grasp, Grasp) else 0.0

        return min(self, later, key=multiplier)._replace(start=self.start, end=later.end)


def lift_record(pick: Handling, place: Handling, counted: Workload) -> LiftFields:
    """The lift from `pick` to `place`. The config's pace overrides the one that was counted."""
    settings, origin, destination = place.settings, pick.grasp, place.grasp
    if isinstance(origin, Grasp) and isinstance(destination, Grasp):
        destination = destination.without_pivoting(origin)
    workload = Workload(
        settings.lifts_per_minute or counted.lifts_per_minute, settings.hours or counted.hours
    )
    assumed = _assumptions(settings, counted)
    for key, grasp in (("origin_hands", origin), ("destination_hands", destination)):
        if isinstance(grasp, str):
            assumed |= {key: NO_LIMIT, grasp: NO_LIMIT}
        elif grasp.is_one_handed:
            assumed["two_hands"] = ONE_HANDED
    if destination is not place.grasp:
        assumed["pivot"] = "the feet turned on the spot, which the equation counts as twist"
    seen = [grasp.hands for grasp in (origin, destination) if isinstance(grasp, Grasp)]
    return {
        "type": "lift",
        "t": seconds(pick.start),
        "duration": round(place.end - pick.start, 3),
        "origin_hands": _hand_position(origin),
        "destination_hands": _hand_position(destination),
        "lifts_per_minute": round(workload.lifts_per_minute, 3),
        "hours": round(workload.hours, 3),
        **_limit(seen, settings, workload),
        "assumed": assumed,
    }


def _hand_position(grasp: Grasp | str) -> HandPosition | None:
    if isinstance(grasp, str):
        return None
    horizontal, vertical, twist = (round(value, 3) for value in grasp.hands)
    return {"horizontal": horizontal, "vertical": vertical, "twist": twist}


def _limit(
    ends: Sequence[niosh.Hands], settings: ErgonomicsSettings, workload: Workload
) -> LiftLimit:
    """The weight limit. An unseen end leaves only an upper bound, unless that bound is 0."""
    is_whole = len(ends) == 2
    travel = abs(ends[0].vertical - ends[1].vertical) if is_whole else 0.0
    bound = min(
        niosh.recommended_weight_limit(hands, travel, settings.grip or "good", *workload)
        for hands in ends or [niosh.EASIEST]
    )
    limit = bound if is_whole or not bound else None
    keys: LiftLimit = {"rwl": limit and round(limit, 2), "load_kg": settings.load_kg}
    if limit is None:
        keys["rwl_at_most"] = round(bound, 2)
    if settings.load_kg is not None:
        keys["index"] = round(settings.load_kg / limit, 2) if limit else None
    return keys


def _assumptions(settings: ErgonomicsSettings, counted: Workload) -> dict[str, str]:
    assumed = {"hands": "at the wrists"}
    if settings.load_kg is None:
        assumed["load"] = "unknown, so there is no index"
    if settings.grip is None:
        assumed["grip"] = "good"
    if settings.lifts_per_minute is None:
        assumed["frequency"] = f"{counted.lifts_per_minute:.1f} lifts a minute, over 15 minutes"
        if counted.hours * HOUR < SAMPLING_PERIOD_S:
            assumed["frequency"] += f", of which only {counted.hours * 60:.1f} have passed"
    if settings.hours is None:
        assumed["hours"] = f"{counted.hours:.1f} of lifting, as seen so far"
    return assumed
