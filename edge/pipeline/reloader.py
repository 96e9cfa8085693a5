"""The supervisor's side of `edge reload`."""

import json
import logging
import multiprocessing
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from calibration.poses import STANDARD
from edge.config import Config, ConfigError, load_with_model
from edge.pipeline.configure import setup_of
from edge.pipeline.control import ANSWER, REQUEST, write_shared_json
from edge.pipeline.in_use import RELOADED, changed_keys, digests_of, write_in_use
from edge.pipeline.supervisor import MAX_FAULT_BYTES, die_with_parent
from engines.dest.model import Model
from engines.errors import InputError
from engines.stages.inference.scorers import open_scorer
from nodes.setups import PipelineSetup, SharedSetups
from nodes.transport.board import PipelineState

log = logging.getLogger(__name__)


class Reloader:
    """Checks each new config, tries any new model, and only then tells the nodes."""

    def __init__(self, config: Config, setups: SharedSetups, pipeline: PipelineState) -> None:
        self._config, self._setups, self._pipeline = config, setups, pipeline
        self._request, self._answer = config.state_dir / REQUEST, config.state_dir / ANSWER
        self._job: Generator[None, None, None] | None = None

    def poll(self) -> None:
        """Takes any request one step further. It never waits, so the nodes stay watched."""
        if not self._job:
            with suppress(OSError):
                request = self._request.read_bytes()
                self._request.unlink()
                self._job = self._serve(request)
        if self._job and next(self._job, True):
            self._job = None

    def close(self) -> None:
        if self._job:
            self._job.close()

    def _serve(self, request: bytes) -> Generator[None, None, None]:
        answer: dict[str, Any] = {"id": None}
        try:
            asked = json.loads(request)
            answer["id"] = asked["id"]
            wanted, model = load_with_model(Path(asked["config"]), running=self._config)
            config = self._config.model_copy(update={key: getattr(wanted, key) for key in RELOADED})
            sha256 = model.sha256
            in_use = digests_of(config, sha256)
            answer["needs_restart"] = changed = changed_keys(in_use, digests_of(wanted, sha256))
            setup = setup_of(config, model, after=self._setups.current)
            if setup.model_number == setup.number:
                self._check_fits_captures(model)
                yield from _try_in_subprocess(model, config.runtime)
            yield from self._publish(setup)
            write_in_use(config.state_dir, in_use)
            log.info("reloaded%s", f", but for {', '.join(changed)}" if changed else "")
        except Exception as error:  # whatever it is, the old config runs on
            answer["error"] = str(error)
            if isinstance(error, ConfigError):
                answer |= {"key": error.key, "why": error.why}
            log.error("a reload is refused: %s", error)
        with suppress(OSError):
            write_shared_json(self._answer, answer)

    def _publish(self, setup: PipelineSetup) -> Iterator[None]:
        self._setups.publish(setup)
        while self._pipeline.reloaded < setup.number:
            yield

    def _check_fits_captures(self, model: Model) -> None:
        """Refuses a model that needs more joints or frames than the captures were set up for."""
        first, card = self._setups[0].card, model.card
        if more := [joint for joint in card.joints if joint not in (*STANDARD, *first.joints)]:
            raise InputError(f"model: {card.name} also needs {', '.join(more)}: restart with it")
        for source in self._config.sources if card.rate > first.rate else ():
            if source.for_model(card.rate) != source.for_model(first.rate):
                raise InputError(
                    f"model: {card.name} needs more frames of {source.name}: restart with it"
                )


def _try_in_subprocess(model: Model, runtime: str) -> Iterator[None]:
    """Opens the model, and builds any engine, while the pipeline goes on. Yields until done."""
    context = multiprocessing.get_context("fork")
    faults, sender = context.Pipe(duplex=False)

    def trial(parent: int) -> None:
        if die_with_parent(parent):
            try:
                open_scorer(model, runtime)
            except Exception as error:
                sender.send_bytes(str(error).encode(errors="replace")[:MAX_FAULT_BYTES])

    process = context.Process(target=trial, args=(os.getpid(),))
    with faults, sender:
        process.start()
        try:
            while process.exitcode is None:
                yield
        finally:
            process.kill()
            process.join()
        if faults.poll():
            why = faults.recv_bytes().decode(errors="replace")
            raise InputError(f"model: {model.card.name} cannot be run: {why}")
        if process.exitcode:
            raise InputError(f"model: {model.card.name} crashed when it was tried")
