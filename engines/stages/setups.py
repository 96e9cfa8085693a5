"""The model and the site that the stages run with, which a reload changes between two frames.

Setups are numbered. A packet carries the number of the model that its features were made for, so
every stage switches to a new model at the same frame of a source, and none has to stop.

A replay is never reloaded. It has a setup for each model that its recordings were made with, and
notes among each source's packets say where that source switched.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from engines.dest.card import Card
from engines.dest.model import Model
from engines.stages.packet import RELOAD, RESTART, Packet
from engines.work.site import RecordedSites, Site

# The model for each recording of a replay, in order, by the Unix time at which it was started.
RecordedModels = Mapping[float, Model]


@dataclass(frozen=True)
class Recorded:
    """The models and sites that a replay's recordings were made with."""

    models: RecordedModels = field(default_factory=dict)
    sites: Mapping[str, RecordedSites] = field(default_factory=dict)  # by source


class Setup(BaseModel):
    """A model and a site."""

    number: int = 0
    model_number: int = 0  # of the setup that brought this model
    folder: Path
    card: Card
    site: Site

    @staticmethod
    def of(model: Model, site: Site, after: Setup | None = None) -> Setup:
        """The first setup, or the one `after` another, whose model it may share."""
        number, folder = after.number + 1 if after else 0, model.folder.resolve()
        model_number = after.model_number if after and after.has_model(model) else number
        return Setup(
            number=number, model_number=model_number, folder=folder, card=model.card, site=site
        )

    @property
    def model(self) -> Model:
        return Model(self.folder, self.card)

    def has_model(self, model: Model) -> bool:
        return (self.folder, self.card) == (model.folder.resolve(), model.card)


class Setups:
    """Each setup of one pipeline or processor, by its number."""

    def __init__(self, first: Setup, recorded: Recorded | None = None) -> None:
        self.recorded = recorded or Recorded()
        self._setups, self._newest = {first.number: first}, first.number
        self._by_start: dict[float, Setup] = {}
        setup = first
        for started, model in self.recorded.models.items():
            if not setup.has_model(model):
                setup = Setup.of(model, first.site, after=setup)
            self._setups[setup.number] = self._by_start[started] = setup

    def __getitem__(self, number: int) -> Setup:
        return self._setups[number]

    @property
    def newest(self) -> int:
        """The number of the setup that was published last."""
        return self._newest

    @property
    def current(self) -> Setup:
        return self[self.newest]

    def publish(self, setup: Setup) -> None:
        self._setups[setup.number], self._newest = setup, setup.number

    def cued_by(self, packet: Packet) -> Setup | None:
        """The setup that a replayed source switches to at this packet, if any."""
        return self._by_start.get(packet.unix) if packet.kind in (RESTART, RELOAD) else None
