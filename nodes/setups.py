"""The settings that `edge reload` changes under running nodes.

The supervisor numbers each setup, leaves it in the pipeline's folder and puts its number on the
board. A packet carries the number of the model that its features were made for, so each node goes
over to a new model at the same frame of a source, and no node stops.

A replay is never reloaded. It has a setup for each model that its recordings were made with, and
notes among each source's packets say where that source went over to one.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from engines.dest.card import Card
from engines.dest.model import Model
from engines.stages.packet import RELOAD, RESTART, Packet
from engines.work.site import Site
from nodes.storage.recordings.format import Header
from nodes.transport.board import Notices


class Setup(BaseModel):
    """A model and a site, and the header of what is recorded with them."""

    number: int = 0
    model_number: int = 0  # of the setup that brought this model
    folder: Path
    card: Card
    site: Site
    header: Header

    @property
    def model(self) -> Model:
        return Model(self.folder, self.card)


class Setups:
    """Each setup of one pipeline, by its number."""

    def __init__(
        self,
        first: Setup,
        folder: Path,
        notices: Notices,
        recorded: Mapping[float, Setup] | None = None,
    ) -> None:
        """`recorded` has a replay's, by the Unix time at which each recording was started."""
        self._folder, self._notices, self._recorded = folder, notices, recorded or {}
        self._given = {setup.number: setup for setup in (first, *self._recorded.values())}
        self._read = lru_cache(8)(lambda n: Setup.model_validate_json(self._file(n).read_bytes()))
        self._known = -1

    def __getitem__(self, number: int) -> Setup:
        return self._given.get(number) or self._read(number)

    @property
    def current(self) -> Setup:
        return self[self._notices.setup]

    def news(self) -> Setup | None:
        """The current one, if this process has not been given it yet."""
        if self._known == self._notices.setup:
            return None
        self._known = self._notices.setup
        return self[self._known]

    def cued_by(self, packet: Packet) -> Setup | None:
        """The one that a replayed source goes over to at this packet, if any."""
        return self._recorded.get(packet.unix) if packet.mark in (RESTART, RELOAD) else None

    def publish(self, setup: Setup) -> None:
        self._file(setup.number).write_text(setup.model_dump_json(), "utf-8")
        self._notices.setup = setup.number

    def _file(self, number: int) -> Path:
        return self._folder / f"setup-{number}.json"
