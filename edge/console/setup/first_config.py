"""The config that `edge console --run` writes where there is none."""

import json
import os
from pathlib import Path

import yaml

from edge.bench.harness import free_endpoint
from edge.commands.setup.init import READY
from edge.console.setup.yaml_text import YamlText
from engines.errors import InputError
from nodes.sink.publisher import Events

TEXT = """\
# The console changes this file, and keeps what is written here by hand.
model: warehouse
events:
  endpoint: {endpoint}
# Joints alone, so that alerts and cycles can be opened under Review.
record: {{path: {record}, rotate_minutes: {minutes}, max_mb: 2048}}
"""
ROTATE_MINUTES = 10  # a short file opens quickly
DEMO = "demo"


def shifts_path(folder: Path) -> Path:
    return folder / "shifts" / "shift.mcap"


def write_first_config(path: Path, folder: Path, endpoint: str | None = None) -> None:
    """Writes a config with a simulated worker, and the usual endpoint if that is free."""
    record = json.dumps(os.path.relpath(shifts_path(folder), path.parent), ensure_ascii=False)
    text = YamlText(
        TEXT.format(endpoint=endpoint or _endpoint(), record=record, minutes=ROTATE_MINUTES)
    )
    ready = yaml.safe_load((READY / "warehouse.yaml").read_bytes())
    text.set("sources", [ready["sources"][0] | {"name": DEMO}])
    for section in ("bins", "procedures"):  # which go when the simulated worker is removed
        text.set(section, [{"name": one["name"], "source": DEMO} | one for one in ready[section]])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(str(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a config in another folder") from error


def _endpoint() -> str:
    try:
        Events().check()
    except InputError:
        return free_endpoint()
    return Events().endpoint
