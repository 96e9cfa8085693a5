"""The table that `--rename` names."""

from pathlib import Path

from engines.errors import InputError
from nodes.capture.takes import read_columns


def read_renaming(path: Path | None) -> dict[str, str]:
    names: dict[str, str] = {}
    for line, (old, new) in read_columns(path, "from", "to") if path else ():
        if not old or not new:
            raise InputError(f"{path}:{line}: fill in both `from` and `to`, or delete the row")
        if names.setdefault(old, new) != new:
            raise InputError(f"{path}:{line}: {old!r} is already {names[old]!r}; keep one row")
    return names
