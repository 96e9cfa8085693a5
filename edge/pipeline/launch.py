"""Puts a config's nodes together and runs them."""

import gc
import logging
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from math import inf
from pathlib import Path
from typing import Protocol

from edge.config import Config
from edge.pipeline.configure import setup_of
from edge.pipeline.in_use import announcing, digests_of
from edge.pipeline.progress import ReplayProgress
from edge.pipeline.reloader import Reloader
from edge.pipeline.state_dir import StateLock, socket_folder
from edge.pipeline.supervisor import Supervisor
from edge.pipeline.tails import EventAndItemTail
from edge.pipeline.takes import identify_takes
from engines.dest.model import Model
from engines.errors import PipelineError
from engines.records import EventMessage
from engines.stages.setups import RecordedModels
from engines.stages.warm_up import warm_up
from engines.work.site import Site
from nodes.capture.node import run_capture
from nodes.inference.node import run_inference
from nodes.preprocess.node import run_preprocess
from nodes.setups import SharedSetups, read_recorded
from nodes.sink.metrics.node import run_metrics
from nodes.sink.mqtt import Forwarder
from nodes.sink.node import Sink
from nodes.sink.work.marks import MARK_IDS_SOURCE, MarkPort
from nodes.source import Source
from nodes.storage.journal import ACTIONS, Journal, Retention, Tail, announce
from nodes.storage.recordings.recorder import Recorder
from nodes.transport.board import CORE_NODES, Board
from nodes.transport.node import Node

log = logging.getLogger(__name__)

MAX_FILES_ALONE = 4  # that each get the larger share; more keep the nodes busy between them

Mains = dict[str, Callable[[Node], None]]  # each node's main function, by its name


class Consumer(Protocol):
    """Takes a pipeline's events, in order."""

    def offer(self, events: Sequence[EventMessage], wait: bool) -> int:
        """Takes as many of the first `events` as it can without blocking, or all if it may `wait`.

        Raises BrokenPipeError to end the pipeline.
        """


def run_pipeline(
    config: Config,
    model: Model,
    consumer: Consumer | None,
    *,
    live: bool = True,
    publish: bool = True,
    duration: float | None = None,
    stream: str = ACTIONS,
    with_items: bool = False,
    models: RecordedModels | None = None,
) -> None:
    """Runs until all sources end, or Ctrl-C or SIGTERM. The consumer gets one `stream`.

    `with_items` puts the `item` records among the actions' events, for a person to read.

    A pipeline that is not `live` owes a whole result: it fails when any node dies, and a signal
    exits with 128 plus its number. It does not forward, serve metrics, take marks or reload. One
    that does not `publish` does not wait for the disk. It plays recordings with their `models`.
    """
    files = [f"capture/{source.name}" for source in config.sources if source.origin == "replay"]
    with ExitStack() as stack:
        lock = stack.enter_context(closing(StateLock(config.state_dir)))
        if live:
            stack.enter_context(announcing(config.state_dir, digests_of(config, model.sha256)))
        folder = stack.enter_context(socket_folder(config.state_dir))
        for source in (*config.stations, *config.sources):
            source.check()
        first = setup_of(config, model)
        for section in (config.events if publish else None, config.record, config.marks):
            if section:
                section.check()
        services = _services(config) if live else {}
        board = Board([source.name for source in config.sources], list(services))
        with closing(Journal(config.state_dir, config.journal, durable=False)) as journal:
            announce(journal, board.pipeline)
        recorded = read_recorded(config.event_sources.values(), model, models or {})
        setups = SharedSetups(first, folder, board.pipeline, recorded)
        mains = _nodes(config, setups, live=live, publish=publish) | services
        warm_up(model.card)
        gc.freeze()  # a collection would otherwise copy every shared page into each node

        vital = frozenset(files if live else [*files, *CORE_NODES])
        supervisor = Supervisor(
            mains, board, folder, hang_after=config.hang_after, irreplaceable=vital
        )
        tail = (
            EventAndItemTail(config.state_dir, board.pipeline)
            if with_items and stream == ACTIONS
            else Tail(config.state_dir, board.pipeline, stream)
        )
        loop = _MainLoop(
            supervisor, board, lock, tail, consumer, inf if duration is None else duration
        )
        if live:
            side_job = stack.enter_context(closing(Reloader(config, setups, board.pipeline))).poll
        else:
            bar = ReplayProgress(board, config.sources, model.card.rate)
            side_job = stack.enter_context(closing(bar)).show
        loop.run(side_job, owes_result=not live)


