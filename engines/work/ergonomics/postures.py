"""One person's scores through a minute, which become a `posture` record."""

from collections import Counter, defaultdict

from engines.records import PostureFields, PostureSummary, ScoreSeconds
from engines.work.ergonomics.scores import PARTS, Score

Task = tuple[str, str] | None  # the procedure and the step under way

_IF_HIDDEN = dict.fromkeys(PARTS, "scored as at worst") | {"trunk": "not scored"}


class PostureWindow:
    """Counts model steps by their scores, so that no sum depends on how frames were batched."""

    def __init__(self, t: float, rate: float, assumed: dict[str, str]) -> None:
        self.steps, self.assumed = 0, assumed
        self._t, self._rate = t, rate
        self._counts = defaultdict[tuple[Task, tuple[int, ...]], int](int)
        self._highest_reba, self._worst_t = 0, t
        self._bends: list[list[int]] = []  # the first step of each, and the one after its last

    def add(self, t: float, score: tuple[int, ...], task: Task) -> None:
        """Counts one model step. `score` is a plain tuple with the fields of a Score."""
        self._counts[task, score] += 1
        if score[0] > self._highest_reba:
            self._highest_reba, self._worst_t = score[0], t
        if score[-1] and self._bends and self._bends[-1][1] == self.steps:
            self._bends[-1][1] += 1
        elif score[-1]:
            self._bends.append([self.steps, self.steps + 1])
        self.steps += 1

    def record(self) -> PostureFields:
        whole, tasks = Counter[Score](), defaultdict[tuple[str, str], Counter[Score]](Counter)
        for (task, score), steps in self._counts.items():
            whole[Score(*score)] += steps
            if task:
                tasks[task][Score(*score)] += steps
        return {
            "type": "posture",
            "t": self._t,
            **self._summary(whole),
            "worst": self._worst_t if self._highest_reba else None,
            "bends": [[self._seconds(a), self._seconds(b - a)] for a, b in self._bends],
            "steps": [
                {"procedure": procedure, "step": step, **self._summary(counts)}
                for (procedure, step), counts in tasks.items()
            ],
            "assumed": {**self.assumed, **self._hidden(whole)},
        }

    def _summary(self, counts: Counter[Score]) -> PostureSummary:
        def scores(prefix: str) -> ScoreSeconds:
            reba, rula = (self._seconds_by_score(counts, prefix + n) for n in ("reba", "rula"))
            return {"reba": reba, "rula": rula}

        worst, least = scores(""), scores("least_")
        bent = self._seconds(sum(steps for score, steps in counts.items() if score.bent))
        summary: PostureSummary = {"duration": self._seconds(counts.total()), "bent": bent, **worst}
        if least != worst:
            summary["least"] = least
        return summary

    def _seconds_by_score(self, counts: Counter[Score], field: str) -> dict[str, float]:
        """The seconds at each score. The keys are text, as JSON and msgpack's readers expect."""
        steps_at = defaultdict[int, int](int)
        for score, steps in counts.items():
            steps_at[getattr(score, field)] += steps
        return {str(value): self._seconds(n) for value, n in sorted(steps_at.items()) if value}

    def _hidden(self, counts: Counter[Score]) -> dict[str, str]:
        return {
            part: f"unseen for {self._seconds(n):g} s, and {_IF_HIDDEN[part]}"
            for bit, part in enumerate(PARTS)
            if (n := sum(steps for score, steps in counts.items() if score.hidden >> bit & 1))
        }

    def _seconds(self, steps: int) -> float:
        return round(steps / self._rate, 3)
