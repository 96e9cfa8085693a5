"""Work whose hands go somewhere new each time, but which repeats in what it takes and puts down."""

from collections.abc import Iterator, Sequence

import numpy as np

from engines.records import CycleFields, Visit
from engines.study.result import TimedCycle, TimeStudy
from engines.study.shuttle import shuttle_moves
from engines.study.tracks import WorkTrack
from engines.work.findings import seconds
from engines.work.procedures.item_steps import MIN_VISIT_S
from engines.work.templates.template import Template, TemplateStep

BY_ITEMS = Template(
    steps=(TemplateStep(name="take", item="taken"), TemplateStep(name="put", item="put"))
)
MAX_HOLD_S = 60.0  # a thing that is held for longer was put down unseen


def time_moves(template: Template, tracks: Sequence[WorkTrack], name: str) -> TimeStudy:
    """Each pass runs from a thing being taken until the hands are empty again."""
    cycles = [
        _timed(template, track, name, *move)
        for track in tracks
        for move in max(list(_moves(track)), shuttle_moves(track), key=len)
    ]
    return TimeStudy(tracks, template, cycles)


def _moves(track: WorkTrack) -> Iterator[tuple[float, float]]:
    """The times of the first take and the last put, of each run of takes and then puts."""
    taken: float | None = None
    put: float | None = None
    for item in sorted(track.items, key=lambda item: item.t):
        if item.change == "put":
            put = item.t if taken is not None and item.t - taken <= MAX_HOLD_S else put
            continue
        if taken is not None and put is not None:
            yield taken, put
        if taken is None or put is not None or item.t - taken > MAX_HOLD_S:
            taken, put = item.t, None
    if taken is not None and put is not None:
        yield taken, put


def _timed(template: Template, track: WorkTrack, name: str, taken: float, put: float) -> TimedCycle:
    start, duration = seconds(taken - MIN_VISIT_S / 2), seconds(put - taken + MIN_VISIT_S)
    visits: list[Visit] = [
        {"name": template.steps[0].name, "t": start, "duration": seconds(put - taken)},
        {
            "name": template.steps[1].name,
            "t": seconds(put - MIN_VISIT_S / 2),
            "duration": MIN_VISIT_S,
        },
    ]
    record: CycleFields = {
        "type": "cycle", "t": start, "procedure": name, "complete": True, "partly_seen": False,
        "shared": False, "reason": "finished", "duration": duration, "steps": visits,
        "skipped": [], "unseen": [], "repeated": [],
    }  # fmt: skip
    rows = track.rows(start, start + duration)
    return TimedCycle(record, track, [0, 1], np.linspace(0, 1, rows.stop - rows.start, dtype="f"))
