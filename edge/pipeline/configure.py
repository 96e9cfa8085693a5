"""From a config and its model to the Setup that the nodes run with."""

from collections.abc import Sequence

import numpy as np

from calibration.poses import SOLE_PERSON, Poses
from edge.config import Config
from engines.dest.model import Model
from engines.simulation.worker import Worker
from engines.work.site import Site
from nodes.setups import Setup
from nodes.source import Source
from nodes.storage.recordings.format import Header, ModelIdentity


def setup_of(config: Config, model: Model, after: Setup | None = None) -> Setup:
    """Raises InputError if a source cannot give the joints that the model needs."""
    for source in (*config.stations, *config.sources):
        if source.camera or source in config.stations:  # which give the standard joints alone
            model.card.check_joints(someone(), f"source {source.name}")
    number = after.number + 1 if after else 0
    header = _header(config, model, number)
    folder = model.folder.resolve()
    before = after and (after.folder, after.card, after.header.model.sha256)
    unchanged = before == (folder, model.card, header.model.sha256)
    return Setup(
        number=number,
        model_number=after.model_number if after and unchanged else number,
        folder=folder,
        card=model.card,
        site=Site.of(dict(config)),
        header=header,
    )


def identify(model: Model) -> ModelIdentity:
    folder = model.card.name if model.bundled else str(model.folder.absolute())
    delay = None if model.card.delay == Model.open(folder).card.delay else model.card.delay
    return ModelIdentity(name=model.card.name, folder=folder, sha256=model.sha256, delay=delay)


def someone() -> Poses:
    return Poses(np.zeros(1), [SOLE_PERSON], Worker(0).perform(np.zeros(1))[0])


def _header(config: Config, model: Model, setup: int) -> Header:
    sources: Sequence[Source] = config.sources
    return Header(
        setup=setup,
        model=identify(model),
        sources={name: source.lost_after for name, source in config.emitters.items()},
        undated=[name for name, source in config.emitters.items() if not source.dated],
        mountings={source.name: source.camera.mounting for source in sources if source.camera},
        config=config.model_dump(mode="json"),
    )
