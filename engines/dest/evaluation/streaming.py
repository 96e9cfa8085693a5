"""Scores a model on labelled takes, streamed through the same objects that the nodes use."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.poses import Poses
from engines.dest.card import UNKNOWN
from engines.dest.confidence import Verdict, calibration_error
from engines.dest.decoding.segmenter import State, Transition
from engines.dest.decoding.segments import segments
from engines.dest.evaluation.metrics import Scoreboard
from engines.dest.features.presence import BEGIN, SLACK
from engines.dest.labels import is_partial, meaning
from engines.dest.model import Model
from engines.dest.recognizer import ActionRecognizer, Scoring
from engines.dest.scorer import Scorer
from engines.extras import extra
from engines.runtimes import open_runtime

Rows = NDArray[np.int64]


@dataclass
class Appearance:
    """A person, from their first sighting until they leave."""

    person: str
    first_row: int
    last_row: int = 2**62
    changes: list[Transition] = field(default_factory=list)
    states: list[tuple[int, State]] = field(default_factory=list)  # each with its row


class Followed(NamedTuple):
    """One recording's rows, and what the model made of them."""

    times: list[float]
    people: list[str]
    labels: list[str]
    visits: list[Appearance]

    def rows(self) -> dict[str, Rows]:
        """Each person's."""
        rows = defaultdict(list)
        for row, person in enumerate(self.people):
            rows[person].append(row)
        return {person: np.array(found) for person, found in rows.items()}

    def covered(
        self,
    ) -> Iterator[tuple[Appearance, Rows, list[tuple[Transition, Transition, Rows]]]]:
        """Each visit, its rows in order of time, and each of its actions' start, end and rows."""
        t, own = np.array(self.times), self.rows()
        for visit in self.visits:
            rows = own[visit.person]
            rows = rows[slice(*rows.searchsorted([visit.first_row, visit.last_row + 1]))]
            rows = rows[t[rows].argsort(kind="stable")]
            times, actions = t[rows], []
            for start, end in zip(visit.changes[::2], visit.changes[1::2], strict=True):
                until = end.t + (-SLACK if end.reason == "boundary" else SLACK)
                first, last = times.searchsorted([start.t - SLACK, until])
                actions.append((start, end, rows[first:last]))
            yield visit, rows, actions


