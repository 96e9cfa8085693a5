"""The console's small JSON files, and telling when any file has changed."""

import json
from pathlib import Path
from typing import Any

from engines.disk.atomic import replacing
from engines.errors import InputError


def stamp(path: Path) -> str:
    """Differs whenever the file has been written or replaced. Empty if there is none."""
    try:
        found = path.stat()
    except OSError:
        return ""
    return f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}"


def read_json(path: Path, otherwise: Any = None) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return otherwise
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}): restore it, or delete it") from error


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content))
