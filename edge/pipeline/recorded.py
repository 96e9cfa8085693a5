"""The models, zones and work that a replay's recordings were made with."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from edge.config import Config
from edge.pipeline.configure import setup_of
from engines.dest.model import Model
from engines.errors import InputError
from engines.work.checks import faults
from engines.work.site import RecordedSites, Site
from nodes.capture.recorded import RecordedSource
from nodes.capture.sources.excerpt import Excerpt
from nodes.setups import Setup
from nodes.source import Source
from nodes.storage.recordings.format import Header, read_header

log = logging.getLogger(__name__)

# The model for each recording of a replay, in order, by the Unix time at which it was started.
RecordedModels = Mapping[float, Model]


def recorded_setups(config: Config, first: Setup, models: RecordedModels) -> dict[float, Setup]:
    """The same for setups. A new one follows `first` wherever the model changes."""
    setups, setup = {}, first
    for started, model in models.items():
        if (model.folder.resolve(), model.card) != (setup.folder, setup.card):
            setup = setup_of(config, model, after=setup)
        setups[started] = setup
    return setups


def recorded_sites(source: Source, first: Setup, setups: Mapping[float, Setup]) -> RecordedSites:
    """Less any procedure or rule for which the model that replays it has no use."""
    source = source.source if isinstance(source, Excerpt) else source
    sites: dict[float, Site] = {}
    previous, site = None, Site()
    for path in source.paths if isinstance(source, RecordedSource) else ():
        header = read_header(path)
        actions = setups.get(header.started, first).card.outcomes
        if (header.config, actions) != previous:
            site = _followable(_site(header, path), source.name, actions)
        sites[header.started], previous = site, (header.config, actions)
    return sites


def _site(header: Header, path: Path) -> Site:
    try:
        return Site.of(header.config)
    except ValidationError as error:
        section = error.errors()[0]["loc"][0]
        raise InputError(
            f"{path} has damaged {section} in its header: copy the file again"
        ) from error


def _followable(site: Site, source: str, actions: Sequence[str]) -> Site:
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
