"""Replays a cached take through the processor, and stores a model's guesses and scores."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge.console.files import read_json
from edge.console.review import take
from edge.console.task import Task
from edge.replay.plan import plan_replay
from engines.dest.features.presence import STEP
from engines.dest.model import Model
from engines.processor import Output
from engines.records import Event
from engines.spans import Span
from engines.stages.topics import action_probabilities
from engines.work.site import Site
from nodes.capture.sources.excerpt import Excerpt
from nodes.files.hints import Hints
from nodes.offline import process

ROUNDING_S = 1e-4  # by which a span may miss the end of the one before, and still join it


def replay_take(
    task: Task, text: str, model: Model, folder: Path, name: str = "take", site: Site | None = None
) -> Iterator[Output]:
    """Yields what `edge replay` makes of a cached take as the source `name`, and shows progress."""
    info = read_json(folder / take.INFO)
    inputs = folder / take.INPUTS if (folder / take.INPUTS).exists() else folder / take.JOINTS
    plan = plan_replay([inputs], Hints(), model=str(model.folder), delay=model.card.delay)
    whole: dict[str, Any] = {"source": plan.sources[0], "start": None, "end": None, "speed": None}
    source = Excerpt(name=name, lost_after=info["lost_after"], **whole)
    task.progress(text, 0)
    for output in process(
        [source], plan.model, site, runtime="numba", models=plan.recorded_models, work=bool(site)
    ):
        for t in (packet.poses.t[0] for packet in output.packets if packet.poses):
            task.progress(text, (t - info["start"]) / (info["end"] - info["start"] + 1))
        yield output


def make_guesses(task: Task, model: Model, folder: Path) -> None:
    """Writes GUESSES and SCORES, for each person up to where their clock is first set back."""
    info, card = read_json(folder / take.INFO), model.card
    people = {person["name"]: person for person in info["people"]}
    spans, stepped = defaultdict[str, list[Span]](list), dict.fromkeys(people, -math.inf)
    dtype, scores = take.row_dtype(len(card.outcomes)), []
    look_ahead = card.decoding.look_ahead / card.rate  # by which scores describe an earlier pose
    for packets, events, _ in replay_take(task, "Recognising actions", model, folder):
        for steps in (packet.steps for packet in packets if packet.steps):
            moments, rows = [moment for moment in steps.moments if moment.kind == STEP], {}
            for row, (_, name, t, *_) in enumerate(moments):
                if name in people and stepped[name] < t <= people[name]["end"] + ROUNDING_S:
                    stepped[name], rows[row] = t, (t - look_ahead, people[name]["index"])
            if rows:
                times, indices = zip(*rows.values(), strict=True)
                chances = action_probabilities(steps, card)[list(rows)]
                scores.append(take.make_rows(dtype, times, indices, chances))
        for event in (event for event in events if event.duration and event.person in people):
            _add_span(spans[event.person], event, people[event.person]["end"])

    for earlier in (*folder.glob(take.GUESSES.format("*")), *folder.glob(take.SCORES.format("*"))):
        earlier.unlink()
    take.save_rows(folder / take.SCORES.format(model.sha256), scores, dtype)
    guesses = take.Guesses(info["stamp"], model.sha256[:12], card.outcomes, spans)
    guesses.write(folder / take.GUESSES.format(model.sha256))


def _add_span(lane: list[Span], end: Event, last_frame: float) -> None:
    """Adds the action that an event ends, unless that follows a clock that was set back."""
    start, reached = round(end.t - (end.duration or 0), 6), lane[-1].end if lane else -math.inf
    start = reached if abs(start - reached) < ROUNDING_S else start
    if reached <= start < min(round(end.t, 6), last_frame):
        lane.append(Span(start, round(end.t, 6), end.action, confidence=round(end.confidence, 2)))
