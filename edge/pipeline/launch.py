"""Puts a config's nodes together and runs them."""

import gc
import logging
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from calibration.angles import joint_angles
from edge.config import Config
from edge.pipeline.configure import setup_of, someone
from edge.pipeline.progress import ReplayProgress
from edge.pipeline.recorded import RecordedModels, recorded_setups, recorded_sites
from edge.pipeline.reloader import Reloader
from edge.pipeline.state_dir import StateLock, socket_folder
from edge.pipeline.supervisor import Supervisor
from edge.pipeline.takes import identify_takes
from engines.dest.decoding.decoder import Decoder
from engines.dest.features.featurizer import Featurizer
from engines.dest.model import Model
from engines.errors import PipelineError
from engines.records import EventMessage
from engines.work.monitor import WorkMonitor
from engines.work.settings import Work
from engines.work.site import Site
from nodes.capture.node import run_capture
from nodes.capture.outlet import FLIGHT_ROWS, UNSHARED_ROWS
from nodes.inference.node import run_inference
from nodes.preprocess.node import run_preprocess
from nodes.setups import Setups
from nodes.sink.metrics.node import run_metrics
from nodes.sink.mqtt import Forwarder
from nodes.sink.node import Sink
from nodes.sink.work.marks import IDS, MarkPort
from nodes.source import Source
from nodes.station import sensor_names
from nodes.storage.journal import ACTIONS, Journal, Retention, Tail, announce
from nodes.storage.recordings.recorder import Recorder
from nodes.transport.board import CORE, Board
from nodes.transport.node import Node

log = logging.getLogger(__name__)

FEW_FILES = 4  # more keep the nodes busy between them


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
    models: RecordedModels | None = None,
) -> None:
    """Returns when all sources have ended, or on Ctrl-C or SIGTERM. The consumer gets one `stream`.

    A pipeline that is not `live` owes a whole result: it fails when any node dies, and a signal
    exits with 128 plus its number. It does not forward, serve metrics, take marks or reload. One
    that does not `publish` does not wait for the disk. It plays recordings with their `models`.
    """
    sources = {source.name: source for source in config.sources}
    with ExitStack() as stack:
        lock = stack.enter_context(closing(StateLock(config.state_dir)))
        folder = stack.enter_context(socket_folder(config.state_dir))
        for source in (*config.stations, *sources.values()):
            source.check()
        first = setup_of(config, model)
        if publish:
            config.events.check()
        if config.record:
            config.record.check()
        if config.marks:
            config.marks.check()
        services = _services(config) if live else {}
        board = Board(list(sources), list(services))
        with closing(Journal(config.state_dir, config.journal, durable=False)) as journal:
            announce(journal, board.notices)
        replayed = recorded_setups(config, first, models or {})
        sites = {name: recorded_sites(s, first, replayed) for name, s in config.emitters.items()}
        takes = identify_takes(config.emitters) if publish else {}
        setups = Setups(first, folder, board.notices, replayed)
        files = [f"capture/{name}" for name, source in sources.items() if source.origin == "replay"]
        _warm_up(model)

        def run_sink(node: Node) -> None:
            journal = Journal(config.state_dir, config.journal, durable=publish)
            recorder, only_files = None, len(files) == len(sources)
            if config.record:
                recorder = Recorder(config.record, setups.current.header, only_files=only_files)
            events = config.events if publish else None
            ids = journal.open_work().get(IDS, {})
            marks = MarkPort(config.marks, node, ids, config.state_dir) if live else None
            emitters = config.emitters
            Sink(node, setups, emitters, sites, takes, journal, events, recorder, marks).run()

        mains: dict[str, Callable[[Node], None]] = {
            "inference": partial(
                run_inference,
                setups=setups,
                runtime=config.runtime,
                sources=sources,
                stations=config.stations,
                state_dir=config.state_dir,
            ),
            "sink": run_sink,
            "preprocess": partial(
                run_preprocess,
                setups=setups,
                sources=sources,
                record_images=bool(config.record and config.record.images),
                fused=sensor_names(config.stations),
            ),
        }
        mains |= {
            f"capture/{n}": partial(run_capture, source=s, card=model.card, share=_share(s, config))
            for n, s in sources.items()
        }
        vital = frozenset(files if live else [*files, *CORE])
        supervisor = Supervisor(
            mains | services, board, folder, hang_after=config.hang_after, irreplaceable=vital
        )
        tail = Tail(config.state_dir, board.notices, stream)
        attendant = _Attendant(supervisor, board, lock, tail, consumer, duration)
        bar = ReplayProgress(board, {} if live else sources, model.card.rate)
        progress = stack.enter_context(closing(bar))

        reloader = stack.enter_context(closing(Reloader(config, setups, board.notices)))

        def attend() -> bool:
            if live:
                reloader.attend()
            progress.show()
            return attendant.attend()

        try:
            supervisor.run(attend)
        finally:
            while attendant.show(wait=True):
                pass
            if supervisor.stopped_by and not live:
                sys.exit(128 + supervisor.stopped_by)


