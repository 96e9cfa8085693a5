"""A timed study as the page shows it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.console.study.saved import SavedStudy
from edge.studies.figures.cycles import most_different
from edge.studies.figures.tables import StudyFigures
from engines.study.result import TimedCycle

MOST_DIFFERENT = 3  # cycles that are pointed out


def summarise(
    figures: StudyFigures, saved: SavedStudy, infos: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    """Names each cycle by its number. `infos` has each recording's INFO."""
    assert saved.template
    sources, frames = [one.source for one in saved.recordings], len(saved.template.frames)
    steps = zip(saved.step_ids, figures.steps, strict=True)
    return {
        "revision": saved.revision,
        "searches": saved.searches,
        "takt": figures.takt,
        "over_takt": figures.over_takt,
        "spread": figures.spread._asdict(),
        "steps": {key: row._asdict() for key, row in steps},
        "cycles": [
            row._asdict()
            | {"recording": sources.index(row.source), "person": cycle.track.person}
            | {"times": frame_times(cycle, frames)}
            for row, cycle in zip(figures.cycles, figures.study.cycles, strict=True)
        ],
        "typical": figures.typical_row and figures.typical_row.cycle,
        "most_different": [row.cycle for row in most_different(figures.cycles, MOST_DIFFERENT)],
        "set_apart": [row._asdict() for row in figures.set_apart],
        "recordings": [{"start": info["start"], "notes": info["notes"]} for info in infos],
    }


def frame_times(cycle: TimedCycle, frames: int) -> Sequence[float]:
    """Returns the seconds after which a pass reaches each of the template's frames, and its end.

    Each is the time that the pass spends before that frame. So they rise even if a step is done
    again, and two passes that are played by them stay in step. With no frames, the steps stand in.
    """
    if not frames:
        starts = [visit["t"] - cycle.start for visit in cycle.record["steps"]]
        return np.round([*starts, cycle.end - cycle.start], 2).tolist()
    places = np.sort(np.rint(cycle.phase * frames))
    shares = np.append(0, places.searchsorted(np.arange(1, frames))) / max(len(places), 1)
    return (np.append(shares, 1) * (cycle.end - cycle.start)).round(2).tolist()
