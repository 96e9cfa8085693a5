"""Reads the text of a calibration, whichever its format."""

from pathlib import Path

from engines.errors import InputError

MAX_BYTES = 2**24  # Caliscope's config.toml may hold every corner of the board that it saw


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_text(path: Path, cure: str) -> str:
    """`cure` says how to get a file that is missing."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {cure}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text; save it as that") from error
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: a calibration is at most {MAX_BYTES} bytes; is this one?")
    return text
