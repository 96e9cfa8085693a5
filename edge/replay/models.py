"""Finds the models that recordings were made with."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.pipeline.recorded import RecordedModels
from engines.dest.model import Model
from engines.errors import InputError
from nodes.storage.recordings.format import ModelIdentity, read_header
from nodes.storage.recordings.series import in_order

log = logging.getLogger(__name__)


def model_for(name: str | None, recordings: Sequence[Path]) -> Model:
    """The one that is named, or else the first recording's, or else the default."""
    if name or not recordings:
        return Model.open(name or "warehouse")
    return _open(read_header(recordings[0]).model, recordings[0])


@dataclass(frozen=True)
class ReplayModels:
    """A reload or a restart may have changed the model from one recording to the next."""

    recorded: RecordedModels
    are_as_recorded: bool

    @property
    def first(self) -> Model | None:
        return next(iter(self.recorded.values()), None)

    def known_to_all(self, actions: Sequence[str]) -> list[str]:
        others = [model.card.outcomes for model in self.recorded.values()]
        return [name for name in actions if all(name in one for one in others)]


def choose_models(
    name: str | None, delay: float | None, recordings: Sequence[Path]
) -> ReplayModels:
    """Each recording's own, except for a `name` or a `delay` that is given."""
    opened: dict[ModelIdentity, Model] = {}
    recorded, are_as_recorded = dict[float, Model](), True
    for path, header in in_order(recordings, quiet=True).items():
        if (key := header.model) not in opened:
            opened[key] = model_for(name, [path]).with_delay(delay)
            are_as_recorded &= opened[key].sha256 == header.model.sha256
        recorded[header.started] = opened[key]
    return ReplayModels(recorded, are_as_recorded)


def _open(recorded: ModelIdentity, path: Path) -> Model:
    try:
        model = Model.as_recorded(recorded.folder, recorded.sha256, recorded.delay)
    except InputError as error:
        raise InputError(
            f"{path} was made with the model in {recorded.folder}, which is not there: "
            "name one with --model"
        ) from error
    if model.sha256 != recorded.sha256:
        log.warning("%s has changed since it made this recording; events may differ", recorded.name)
    return model
