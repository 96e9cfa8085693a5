"""A replay spread over a Ray cluster, in which each task is a pipeline of its own.

No action depends on another source, or on what came before a restart, so each source and each run
of a recorded one is a task. Passes and alerts outlast a restart, so for work a source stays whole.
"""

import json
import logging
import multiprocessing
import re
import signal
import socket
import tempfile
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from edge.logs import JsonFormatter, log_to
from edge.pipeline.configure import identify
from edge.pipeline.launch import Consumer, replay_config, run_pipeline
from engines.dest.model import Model
from engines.errors import InputError, PipelineError
from engines.extras import extra
from engines.records import EventMessage
from engines.stages.packet import RESTART
from engines.work.site import Site
from nodes.capture.recorded import RecordedSource
from nodes.capture.sources.excerpt import Excerpt
from nodes.source import Cue, Reading, Source
from nodes.storage.journal import ACTIONS
from nodes.storage.recordings.format import ModelIdentity
from nodes.storage.recordings.series import runs_of

log = logging.getLogger(__name__)

MAX_PENDING_TASKS = 1000  # which bounds the results that wait for an earlier one


class InterruptedRun(RecordedSource):
    """A run that a later one follows, so whatever it leaves open ends with `restart`."""

    def stream(self) -> Iterator[Reading]:
        yield from super().stream()
        yield Cue(0.0, RESTART)


@dataclass
class Outcome:
    """What one task brings back from the cluster."""

    events: list[EventMessage] = field(default_factory=list)
    logged: list[dict[str, Any]] = field(default_factory=list)
    failure: InputError | PipelineError | None = None

    def offer(self, events: Sequence[EventMessage], wait: bool) -> int:
        self.events += events
        return len(events)


@dataclass
class ReplayJob:
    """The settings that all tasks of a replay share."""

    model: ModelIdentity
    recorded: dict[float, ModelIdentity]  # each recording's, by the time at which it was started
    runtime: str
    site: Site | None
    stream: str
    with_items: bool = False


def replay_on_ray(
    address: str, sources: Sequence[Source], job: ReplayJob, consumer: Consumer
) -> None:
    """Gives the consumer each task's results in order. A source's failure is raised at the end."""
    journal, seq, logged, failures = uuid.uuid4().hex, 0, set[str](), list[Exception]()
    parts = chain.from_iterable(map(_split_runs, sources)) if job.stream == ACTIONS else sources
    with suppress(BrokenPipeError):
        for outcome in _outcomes(address, parts, job):
            for line in outcome.logged:
                if (text := ": ".join(filter(None, (line["node"], line["message"])))) not in logged:
                    logged.add(text)
                    log.log(getattr(logging, line["level"].upper()), "%s", text)
            for event in outcome.events:
                event |= {"journal": journal, "seq": (seq := seq + 1), "epoch": journal[:16]}
            consumer.offer(outcome.events, wait=True)
            failures += filter(None, [outcome.failure])
    for failure in failures[1:]:
        log.error("%s", failure)
    if failures:
        raise failures[0]


def _split_runs(source: Source) -> list[Source]:
    if isinstance(source, Excerpt):
        return [source.model_copy(update={"source": run}) for run in _split_runs(source.source)]
    if not isinstance(source, RecordedSource):
        return [source]
    *earlier, last = map(tuple, runs_of(source.paths))
    runs = [InterruptedRun.model_validate(dict(source, paths=paths)) for paths in earlier]
    return [*runs, source.model_copy(update={"paths": last})]


def _outcomes(address: str, sources: Iterable[Source], job: ReplayJob) -> Iterator[Outcome]:
    with extra("ray"):
        import ray
    _check_reachable(address)
    try:
        on_sigterm = signal.getsignal(signal.SIGTERM)
        ray.init(address, log_to_driver=False, configure_logging=False)
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own exits with 15
        task, running = ray.remote(num_cpus=1)(_task), deque[Any]()
        for source in sources:
            running.append(task.remote(source, job))
            if len(running) >= MAX_PENDING_TASKS:
                yield ray.get(running.popleft())
        while running:
            yield ray.get(running.popleft())
    except (ray.exceptions.RayError, OSError, RuntimeError, ValueError) as error:
        raise PipelineError(
            f"--ray {address}: {error}\nEach of its nodes needs this version of edge and of Python"
        ) from error
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Raises InputError if nothing listens there, since Ray would try for many minutes."""
    parts = re.fullmatch(r"(?:ray://)?\[?([^\s/\[\]]+)\]?:(\d{1,5})", address)
    if not parts:
        raise InputError(f"--ray {address}: give the HOST:PORT that `ray start --head` prints")
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"--ray {address}: {error}; start it with `ray start --head`") from error


def _task(source: Source, job: ReplayJob) -> Outcome:
    """Replays in a new process, since the supervisor forks and a Ray worker has threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_replay, source, job).result()


@cache
def _open_model(wanted: ModelIdentity) -> Model:
    model = Model.as_recorded(wanted.folder, wanted.sha256, wanted.delay)
    if identify(model).sha256 != wanted.sha256:
        raise InputError(f"model: {wanted.folder} differs from yours; install the same")
    return model


def _replay(source: Source, job: ReplayJob) -> Outcome:
    outcome = Outcome()
    with tempfile.TemporaryDirectory(prefix="edge-replay-") as scratch:
        handler = logging.FileHandler(lines := Path(scratch) / "log")
        handler.setFormatter(JsonFormatter())
        log_to(handler)
        try:
            models = {started: _open_model(one) for started, one in job.recorded.items()}
            config = replay_config([source], job.runtime, Path(scratch), job.site)
            model = _open_model(job.model)
            run_pipeline(
                config, model, outcome, live=False, publish=False, models=models,
                stream=job.stream, with_items=job.with_items,
            )  # fmt: skip
        except (InputError, PipelineError) as error:
            outcome.failure = type(error)(f"on {socket.gethostname()}: {error}")
        outcome.logged = [json.loads(line) for line in lines.read_text().splitlines()]
    return outcome
