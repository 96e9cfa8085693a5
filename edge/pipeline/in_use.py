"""Which config a running pipeline has taken up, so that a file can be compared with it.

The pipeline keeps a digest of each key in its state_dir. Only its own user can read them.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from edge.config import Config
from engines.disk.atomic import replacing
from engines.work.site import Site

FILE = "config-in-use.json"
RELOADED = ("model", "delay", *Site.model_fields)  # the config's keys that a reload takes up

Digests = Mapping[str, str]  # by the config's top-level key


def digests_of(config: Config, model_sha256: str) -> Digests:
    """A model counts by its content, so that new weights in the old folder are a change."""
    return {
        key: hashlib.sha256(repr(_comparable(value)).encode()).hexdigest()
        for key, value in (config.model_dump() | {"model": model_sha256}).items()
    }


def changed_keys(in_use: Digests, wanted: Digests) -> list[str]:
    return [key for key, digest in wanted.items() if in_use.get(key) != digest]


def read_in_use(state_dir: Path) -> Digests | None:
    """The digests of the pipeline that holds the state_dir, or None if they cannot be read."""
    with suppress(OSError, ValueError):
        return dict(json.loads((state_dir / FILE).read_bytes()))
    return None


def write_in_use(state_dir: Path, digests: Digests) -> None:
    """On a full disk there is no file, since an old one would mislead."""
    with suppress(OSError):
        try:
            with replacing(state_dir / FILE) as draft:
                draft.write_text(json.dumps(digests))
        except OSError:
            (state_dir / FILE).unlink()


@contextmanager
def announcing(state_dir: Path, digests: Digests) -> Iterator[None]:
    """Keeps the file for as long as the pipeline runs."""
    write_in_use(state_dir, digests)
    try:
        yield
    finally:
        with suppress(OSError):
            (state_dir / FILE).unlink()


def _comparable(value: Any) -> Any:
    """The value in a form that prints alike wherever it means the same, with its secrets."""
    match value:
        case dict():
            return _comparable(list(value.items()))
        case list() | tuple():
            return [_comparable(own) for own in value]
        case SecretStr():
            return value.get_secret_value()
        case Path():  # two programs may reach one config by different paths
            return os.path.realpath(value)
        case float() if value.is_integer():
            return int(value)
    return value
