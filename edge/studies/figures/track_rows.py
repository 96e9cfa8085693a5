"""Says of each of a track's rows which cycle and step it belongs to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.study.result import TimeStudy
from engines.study.tracks import WorkTrack

NONE = -1


class TrackRows(NamedTuple):
    """A track that has cycles. Its rows that are set apart belong to no cycle."""

    track: WorkTrack
    cycle: NDArray[np.int32]  # (rows,) an index into the study's cycles, or NONE
    step: NDArray[np.int32]  # (rows,) an index into the template's steps, or NONE


def track_rows(study: TimeStudy) -> Iterator[TrackRows]:
    cycles, apart = defaultdict(list), defaultdict(list)
    for index, cycle in enumerate(study.cycles):
        cycles[cycle.track].append((index, cycle))
    for span in study.set_apart:
        apart[span.track].append(span)
    for track, own in cycles.items():
        rows = TrackRows(track, *np.full((2, len(track)), NONE, np.int32))
        for index, cycle in own:
            rows.cycle[track.rows(cycle.start, cycle.end)] = index
            for number, visit in zip(cycle.step_numbers, cycle.record["steps"], strict=True):
                rows.step[track.rows(visit["t"], visit["t"] + visit["duration"])] = number
        for span in apart[track]:
            rows.cycle[track.rows(span.start, span.end)] = NONE
        rows.step[rows.cycle == NONE] = NONE
        yield rows
