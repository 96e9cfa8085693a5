"""The joints in one of edge's own recordings, for `convert`, `train` and `eval`."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from calibration.poses import Poses
from engines.errors import InputError
from nodes.capture.recorded import recorded_sources
from nodes.files.hints import Hints

log = logging.getLogger(__name__)


def warn_of_unused(hints: Hints) -> None:
    if given := [name for name, value in hints if value is not None]:
        log.warning(
            "%s: not applied to an .mcap recording, whose joints are as they were understood live",
            ", ".join(given),
        )


def read(path: Path, hints: Hints) -> Iterator[Poses]:
    """Reads one source after another. If there are several, a person is called SOURCE/PERSON."""
    warn_of_unused(hints)
    sources = recorded_sources([path], speed=None)

    def poses() -> Iterator[Poses]:
        empty = True
        for source in sources:
            for reading in source.stream():
                if isinstance(reading, Poses):
                    names = [f"{source.name}/{person}" for person in reading.person]
                    yield replace(reading, person=names) if len(sources) > 1 else reading
                    empty = False
        if empty:
            raise InputError(f"{path} holds no frame: its sources gave none while it was recorded")

    return poses()
