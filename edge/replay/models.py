"""Finds the models that recordings were made with."""

import logging
from collections.abc import Sequence
from pathlib import Path

from engines.dest.model import Model
from engines.errors import InputError
from engines.stages.setups import RecordedModels
from nodes.storage.recordings.format import ModelIdentity, read_header
from nodes.storage.recordings.series import in_order

log = logging.getLogger(__name__)


def model_for(name: str | None, recordings: Sequence[Path]) -> Model:
    """Open the model that is named, or else the first recording's, or else the default one."""
    if name or not recordings:
        return Model.open(name or "warehouse")
    return _open(read_header(recordings[0]).model, recordings[0])


def choose_models(
    name: str | None, delay: float | None, recordings: Sequence[Path]
) -> tuple[RecordedModels, bool]:
    """Return the model for each recording, and whether all are exactly those that made them.

    A reload or a restart may have changed the model from one recording to the next. A `name` or a
    `delay` that is given overrides the recorded one.
    """
    opened: dict[ModelIdentity, Model] = {}
    models = {}
    for path, header in in_order(recordings, quiet=True).items():
        if header.model not in opened:
            opened[header.model] = model_for(name, [path]).with_delay(delay)
        models[header.started] = opened[header.model]
    return models, all(model.sha256 == recorded.sha256 for recorded, model in opened.items())


def _open(recorded: ModelIdentity, path: Path) -> Model:
    try:
        model = Model.as_recorded(recorded.folder, recorded.sha256, recorded.delay)
    except InputError as error:
        raise InputError(
            f"{path} was made with the model in {recorded.folder}, which is not there: "
            "name one with `model` (--model)"
        ) from error
    if model.sha256 != recorded.sha256:
        log.warning("%s has changed since it made this recording; events may differ", recorded.name)
    return model
