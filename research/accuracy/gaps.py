"""Counts picks and places while people go out of sight: `python -m research.accuracy.gaps FOLDER`.

A counted start is a hit if it falls between 1 s before a labelled action and 3 s after it, which
allows for one that is known only once its person is back. Each label takes one hit. Any other
counted start is false, so an action that is counted twice gives one false count.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.poses import Poses
from engines.dest.model import Model
from engines.spans import frame_spans
from research.accuracy.scoring import HANDLING, changes_of, evaluated, takes_in

PERIOD = 10.0  # seconds from one gap to the next
PHASES = (1.3, 3.8, 6.3, 8.8)  # of the first gap; each take is run once for each
EARLY, LATE = 1.0, 3.0

# The seconds hidden, and whether the person then has a new track number.
CASES = {
    "Always in view": (0, False),
    "Given a new track number every 10 s": (0, True),
    "Hidden for 1.5 s in every 10": (1.5, False),
    "The same, and back under a new number": (1.5, True),
    "Hidden for 2.5 s in every 10": (2.5, False),
}


def interrupted(
    take: Poses,
    hidden: float,
    renumbered: bool = False,
    phase: float = PHASES[0],
    empty_rows: bool = False,
) -> Poses:
    """The rows of each gap are left out, or else show no joint."""
    turn, since = np.divmod(take.t - take.t[0] - phase + 1e-6, PERIOD)
    seen = (since >= hidden) | (turn < 0)
    people = [str(int(number) + 2) for number in turn] if renumbered else take.person
    xyz = np.where(seen[:, None, None], take.xyz, np.float32(np.nan))
    rows = np.flatnonzero(seen | empty_rows)
    return replace(take, person=people, xyz=xyz, action=None).select(rows)


def count_errors(
    model: Model,
    takes: Sequence[Poses],
    hidden: float,
    renumbered: bool,
    phases: Sequence[float] = PHASES,
) -> dict[str, Counter[str]]:
    """For `pick` and `place`: how many were `labelled`, `missed` and `false`."""
    evaluation, counts = evaluated(model, []), {kind: Counter() for kind in HANDLING}
    for take in takes:
        for phase in phases:
            changes = changes_of(evaluation, interrupted(take, hidden, renumbered, phase))
            counted = [c for c in changes if (c.kind, c.reason) == ("start", "boundary")]
            for kind in HANDLING:
                labels = [s for s in frame_spans(take.action) if kind in s.action]
                spans = [(take.t[s.start], take.t[s.end - 1]) for s in labels]
                counts[kind] += _match(spans, [c.t for c in counted if c.action.startswith(kind)])
    return counts


def _match(spans: Sequence[tuple[float, float]], starts: Sequence[float]) -> Counter[str]:
    left, false = list(spans), 0
    for t in sorted(starts):
        near = [span for span in left if span[0] - EARLY <= t <= span[1] + LATE]
        if near:
            left.remove(min(near, key=lambda span: abs(span[0] - t)))
        else:
            false += 1
    return Counter(labelled=len(spans), missed=len(left), false=false)


def table(model: Model, takes: Sequence[Poses]) -> dict[str, tuple[float, ...]]:
    """For each case, the percent of picks missed and false, and then of places."""
    counts = {name: count_errors(model, takes, *case) for name, case in CASES.items()}
    return {
        name: tuple(100 * c[e] / c["labelled"] for c in found.values() for e in ("missed", "false"))
        for name, found in counts.items()
    }


if __name__ == "__main__":
    for name, row in table(Model.open("warehouse"), takes_in(Path(sys.argv[1]))).items():
        print(f"| {name} |", *(f"{share:.1f} |" for share in row))