def _nodes(config: Config, setups: SharedSetups, *, live: bool, publish: bool) -> Mains:
    """The main function of each node from capture to the sink."""
    specs = [source.spec for source in (*config.sources, *config.stations)]
    takes = identify_takes(config.event_sources) if publish else {}
    record_images, card = bool(config.record and config.record.images), setups.current.card

    def run_sink(node: Node) -> None:
        journal = Journal(config.state_dir, config.journal, durable=publish, migrate=False)
        recorder = None
        if config.record:
            only_files = all(source.origin == "replay" for source in config.sources)
            recorder = Recorder(config.record, setups.current.header, only_files=only_files)
        events = config.events if publish else None
        ids = journal.open_work().get(MARK_IDS_SOURCE, {})
        marks = MarkPort(config.marks, node, ids, config.state_dir) if live else None
        Sink(node, setups, config.event_sources, takes, journal, events, recorder, marks).run()

    mains: Mains = {
        "inference": lambda n: run_inference(n, specs, setups, config.runtime, config.state_dir),
        "sink": run_sink,
        "preprocess": lambda node: run_preprocess(node, specs, setups, record_images),
    }
    for source in config.sources:
        capture = partial(run_capture, source=source, card=card, alone=_is_alone(source, config))
        mains[f"capture/{source.name}"] = capture
    return mains


def replay_config(
    sources: Sequence[Source], runtime: str, state_dir: Path, site: Site | None = None
) -> Config:
    """A config for a replay: its journal prunes nothing, and a busy desktop counts as no hang."""
    return Config(
        sources=tuple(sources),
        runtime=runtime,
        state_dir=state_dir,
        journal=Retention(max_mb=2**30),
        hang_after=10,
        **dict(site or {}),
    )


def _is_alone(source: Source, config: Config) -> bool:
    """Whether the source shares the pipeline with a few files at most."""
    others = [other for other in config.sources if other is not source]
    only_files = all(other.origin == "replay" for other in others)
    return only_files and len(others) < MAX_FILES_ALONE and not config.stations


def _services(config: Config) -> Mains:
    services: Mains = {}
    if mqtt := config.mqtt:
        mqtt.check()
        muted = {name for name, source in config.event_sources.items() if source.origin != "live"}
        if muted:
            log.info("mqtt: only live sources are forwarded, so not %s", ", ".join(sorted(muted)))
        services["mqtt"] = lambda node: Forwarder(node, mqtt, config.state_dir, muted).run()
    if metrics := config.metrics:
        metrics.check()
        services["metrics"] = partial(run_metrics, settings=metrics, state_dir=config.state_dir)
    return services


class _MainLoop:
    """Runs the supervisor, and meanwhile keeps the lock, times the run and shows the events.

    Events reach the consumer from the journal, so that one that stalls holds nothing up.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        board: Board,
        lock: StateLock,
        tail: Tail | EventAndItemTail,
        consumer: Consumer | None,
        duration: float,
    ) -> None:
        self._supervisor, self._board, self._lock = supervisor, board, lock
        self._tail, self._consumer, self._duration = tail, consumer, duration
        self._waiting: list[EventMessage] = []
        self._began: float | None = None

    def run(self, side_job: Callable[[], None], *, owes_result: bool) -> None:
        """Runs the supervisor to its end, with the `side_job` at each of its ticks."""
        try:
            self._supervisor.run(partial(self._tick, side_job))
        finally:
            while self._show(wait=True):
                pass
            if self._supervisor.stopped_by and owes_result:
                sys.exit(128 + self._supervisor.stopped_by)

    def _tick(self, side_job: Callable[[], None]) -> bool:
        side_job()
        self._lock.renew()
        if self._began is None and all(self._board.nodes[name].up for name in CORE_NODES):
            self._began = time.monotonic()
        if self._began and time.monotonic() - self._began >= self._duration:
            self._supervisor.stop()
        return self._show(wait=False)

    def _show(self, wait: bool) -> bool:
        """Offers the consumer the next events. Returns whether there are more at once."""
        if not self._consumer:
            return False
        try:
            self._waiting = self._waiting or self._tail.read()
        except sqlite3.Error as error:
            if wait:
                raise PipelineError(f"the last events cannot be shown: {error}") from error
            return False  # the sink reports a journal that fails, and the pipeline goes on
        try:
            del self._waiting[: self._consumer.offer(self._waiting, wait)]
        except BrokenPipeError:
            self._consumer = None
            self._supervisor.stop()
        return not self._waiting and self._tail.behind
