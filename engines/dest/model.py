"""A model folder: its card, its weights and its step as an ONNX graph."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from engines.dest.card import FORMAT, Card
from engines.errors import InputError
from engines.model_folder import BUNDLED, WEIGHTS, locate, read_card, required

GRAPH = "step.onnx"
MAX_DELAY_S = 5.0


@dataclass(frozen=True)
class Model:
    """An action model's folder, and its card."""

    folder: Path
    card: Card

    @staticmethod
    def open(name: str, beside: Path = Path()) -> Model:
        """Opens the bundled model of this name, or else the folder at this path from `beside`."""
        folder = locate(name, beside)
        cure = "Give a folder that `edge train dest` wrote, or the bundled model 'warehouse'"
        card = read_card(folder, Card, FORMAT, "the card of an action model", cure)
        for part in [WEIGHTS] if card.shape.pytorch_only else [WEIGHTS, GRAPH]:
            required(folder / part)
        return Model(folder, card)

    @staticmethod
    def as_recorded(name: str, sha256: str, delay: float | None = None) -> Model:
        """Opens the model that made a recording, which may since have been renamed NAME-1."""
        model = Model.open(name)
        earlier = sorted(BUNDLED.glob(f"{name}-*")) if model.bundled else []
        for one in (model, *(Model.open(folder.name) for folder in earlier)):
            with suppress(InputError):
                if (delayed := one.with_delay(delay)).sha256 == sha256:
                    return delayed
        return model.with_delay(delay)

    def with_delay(self, seconds: float | None) -> Model:
        """Returns this model with its delay set to `seconds`, rounded down to whole steps."""
        if seconds is None:
            return self
        card, decoding = self.card, self.card.decoding
        least = decoding.look_ahead / card.rate
        if not least - 1e-6 <= seconds <= MAX_DELAY_S:
            raise InputError(
                f"a delay of {seconds:g} s is not possible: {card.name} looks {least:g} s ahead, "
                f"so give {least:g} to {MAX_DELAY_S:g}, or train a model with a shorter --delay"
            )
        lag = int(seconds * card.rate + 1e-3) - decoding.look_ahead
        decoding = decoding.model_copy(update={"lag": lag})
        return Model(self.folder, card.model_copy(update={"decoding": decoding}))

    @property
    def sha256(self) -> str:
        """A hash of all that decides the events: the weights and the decoder's settings."""
        digest = hashlib.sha256((self.folder / WEIGHTS).read_bytes())
        decoding = self.card.decoding
        unused = set() if decoding.least_confidence else {"least_confidence"}  # format 1 lacks it
        digest.update(decoding.model_dump_json(exclude=unused).encode())
        return digest.hexdigest()

    @property
    def bundled(self) -> bool:
        return self.folder.parent == BUNDLED

    @property
    def graph(self) -> Path:
        return self.folder / GRAPH

    def weights(self) -> dict[str, NDArray[np.float32]]:
        try:
            return load_file(self.folder / WEIGHTS)
        except SafetensorError as error:
            raise InputError(f"{self.folder / WEIGHTS} is damaged ({error}): restore it") from error
