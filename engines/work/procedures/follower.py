"""Finds which steps someone takes, from the evidence for each, with their order as a prior.

It is a beam search. A path gains the evidence for whichever step it holds to be under way, and
pays to depart from the order. A flicker never earns that price back, and a real step does.
Scores are in seconds of full evidence.
"""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from engines.work.procedures.order import Order, Progress

PAUSE = -1  # in the place of a step's number: none is under way

ENTERING, RESUMING = 0.05, 0.1  # what a step in order costs, and taking one up again
# These two are shares of a step's `brief`, so that slow work is judged at its own pace.
SURE = 0.2  # the evidence without which it was not taken at all
FAULT = 0.3  # the cost of coming to it by a fault
FURTHER = 0.5  # the share of that which each further fault adds

LEAD = 1.0  # seconds, at least, for which a move must be on the best path to be settled
PATHS = 8  # that are kept, of those that are gaining and of the rest


class Move(NamedTuple):
    """A step begins, or a pause."""

    t: float
    step: int
    anew: bool = False  # it begins a pass


class Path(NamedTuple):
    """One reading of what has happened since the last settled move."""

    score: float
    progress: Progress
    working: bool = False  # at the newest step
    doubt: float = 0.0  # the evidence that this step still lacks
    moves: tuple[Move, ...] = ()


class Follower:
    """Follows one person through one procedure. A settled move is never taken back."""

    def __init__(self, order: Order, interval: float, progress: Progress) -> None:
        self._order, self._interval = order, interval
        self._paths = [Path(0.0, progress)]  # the best first
        self._leading: dict[Move, float] = {}  # since when each has been on the best path
        self._margin = 3 * FAULT * max(order.brief)

    @property
    def best(self) -> Path:
        return self._paths[0]

    def push(self, t: float, evidence: Sequence[float]) -> list[Move]:
        """Returns the moves that are now settled."""
        likely = [step for step, amount in enumerate(evidence) if amount > 0]
        if likely or any(path.working for path in self._paths):
            self._extend(t, evidence, likely)
        if not (self._leading or self._paths[0].moves):
            return []
        self._leading = {move: self._leading.get(move, t) for move in self.best.moves}
        settled = []
        for move in self.best.moves:
            lead = max(LEAD, self._order.brief[self.best.progress.step])
            if t - self._leading[move] < lead or (self.best.doubt and len(self.best.moves) == 1):
                break
            settled.append(move)
            agreeing = (path for path in self._paths if path.moves[:1] == (move,))
            self._paths = [path._replace(moves=path.moves[1:]) for path in agreeing]
        return settled

    def flush(self) -> tuple[Move, ...]:
        """The moves that are left, when nothing more will be seen."""
        sure = next((path for path in self._paths if not path.doubt), None)
        return sure.moves if sure else self.best.moves[:-1]

    def end_pass(self) -> None:
        """Keeps only the paths on which nothing more belongs to the pass."""
        self._paths = [
            path if path.moves else Path(path.score, Progress())
            for path in self._paths
            if (path.moves[0].anew if path.moves else not path.working)
        ] or [Path(0.0, Progress())]

    def rebase(self, progress: Progress) -> None:
        """Has each path go on from `progress`, which is what became of the settled moves."""

        def after(moves: Sequence[Move]) -> Progress:
            reached = progress
            for _, step, anew in moves:
                if step != PAUSE:
                    reached = self._order.after(Progress() if anew else reached, step)
            return reached

        self._paths = [path._replace(progress=after(path.moves)) for path in self._paths]

    def _extend(self, t: float, evidence: Sequence[float], likely: Sequence[int]) -> None:
        kept: dict[tuple[Progress, bool, bool], Path] = {}
        for before in self._paths:
            for path in self._branches(before, t, evidence, likely):
                key = path.progress, path.working, path.doubt > 0
                if key not in kept or path.score > kept[key].score:
                    kept[key] = path
        ranked = sorted(kept.values(), key=attrgetter("score"), reverse=True)
        self._paths, room = [], [PATHS, PATHS]
        for path in ranked:
            gaining = path.working and evidence[path.progress.step] > 0
            if room[gaining] and (gaining or path.score >= ranked[0].score - self._margin):
                room[gaining] -= 1
                self._paths.append(path)

    def _branches(
        self, path: Path, t: float, evidence: Sequence[float], likely: Sequence[int]
    ) -> Iterator[Path]:
        order, (score, progress, working, doubt, moves) = self._order, path
        if working:
            gain = evidence[progress.step] * self._interval
            yield Path(score + gain, progress, True, max(doubt - max(gain, 0), 0), moves)
            if doubt:
                return
            if gain <= 0:
                yield Path(score, progress, False, 0, (*moves, Move(t, PAUSE)))
        else:
            yield path
        for step in likely:
            if working and order.cues[step] == order.cues[progress.step]:
                continue  # two steps that look alike need a pause between them
            gain, brief = evidence[step] * self._interval, order.brief[step]
            for anew in (False, True) if progress.done else (True,):
                faults = (order.faults_anew if anew else order.faults_within)(progress, step)
                resumes = step == progress.step and not anew
                cost = RESUMING if resumes else ENTERING
                cost += FAULT * brief * min(faults, 1 + FURTHER * (faults - 1))
                lacking = 0 if resumes else max(SURE * brief - gain, 0)
                after = order.after(Progress() if anew else progress, step)
                yield Path(score + gain - cost, after, True, lacking, (*moves, Move(t, step, anew)))
