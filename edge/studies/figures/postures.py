"""Each step's worst posture, with REBA for each body part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration import angles
from calibration.poses import Poses
from edge.report.work.strain import HIGH_SCORES
from edge.studies.figures.cycles import CycleRow, step_names
from edge.studies.figures.track_rows import NONE, track_rows
from engines.study.result import TimeStudy
from engines.study.tracks import WorkTrack
from engines.work.ergonomics.levelling import Leveller
from engines.work.ergonomics.parts import task_factors
from engines.work.ergonomics.reba import BODY_PARTS
from engines.work.ergonomics.scores import Score, reba_by_part, score
from engines.work.ergonomics.settings import LIFTED, ErgonomicsSettings, assumptions, for_source

RISKS = {11: "very high", 8: "high", 4: "medium", 2: "low", 1: "negligible"}  # from each score on
CHUNK_ROWS = 20_000  # that are measured at once, which bounds the memory

_REBA, _LEAST_REBA = map(Score._fields.index, ("reba", "least_reba"))
_ANGLES = {  # that each part's score chiefly rests on; of several, the greatest
    "trunk": [angles.TRUNK_FLEXION],
    "neck": [angles.NECK_FLEXION],
    "legs": [angles.KNEE_FLEXION, angles.KNEE_FLEXION + 1],
    "left_upper_arm": [angles.ARM_ELEVATION],
    "right_upper_arm": [angles.ARM_ELEVATION + 1],
    "left_lower_arm": [angles.ELBOW_FLEXION],
    "right_lower_arm": [angles.ELBOW_FLEXION + 1],
}


class PostureRow(NamedTuple):
    """One step's worst posture in any cycle. Hidden parts count at their worst."""

    number: int
    step: str
    reba: int | None  # None if the trunk was never seen in the step
    least_reba: int | None  # of that posture, were its hidden parts at their best
    risk: str
    usual_reba: int | None  # the median of the highest score in each cycle
    high_share: float | None  # of the scored time, at a high risk or above
    unscored_share: float | None  # of the step's time, in which the trunk was not seen
    cycle: int | None
    source: str | None
    worker: str | None
    t: float | None
    assumed: str


class BodyPartRow(NamedTuple):
    """One body part in a step's worst posture."""

    number: int
    step: str
    part: str
    score: int  # at its worst, where it was hidden
    least_score: int
    highest_possible: int
    angle: float | None  # degrees; None if unseen, or for the wrist if not given


class WorstPosture(NamedTuple):
    """A step's figures, and the joints from which to draw its posture."""

    row: PostureRow
    parts: list[BodyPartRow]
    xyz: NDArray[np.float32] | None  # (joints, 3) levelled


class _ScoredPose(NamedTuple):
    rank: tuple[int, int, float]  # REBA, its least, and the trunk's flexion
    track: WorkTrack
    cycle: int
    pose: Poses  # one row
    measures: NDArray[np.float64]


@dataclass
class _StepTally:
    peaks: NDArray[np.int64]  # (cycles,) the highest REBA in each, or 0
    rows: int = 0
    scored: int = 0
    high: int = 0
    worst: _ScoredPose | None = None


def worst_postures(
    study: TimeStudy, cycles: Sequence[CycleRow], ergonomics: Sequence[ErgonomicsSettings] = ()
) -> list[WorstPosture]:
    """One for each step. Cycles that are not timed count too, since their strain is as real."""
    names = step_names(study)
    tallies = [_StepTally(np.zeros(len(cycles), np.int64)) for _ in names]
    for track, poses, cycle, step in _levelled_chunks(study):
        measures = angles.measure(poses.xyz, poses.extra, poses.neck_offset)
        scores = score(measures, task_factors(for_source(ergonomics, track.source)))
        ranks = scores[:, _REBA], scores[:, _LEAST_REBA], measures[:, angles.TRUNK_FLEXION]
        for number in np.unique(step[step != NONE]):
            tally, rows = tallies[number], np.flatnonzero(step == number)
            reba = scores[rows, _REBA]
            np.maximum.at(tally.peaks, cycle[rows], reba)
            tally.rows += len(rows)
            tally.scored += int(np.count_nonzero(reba))
            tally.high += int(np.count_nonzero(reba >= HIGH_SCORES["reba"]))
            row = rows[np.lexsort([rank[rows] for rank in reversed(ranks)])[-1]]
            rank = int(ranks[0][row]), int(ranks[1][row]), float(ranks[2][row])
            if rank[0] and (not tally.worst or rank > tally.worst.rank):
                pose = poses.select(np.array([row]))
                tally.worst = _ScoredPose(rank, track, cycle[row], pose, measures[row].copy())
    return [
        _worst_posture(number, name, tally, cycles, ergonomics)
        for number, (name, tally) in enumerate(zip(names, tallies, strict=True), 1)
    ]


def risk_of(reba: int | None) -> str:
    """REBA's own word for a score."""
    return next((risk for least, risk in RISKS.items() if (reba or 0) >= least), "unknown")


def _levelled_chunks(study: TimeStudy) -> Iterator[tuple[WorkTrack, Poses, NDArray, NDArray]]:
    """The tracks in parts, each with its rows' cycles and steps."""
    levellers = defaultdict[str, Leveller](Leveller)
    for track, cycle, step in track_rows(study):
        poses = track.poses()
        for first in range(0, len(track), CHUNK_ROWS):
            rows = slice(first, first + CHUNK_ROWS)
            yield track, levellers[track.source].level(poses[rows]), cycle[rows], step[rows]


def _worst_posture(
    number: int,
    name: str,
    tally: _StepTally,
    cycles: Sequence[CycleRow],
    ergonomics: Sequence[ErgonomicsSettings],
) -> WorstPosture:
    unscored = 1 - tally.scored / tally.rows if tally.rows else None
    if not (worst := tally.worst):
        scores, place = (None, None, risk_of(None), None, None), (None, None, None, None)
        return WorstPosture(PostureRow(number, name, *scores, unscored, *place, ""), [], None)
    settings, cycle = for_source(ergonomics, worst.track.source), cycles[worst.cycle]
    parts = [
        BodyPartRow(
            number, name, part, most, least, highest, _angle(part, worst.measures, settings)
        )
        for (part, highest), (least, most) in zip(
            BODY_PARTS.items(), reba_by_part(worst.measures, task_factors(settings)), strict=True
        )
    ]
    assumed = assumptions(settings, levelled=worst.track.levelled) | {
        part.part.replace("_", " "): "not wholly seen, and scored at its worst"
        for part in parts
        if part.least_score < part.score
    }
    assumed |= LIFTED if worst.track.lifted else {}
    usual = int(np.percentile(tally.peaks[tally.peaks > 0], 50, method="higher"))
    row = PostureRow(
        number, name, *worst.rank[:2], risk_of(worst.rank[0]), usual, tally.high / tally.scored,
        unscored, cycle.cycle, cycle.source, cycle.worker, float(worst.pose.t[0]),
        "; ".join(f"{key}: {text}" for key, text in assumed.items()),
    )  # fmt: skip
    return WorstPosture(row, parts, worst.pose.xyz[0])


def _angle(part: str, measures: NDArray[np.float64], settings: ErgonomicsSettings) -> float | None:
    if part == "wrist":
        return settings.wrist
    greatest = np.fmax.reduce(measures[_ANGLES[part]])
    return None if np.isnan(greatest) else round(float(greatest), 1) + 0.0
