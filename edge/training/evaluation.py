"""Scores an action model on labelled takes, through the processor that `edge replay` matches."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from calibration.poses import Poses
from edge.training.recognition import Recognition
from engines.dest.card import UNKNOWN
from engines.dest.confidence import Verdict, calibration_error
from engines.dest.decoding.segmenter import State, Transition
from engines.dest.evaluation.metrics import Scoreboard
from engines.dest.labels import is_partial, meaning
from engines.dest.model import Model
from engines.extras import extra
from engines.processor import PacketProcessor
from engines.spans import frame_spans
from engines.stages.inference.scorers import Scoring, open_scorer
from engines.stages.spec import SourceSpec
from nodes.capture.recorded import recorded_sources
from nodes.capture.takes import mcap, read_poses
from nodes.capture.takes.labels import read_labels
from nodes.files.hints import Hints
from nodes.offline import process
from nodes.storage.recordings.format import is_recording


class Evaluation:
    """Accumulates one model's scores over any number of labelled takes."""

    def __init__(
        self, model: Model, runtime: str, rename: Mapping[str, str], ignore: Collection[str] = ()
    ) -> None:
        self._model, self._scorer, card = model, _open_scorer(model, runtime), model.card
        self._rename = {old.casefold(): new for old, new in rename.items()}
        known = {action: action for action in card.outcomes} | card.classes
        self._classes = {label.casefold(): action for label, action in known.items()}
        actions = {new for new in rename.values() if not is_partial(new)} | {*card.outcomes}
        self._partial = {new: meaning(new, actions) for new in rename.values() if is_partial(new)}
        self._answer = cache(self._renamed_answer)  # it is called for every frame
        self.board = Scoreboard(ignore)
        self.confusion: Counter[tuple[str, str]] = Counter()  # frames, by label and by answer
        self.verdicts: dict[str, list[Verdict]] = {"start": [], "end": [], "state": []}
        self._partial_spans, self._kept_spans = Counter[str](), Counter[str]()  # by label
        self._delays, self._boundary_errors = list[float](), list[float]()

    def add_file(self, path: Path, hints: Hints) -> None:
        """Scores one file. An .mcap recording is played with its silences and clock jumps."""
        card = self._model.card
        if card.shape.pytorch_only or not is_recording(path):
            return self.add(read_poses(path, hints, model_rate=card.rate), str(path))
        mcap.warn_of_unused(hints)
        found, beside = Recognition(card.rate), read_labels(path, hints)
        played = self._play(path, found)
        return self._score(found, _labels(beside.put_on(played) if beside else played))

    def add(self, chunks: Iterable[Poses], name: str = "take") -> None:
        """Scores one take, which comes in any number of chunks."""
        found = Recognition(self._model.card.rate)
        self._score(found, _labels(self._feed(chunks, name, found)))

    def recognize(self, poses: Poses) -> Recognition:
        """Runs the model on a take, and scores nothing."""
        list(self._feed([poses], "take", found := Recognition(self._model.card.rate)))
        return found

    def answers(self, poses: Poses) -> list[str]:
        """Returns the model's action for each row of a take, or "" where it followed nobody."""
        answers = np.full(len(poses), "", object)
        for _, _, actions in self.recognize(poses).actions():
            for start, _, rows in actions:
                answers[rows] = start.action
        return list(answers)

    @property
    def scored(self) -> int:
        """The count of frames with a full label, and of spans with a partial one."""
        return self.board.frames + self._partial_spans.total()

    def report(self) -> dict[str, Any]:
        """Returns the scores, with the keys that `edge eval --json` prints."""
        delay = {"model": self._model.card.delay}
        if self._delays:
            delay["median"], delay["p95"] = np.percentile(self._delays, [50, 95]).round(3).tolist()
            delay["boundary_error"] = round(float(np.median(self._boundary_errors)), 3)
        unknown = sum(frames for (_, said), frames in self.confusion.items() if said == UNKNOWN)
        spans = sorted(self._partial_spans.items())
        return self.board.scores() | {
            "count_error": self.board.count_errors(),
            "counts": self.board.counts(),
            "delay": delay,
            "calibration_error": {k: calibration_error(v) for k, v in self.verdicts.items() if v},
            "unknown": round(100 * unknown / max(self.confusion.total(), 1), 2),
            "partial": {label: {"spans": n, "kept": self._kept_spans[label]} for label, n in spans},
        }

    def _feed(self, chunks: Iterable[Poses], name: str, found: Recognition) -> Iterator[Poses]:
        """Yields each chunk once `found` has what the model made of it."""
        model = self._model
        processor = PacketProcessor([SourceSpec(name)], model, scorer=self._scorer, work=False)
        for poses in [Poses.join([*chunks])] if model.card.shape.pytorch_only else chunks:
            found.add(processor.feed(name, poses))
            yield poses
        found.add(processor.close())

    def _play(self, path: Path, found: Recognition) -> Iterator[Poses]:
        """Like `_feed`, for each source of a recording. Of several, a person is SOURCE/PERSON."""
        for source in (sources := recorded_sources([path], speed=None)):
            prefix = f"{source.name}/" if len(sources) > 1 else ""
            for output in process([source], self._model, scorer=self._scorer, work=False):
                found.add(output, prefix)
                for poses in filter(None, (packet.poses for packet in output.packets)):
                    yield replace(poses, person=[prefix + person for person in poses.person])

    def _score(self, found: Recognition, given: Sequence[str]) -> None:
        """Compares what was `found` with the label `given` to each row."""
        renamed = {label: self._renamed(label) for label in {*given}}
        labels = ["" if renamed[label] in self._partial else renamed[label] for label in given]
        starts: list[Transition | None] = [None] * len(labels)  # of each row's action
        for visit, visit_rows, actions in found.actions():
            for start, end, rows in actions:
                for row in (covered := rows.tolist()):
                    starts[row] = start
                for label, _ in Counter(labels[row] for row in covered).most_common(1):
                    self._add_verdicts("start", [(start, label)])
                    self._add_verdicts("end", [(end, label)])
            self._add_verdicts("state", ((state, labels[row]) for row, state in visit.states))
            for span in frame_spans([given[row] for row in visit_rows]) if self._partial else ():
                if renamed[span.action] in self._partial:
                    inside = visit_rows[slice(span.start, span.end)]
                    self._add_partial(span.action, [starts[row] for row in inside])

        for rows in (own.tolist() for own in found.rows.values()):
            truth, said = [labels[row] for row in rows], [starts[row] for row in rows]
            guess = [self._answer(start.action) if start else "" for start in said]
            self.confusion.update(pair for pair in zip(truth, guess, strict=True) if all(pair))
            for true, match in self.board.add(truth, guess):
                if (change := said[int(match.start)]) and change.reason == "boundary":
                    boundary = found.times[rows[int(true.start)]]
                    self._delays.append(change.seen - boundary)
                    self._boundary_errors.append(abs(change.t - boundary))

    def _add_partial(self, label: str, starts: Iterable[Transition | None]) -> None:
        """Counts a span with a partial label, and whether the model's answers kept to it."""
        said = {self._answer(start.action) for start in starts if start}
        allowed, somewhere = self._partial[self._renamed(label)]
        self._partial_spans[label] += 1
        self._kept_spans[label] += said <= allowed and (not somewhere or bool(said & somewhere))

    def _add_verdicts(self, kind: str, pairs: Iterable[tuple[Transition | State, str]]) -> None:
        self.verdicts[kind] += [
            (said.confidence, self._answer(said.action) == label) for said, label in pairs if label
        ]

    def _renamed(self, label: str) -> str:
        """Returns a label's action, by `rename` or else by the model's classes, in any case."""
        action = self._classes.get(label.casefold(), label)
        return self._rename.get(label.casefold(), self._rename.get(action.casefold(), action))

    def _renamed_answer(self, action: str) -> str:
        """Renames one of the model's actions, unless that would make it a partial label."""
        return action if (name := self._renamed(action)) in self._partial else name


def _labels(chunks: Iterable[Poses]) -> list[str]:
    return [label for poses in chunks for label in poses.action or [""] * len(poses)]


def _open_scorer(model: Model, runtime: str) -> Scoring:
    if not model.card.shape.pytorch_only:
        return open_scorer(model, runtime)[0]
    with extra("train"):
        from engines.dest.evaluation.full_sequence import FullSequenceScorer
    return FullSequenceScorer(model)
