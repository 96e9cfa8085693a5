"""Checks of what a config asks for: its model, sources, ports and folders."""

import glob
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from logging.handlers import BufferingHandler
from pathlib import Path

from edge.config import Config
from edge.doctor.finding import Finding
from edge.doctor.machine import may_write
from edge.pipeline.state_dir import is_locked
from engines.errors import InputError
from nodes.storage.journal import FILE, RESERVE

MB = 2**20


def check_config(config: Config, folder: Path) -> Iterator[Finding]:
    """All the checks that `edge run` makes before it starts. `folder` is the config's."""
    yield from _trying("model", config.model, lambda: config.open_model(folder).weights())
    if is_locked(config.state_dir):
        found = "this config's pipeline is running, and holds its sources and ports"
        yield Finding("ports", "note", found, "Look at it with `edge top`, or stop it")
        return
    for source in (*config.sources, *config.stations):
        yield from _trying("source", source.name, source.check)
    yield from _trying("ports", f"{config.events.endpoint} is free", config.events.check)
    for name, section in config:
        if name not in ("events", "record") and hasattr(section, "check"):
            yield from _trying(name, "its settings can be used", section.check)


def check_folders(config: Config) -> Iterator[Finding]:
    yield from _folder(config.state_dir, f"{FILE}*", "state_dir", config.journal.max_mb)
    if record := config.record:
        series = f"{glob.escape(record.path.stem)}*{record.path.suffix}"
        yield from _folder(record.path.parent, series, "record.path", record.max_mb)


def _folder(folder: Path, files: str, key: str, grows_to_mb: float) -> Iterator[Finding]:
    """`files` is a pattern for what edge writes there, and `key` the setting that names it."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and may_write(nearest)):
        found = f"{folder} cannot be written, because of {nearest}"
        yield Finding("permissions", "fault", found, f"Make it this user's folder, or set {key}")
        return
    own = sorted(folder.glob(files))
    if closed := [file for file in own if not may_write(file)]:
        cure = f"sudo chown -R $USER {folder}, or run as its owner"
        yield Finding("permissions", "fault", f"{closed[0]} cannot be written", cure)
    else:
        yield Finding("permissions", "ok", f"{folder} can be written")

    free, held = shutil.disk_usage(nearest).free, sum(file.stat().st_size for file in own)
    found = f"{free / MB:,.0f} MB are free for {folder}"
    if free < 2 * RESERVE:
        yield Finding("disk", "fault", found, f"Make room, or set {key} to another disk")
    elif free + held < grows_to_mb * MB:
        found += f", which may grow to {grows_to_mb:,.0f} MB"
        yield Finding("disk", "warning", found, "Make room, or lower its `max_mb`")
    else:
        yield Finding("disk", "ok", found)


def _trying(check: str, well: str, attempt: Callable[[], object]) -> Iterator[Finding]:
    """Each error and warning of edge's own holds its cure."""
    logger, heard = logging.getLogger(), BufferingHandler(capacity=1000)
    heard.setLevel(logging.WARNING)
    usual, logger.handlers = logger.handlers, [heard]
    try:
        attempt()
        findings = [Finding(check, "warning", record.getMessage()) for record in heard.buffer]
    except InputError as error:
        findings = [Finding(check, "fault", str(error))]
    finally:
        logger.handlers = usual
    yield from findings or [Finding(check, "ok", well)]
