"""Setups as a pipeline's processes share them, and as recordings hold them."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from engines.dest.model import Model
from engines.errors import InputError
from engines.stages.setups import Recorded, RecordedModels, Setup, Setups
from engines.work.checks import faults
from engines.work.site import RecordedSites, Site
from nodes.source import Source
from nodes.storage.recordings.format import Header, read_header
from nodes.transport.board import PipelineState

log = logging.getLogger(__name__)


class PipelineSetup(Setup):
    """A setup, with the header of what is recorded with it."""

    header: Header


class SharedSetups(Setups):
    """The supervisor puts each new setup in the pipeline's folder, and its number on the board."""

    def __init__(
        self, first: PipelineSetup, folder: Path, pipeline: PipelineState, recorded: Recorded
    ) -> None:
        super().__init__(first, recorded)
        self._first, self._folder, self._pipeline = first, folder, pipeline
        self._read = lru_cache(8)(
            lambda number: PipelineSetup.model_validate_json(self._file(number).read_bytes())
        )

    def __getitem__(self, number: int) -> Setup:
        return self._setups.get(number) or self._read(number)

    @property
    def newest(self) -> int:
        return self._pipeline.setup

    @property
    def current(self) -> PipelineSetup:
        return self._read(number) if (number := self.newest) else self._first

    def publish(self, setup: Setup) -> None:
        self._file(setup.number).write_text(setup.model_dump_json(), "utf-8")
        self._pipeline.setup = setup.number

    def _file(self, number: int) -> Path:
        return self._folder / f"setup-{number}.json"


def read_recorded(sources: Iterable[Source], model: Model, models: RecordedModels) -> Recorded:
    """Reads the sites of the sources' recordings, each played by its entry in `models`, or `model`.

    A procedure or rule that needs an action which that model lacks is left out, with a warning.
    """
    return Recorded(models, {source.name: _sites(source, model, models) for source in sources})


def _sites(source: Source, model: Model, models: RecordedModels) -> RecordedSites:
    sites: dict[float, Site] = {}
    previous, site = None, Site()
    for path in source.recordings():
        header = read_header(path)
        actions = models.get(header.started, model).card.outcomes
        if (header.config, actions) != previous:
            site = _without_unfit(recorded_site(header, path), source.name, actions)
        sites[header.started], previous = site, (header.config, actions)
    return sites


def recorded_site(header: Header, path: Path) -> Site:
    """The zones and work of the recording at `path`, which has this header."""
    try:
        return Site.of(header.config)
    except ValidationError as error:
        section = error.errors()[0]["loc"][0]
        raise InputError(
            f"{path} has damaged {section} in its header: copy the file again"
        ) from error


def _without_unfit(site: Site, source: str, actions: Sequence[str]) -> Site:
    unfit = {key[:2]: why for key, why in faults(site, None, site.zones, actions)}
    kept: dict[str, tuple[object, ...]] = {}
    for section in ("procedures", "rules"):
        kept[section] = ()
        for index, entry in enumerate(getattr(site, section)):
            if not (why := unfit.get((section, index))):
                kept[section] += (entry,)
            elif entry.applies_to(source):
                log.warning("%s: the recording's %r is left out: %s", source, entry.name, why)
    return site.model_copy(update=kept)
