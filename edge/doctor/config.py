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
from nodes.storage.journal import FILE, RESERVE_BYTES

MB = 2**20


def check_config(config: Config, folder: Path) -> Iterator[Finding]:
    """Makes the checks that `edge run` makes before it starts. `folder` holds the config file."""
    yield from _run_check("model", config.model, lambda: config.open_model(folder).weights())
    if is_locked(config.state_dir):
        found = "this config's pipeline is running, and holds its sources and ports"
        yield Finding("ports", "note", found, "Look at it with `edge top`, or stop it")
        return
    for source in (*config.sources, *config.stations):
        yield from _run_check("source", source.name, source.check)
    yield from _run_check("ports", f"{config.events.endpoint} is free", config.events.check)
    for name, section in config:
        if name not in ("events", "record") and hasattr(section, "check"):
            yield from _run_check(name, "its settings can be used", section.check)


def check_folders(config: Config) -> Iterator[Finding]:
    yield from _check_folder(config.state_dir, f"{FILE}*", "state_dir", config.journal.max_mb)
    if record := config.record:
        series = f"{glob.escape(record.path.stem)}*{record.path.suffix}"
        yield from _check_folder(record.path.parent, series, "record.path", record.max_mb)


def _check_folder(folder: Path, files: str, key: str, max_mb: float) -> Iterator[Finding]:
    """Checks access and free space. `files` matches edge's files there; `key` is the setting."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and may_write(nearest)):
        found = f"{folder} cannot be written, because of {nearest}"
        yield Finding("permissions", "fault", found, f"Make it this user's folder, or set {key}")
        return
    own = sorted(folder.glob(files))
    if denied := [file for file in own if not may_write(file)]:
        cure = f"sudo chown -R $USER {folder}, or run as its owner"
        yield Finding("permissions", "fault", f"{denied[0]} cannot be written", cure)
    else:
        yield Finding("permissions", "ok", f"{folder} can be written")

    free, used = shutil.disk_usage(nearest).free, sum(file.stat().st_size for file in own)
    found = f"{free / MB:,.0f} MB are free for {folder}"
    if free < 2 * RESERVE_BYTES:
        yield Finding("disk", "fault", found, f"Make room, or set {key} to another disk")
    elif free + used < max_mb * MB:
        found += f", which may grow to {max_mb:,.0f} MB"
        yield Finding("disk", "warning", found, "Make room, or lower its `max_mb`")
    else:
        yield Finding("disk", "ok", found)


def _run_check(check: str, if_ok: str, attempt: Callable[[], object]) -> Iterator[Finding]:
    """Calls `attempt`, and yields its InputError or its warnings, which state their own cure."""
    logger, captured = logging.getLogger(), BufferingHandler(capacity=1000)
    captured.setLevel(logging.WARNING)
    handlers, logger.handlers = logger.handlers, [captured]
    try:
        attempt()
        findings = [Finding(check, "warning", record.getMessage()) for record in captured.buffer]
    except InputError as error:
        findings = [Finding(check, "fault", str(error))]
    finally:
        logger.handlers = handlers
    yield from findings or [Finding(check, "ok", if_ok)]
