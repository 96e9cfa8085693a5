"""A study's cycles as records of the work stream."""

import uuid
from collections.abc import Mapping
from typing import cast

from engines.records import CycleRecord
from engines.stages.sink.results import numbered
from engines.study.result import TimeStudy


def cycle_records(
    study: TimeStudy, origins: Mapping[str, str], *, by_station: bool = False
) -> list[CycleRecord]:
    """Numbered as in a replay, under a journal's id of their own. `origins` is by source."""
    sources = list(dict.fromkeys(track.source for track in study.tracks))
    cycles = sorted(study.cycles, key=lambda one: (sources.index(one.track.source), one.start))
    records = [
        {
            "source": cycle.track.source,
            "origin": origins[cycle.track.source],
            "time": cycle.track.clock + cycle.start,
            **cycle.record,
            "person": None if by_station else cycle.track.person,
            "worker": None,
            "marks": [],
        }
        for cycle in cycles
    ]
    journal = uuid.uuid4().hex
    return cast(list[CycleRecord], numbered(records, journal, journal[:16], 1))
