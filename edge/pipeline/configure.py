"""From a config and its model to the Setup that the nodes run with."""

from edge.config import Config
from engines.dest.model import Model
from engines.stages.setups import Setup
from engines.work.site import Site
from nodes.setups import PipelineSetup
from nodes.storage.recordings.format import Header, ModelIdentity


def setup_of(config: Config, model: Model, after: PipelineSetup | None = None) -> PipelineSetup:
    """Makes the setup. Raises InputError if a source cannot give the model's joints."""
    setup = Setup.of(model, Site.of(dict(config)), after)
    for source in (*config.stations, *config.sources):
        source.check_model(model.card)
    header = _header(config, model, setup.number)
    if after and after.header.model.sha256 != header.model.sha256:  # new weights in the old folder
        setup.model_number = setup.number
    return PipelineSetup(**dict(setup), header=header)


def identify(model: Model) -> ModelIdentity:
    folder = model.card.name if model.bundled else str(model.folder.absolute())
    delay = None if model.card.delay == Model.open(folder).card.delay else model.card.delay
    return ModelIdentity(name=model.card.name, folder=folder, sha256=model.sha256, delay=delay)


def _header(config: Config, model: Model, setup: int) -> Header:
    return Header(
        setup=setup,
        model=identify(model),
        sources={name: source.lost_after for name, source in config.event_sources.items()},
        undated=[name for name, source in config.event_sources.items() if not source.dated],
        mountings={one.name: one.camera.mounting for one in config.sources if one.camera},
        config=config.model_dump(mode="json"),
    )
