"""Lines up the actions that a processor recognised with the rows of the take that it was given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engines.dest.decoding.segmenter import State, Transition
from engines.dest.features.presence import BEGIN, TOLERANCE_S
from engines.dest.training.hyperparameters import rows_by_person
from engines.processor import Output

Rows = NDArray[np.int64]
FoundAction = tuple[Transition, Transition, Rows]  # its start, its end, and the rows that it covers


@dataclass
class PersonVisit:
    """One person's time in view, from their first sighting until they leave."""

    person: str
    first_row: int
    end_row: int = 2**62  # excluded
    changes: list[Transition] = field(default_factory=list)
    states: list[tuple[int, State]] = field(default_factory=list)  # each with its row
    step_times: list[float] = field(default_factory=list)


class Recognition:
    """One take's rows, and each visit's starts, ends and states."""

    def __init__(self, rate: float) -> None:
        self._rate, self._present = rate, dict[str, PersonVisit]()
        self.times, self.people, self.visits = list[float](), list[str](), list[PersonVisit]()

    def add(self, output: Output, prefix: str = "") -> None:
        """Takes the next output of one source. `prefix` goes before the names of its people."""
        for packet in output.packets:
            for moment, state, changes in packet.updates:
                row, person = len(self.times) + moment.row, moment.person
                if moment.kind == BEGIN:
                    self._present[person] = PersonVisit(prefix + person, row)
                    self.visits.append(self._present[person])
                visit = self._present[person]
                if state:
                    visit.states.append((row, state))
                    visit.step_times.append(moment.t)
                elif moment.kind != BEGIN:
                    visit.end_row = row
                visit.changes += changes
            if packet.poses:
                self.times += packet.poses.t.tolist()
                self.people += [prefix + person for person in packet.poses.person]
        if not any(packet.updates for packet in output.packets):  # a restart gives only events
            for e in output.events:
                change = Transition(e.kind, e.reason, e.action, e.t, e.seen, e.confidence, None)
                self._present[e.person].changes.append(change._replace(jumps=-1))
                self._present[e.person].end_row = len(self.times)

    @cached_property
    def rows(self) -> dict[str, Rows]:
        """Each person's rows. It must not be read before the last `add`."""
        return rows_by_person(self.people)

    def actions(self) -> Iterator[tuple[PersonVisit, Rows, list[FoundAction]]]:
        """Yields each visit, its rows in order of time, and its actions."""
        t = np.array(self.times)
        for visit in self.visits:
            rows = self.rows[visit.person]
            rows = rows[slice(*rows.searchsorted([visit.first_row, visit.end_row]))]
            # A clock that jumps may repeat its times, so each stretch between jumps is apart.
            jumps = np.count_nonzero(np.abs(np.diff(visit.step_times) * self._rate - 1) > 0.5)
            cuts = 1 + np.sort(np.argsort(-np.abs(np.diff(t[rows])))[:jumps])
            stretches = [part[t[part].argsort(kind="stable")] for part in np.split(rows, cuts)]
            times, found = [t[stretch] for stretch in stretches], []
            for start, end in zip(visit.changes[::2], visit.changes[1::2], strict=True):
                sign = -1 if end.reason == "boundary" else 1  # any other end includes its own frame
                until = end.t + sign * TOLERANCE_S
                first, last = times[start.jumps].searchsorted([start.t - TOLERANCE_S, until])
                found.append((start, end, stretches[start.jumps][first:last]))
            yield visit, np.concatenate(stretches), found