class Evaluation:
    """Scores one model on any number of labelled recordings."""

    def __init__(
        self, model: Model, runtime: str, rename: Mapping[str, str], ignore: Collection[str] = ()
    ) -> None:
        self._card, self._scorer = model.card, _scorer(model, runtime)
        self._rename = {old.casefold(): new for old, new in rename.items()}
        known = {action: action for action in model.card.outcomes} | model.card.classes
        self._classes = {label.casefold(): action for label, action in known.items()}
        actions = {new for new in rename.values() if not is_partial(new)} | {*model.card.outcomes}
        self._partial = {new: meaning(new, actions) for new in rename.values() if is_partial(new)}
        self.board = Scoreboard(ignore)
        self.spans: Counter[tuple[str, bool]] = (
            Counter()
        )  # with a partial label, and if it was kept
        self.confusion: Counter[tuple[str, str]] = Counter()  # frames, by label and by answer
        self.verdicts: dict[str, list[Verdict]] = {"start": [], "end": [], "state": []}
        self._waits: list[float] = []
        self._errors: list[float] = []

    def add(self, chunks: Iterable[Poses]) -> None:
        """Takes one recording."""
        followed = self.follow([Poses.join([*chunks])] if self._card.shape.pytorch_only else chunks)
        given, t, own = followed.labels, np.array(followed.times), followed.rows()
        named = {label: self._named(label) for label in {*given}}
        labels = ["" if named[label] in self._partial else named[label] for label in given]
        starts: list[Transition | None] = [None] * len(t)
        for visit, mine, actions in followed.covered():
            for start, end, rows in actions:
                for row in rows:
                    starts[row] = start
                for label, _ in Counter(labels[row] for row in rows).most_common(1):
                    self._judge("start", start, label)
                    self._judge("end", end, label)
            for row, state in visit.states:
                self._judge("state", state, labels[row])
            for label, first, last in segments([given[row] for row in mine]):
                if named[label] in self._partial:
                    self._check(label, [starts[row] for row in mine[first:last]])

        for mine in own.values():
            truth, said = [labels[row] for row in mine], [starts[row] for row in mine]
            guess = [self._answered(change.action) if change else "" for change in said]
            self.confusion.update(pair for pair in zip(truth, guess, strict=True) if all(pair))
            for true, found in self.board.add(truth, guess):
                if (change := said[found.start]) and change.reason == "boundary":
                    self._waits.append(change.seen - t[mine[true.start]])
                    self._errors.append(abs(change.t - t[mine[true.start]]))

    def answers(self, poses: Poses) -> list[str]:
        """The model's action for each row of a recording; "" where it followed nobody."""
        said = np.full(len(poses), "", object)
        for _, _, actions in self.follow([poses]).covered():
            for start, _, rows in actions:
                said[rows] = start.action
        return list(said)

    @property
    def scored(self) -> int:
        """Frames with a full label, and spans with a partial one."""
        return self.board.frames + self.spans.total()

    def report(self) -> dict[str, Any]:
        board = self.board
        counts = {
            action: {
                "labelled": board.labelled[action],
                "found": board.found[action],
                "f1_50": round(
                    200 * board.matched[action] / (board.labelled + board.found)[action], 2
                ),
            }
            for action in sorted(board.labelled | board.found)
        }
        errors = {
            action: round(100 * (board.found[action] - labelled) / labelled, 2)
            for action, labelled in sorted(board.labelled.items())
        }
        delay = {"model": self._card.delay}
        if self._waits:
            median, p95 = np.percentile(self._waits, [50, 95]).round(3).tolist()
            delay |= {"median": median, "p95": p95}
            delay["boundary_error"] = round(float(np.median(self._errors)), 3)
        unknown = sum(frames for (_, said), frames in self.confusion.items() if said == UNKNOWN)
        return board.scores() | {
            "count_error": errors,
            "counts": counts,
            "delay": delay,
            "calibration_error": {k: calibration_error(v) for k, v in self.verdicts.items() if v},
            "unknown": round(100 * unknown / max(self.confusion.total(), 1), 2),
            "partial": {
                label: {
                    "spans": (kept := self.spans[label, True]) + self.spans[label, False],
                    "kept": kept,
                }
                for label, _ in sorted(self.spans)
            },
        }

    def _check(self, label: str, starts: Iterable[Transition | None]) -> None:
        said = {self._answered(start.action) for start in starts if start}
        allowed, somewhere = self._partial[self._named(label)]
        self.spans[label, said <= allowed and not (somewhere and said.isdisjoint(somewhere))] += 1

    def _judge(self, kind: str, said: Transition | State, label: str) -> None:
        if label:
            self.verdicts[kind].append((said.confidence, self._answered(said.action) == label))

    def _named(self, label: str) -> str:
        """As `rename` has it, or else as the model does, in any letter case."""
        action = self._classes.get(label.casefold(), label)
        return self._rename.get(label.casefold(), self._rename.get(action.casefold(), action))

    def _answered(self, action: str) -> str:
        """A partial label tells of the labels that it replaces, and not of the model's answers."""
        return action if (name := self._named(action)) in self._partial else name

    def follow(self, chunks: Iterable[Poses]) -> Followed:
        recognizer = ActionRecognizer(self._card, self._scorer)
        times, people, labels = list[float](), list[str](), list[str]()
        visits: list[Appearance] = []
        present: dict[str, Appearance] = {}

        for poses in chain(chunks, [None]):
            for moment, state, changes in recognizer.push(poses)[1]:
                row = len(times) + moment.row
                if moment.kind == BEGIN:
                    visits.append(Appearance(moment.person, row))
                    present[moment.person] = visits[-1]
                elif state:
                    present[moment.person].states.append((row, state))
                else:
                    present[moment.person].last_row = row - 1
                present[moment.person].changes += changes
            if poses:
                times += poses.t.tolist()
                people.extend(poses.person)
                labels.extend(poses.action or [""] * len(poses))
        return Followed(times, people, labels, visits)


def _scorer(model: Model, runtime: str) -> Scoring:
    if not model.card.shape.pytorch_only:
        return Scorer(model.card, open_runtime(runtime, model))
    with extra("train"):
        from engines.dest.evaluation.full_sequence import FullSequenceScorer
    return FullSequenceScorer(model)
