"""Reads and writes the console's small JSON files, and detects changes to any file."""

import json
from pathlib import Path
from typing import Any

from engines.disk.atomic import replacing
from engines.errors import InputError


def file_stamp(path: Path) -> str:
    """Returns text that changes whenever the file is written or replaced, or "" if it is absent."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def read_json(path: Path, default: Any = None) -> Any:
    """Returns the file's content, or `default` if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}): restore it, or delete it") from error


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content))