def replay_config(
    sources: Sequence[Source], runtime: str, state_dir: Path, site: Site | None = None
) -> Config:
    """Nothing may be pruned before it is shown, and a busy desktop is no hang."""
    return Config(
        sources=tuple(sources),
        runtime=runtime,
        state_dir=state_dir,
        journal=Retention(max_mb=2**30),
        hang_after=10,
        **dict(site or {}),
    )


def _share(source: Source, config: Config) -> int:
    """The rows that it may have under way. More keep every node busy, and others waiting."""
    others = [other for other in config.sources if other is not source]
    alone = len(others) < FEW_FILES and all(other.origin == "replay" for other in others)
    return UNSHARED_ROWS if alone and not config.stations else FLIGHT_ROWS


def _services(config: Config) -> dict[str, Callable[[Node], None]]:
    services: dict[str, Callable[[Node], None]] = {}
    if mqtt := config.mqtt:
        mqtt.check()
        muted = {name for name, source in config.emitters.items() if source.origin != "live"}
        if muted:
            log.info("mqtt: only live sources are forwarded, so not %s", ", ".join(sorted(muted)))
        services["mqtt"] = lambda node: Forwarder(node, mqtt, config.state_dir, muted).run()
    if metrics := config.metrics:
        metrics.check()
        services["metrics"] = partial(run_metrics, settings=metrics, state_dir=config.state_dir)
    return services


class _Attendant:
    """What the supervisor's process does between its looks at the nodes.

    Events reach the consumer from the journal, so that one that stalls holds nothing up.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        board: Board,
        lock: StateLock,
        tail: Tail,
        consumer: Consumer | None,
        duration: float | None,
    ) -> None:
        self._supervisor, self._board, self._lock = supervisor, board, lock
        self._tail, self._consumer, self._duration = tail, consumer, duration
        self._waiting: list[EventMessage] = []
        self._began: float | None = None

    def attend(self) -> bool:
        self._lock.renew()
        if self._began is None and all(self._board.nodes[name].up for name in CORE):
            self._began = time.monotonic()
        if self._began and self._duration is not None:  # noqa: SIM102
            if time.monotonic() - self._began >= self._duration:
                self._supervisor.stop()
        return self.show(wait=False)

    def show(self, wait: bool) -> bool:
        """Returns whether there is more to show at once."""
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


def _warm_up(model: Model) -> None:
    """Loads the compiled code once, for every node and every restart to inherit."""
    card = model.card
    Featurizer(card).push(poses := someone())
    WorkMonitor("", "", card, Work())
    joint_angles(poses.xyz.astype(np.float32))
    decoder = Decoder(card)
    for _ in range(round(card.delay * card.rate) + 1):
        decoder.push(np.zeros(len(card.classes) + 1, np.float32))
    gc.freeze()  # a collection would otherwise copy every shared page into each node
