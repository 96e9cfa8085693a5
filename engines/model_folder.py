"""Finds and reads a model's folder, of either kind: a card, weights and an ONNX graph."""

import json
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from engines.errors import InputError
from engines.settings import describe_faults

BUNDLED = Path(__file__).with_name("bundled")
CARD, WEIGHTS = "card.json", "weights.safetensors"

AnyCard = TypeVar("AnyCard", bound=BaseModel)


def locate(model: str | Path, beside: Path = Path()) -> Path:
    """The folder of `model`: a bundled model's name, or a path relative to `beside`."""
    bundled = [card.parent.name for card in BUNDLED.glob(f"*/{CARD}")]
    return BUNDLED / model if model in bundled else beside / Path(model).expanduser()


def is_ddskel(model: str | Path) -> bool:
    try:
        return json.loads((locate(model) / CARD).read_bytes())["kind"] == "ddskel"
    except (OSError, ValueError, LookupError, TypeError):
        return False


def read_card(folder: Path, card: type[AnyCard], newest: int, what: str, cure: str) -> AnyCard:
    """Reads a card of a format up to `newest`. `what` and `cure` word the error message."""
    try:
        fields = dict(json.loads((folder / CARD).read_bytes()))
        if fields.get("format", newest) > newest:
            raise InputError(f"{folder} has model format {fields['format']}: upgrade edge")
        return card.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"model: there is no {folder / CARD}. {cure}") from None
    except ValidationError as error:
        cause = describe_faults(error)[0]
    except OSError as error:
        cause = str(error)
    except (ValueError, TypeError) as error:
        cause = f"Invalid JSON: {error}"
    raise InputError(f"{folder / CARD} is not {what} ({cause}). {cure}")


def required(file: Path) -> Path:
    if not file.is_file():
        raise InputError(
            f"{file} is missing: copy the whole model folder, or finish a training that was stopped"
        )
    return file


def prepare_out(out: Path, *, for_ddskel: bool) -> None:
    """Refuses a folder that cannot take a new model, before the training and not after."""
    if (out / CARD).exists() and is_ddskel(out.absolute()) != for_ddskel:
        raise InputError(f"--out {out} holds another kind of model: choose another folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}; choose another folder") from error
