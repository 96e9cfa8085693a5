"""What ties each camera to its place, and the memory of that place across restarts."""

import logging
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zipfile import BadZipFile

import numpy as np

from engines.disk.atomic import replacing
from engines.disk.private import make_private_folder
from engines.pose.health.mount import Mount
from engines.work.site import Site
from nodes.source import Source
from nodes.station import Station

log = logging.getLogger(__name__)

FOLDER = "cameras"  # in the state folder
FORMAT = 1
FIRST_SAVED_AFTER, SAVED_EVERY = 5.0, 3600.0  # seconds on the camera's timeline


class Anchor:
    """A camera is tied to its place by its calibration and its station's, or else by its zones and
    bins. When those are set up anew, the place in which it then hangs is the right one.

    Until then a live camera's background is kept in a file, or a restart would hide a bump.
    """

    def __init__(
        self, source: Source, stations: Sequence[Station], mount: Mount, state_dir: Path | None
    ) -> None:
        assert source.camera
        self._name, self._mount, self._tilt_known = source.name, mount, mount.anchored
        files = [station.calibration for station in stations if source.name in station.sources]
        files += [source.camera.calibration] if source.camera.mounting.height else []
        self._calibrations = [
            str(file.stat().st_mtime_ns) for file in files if file and file.exists()
        ]
        self._file = None
        if state_dir and source.origin == "live":
            self._file = state_dir / FOLDER / f"{quote(source.name, safe='')[:200]}.npz"
        self._key: int | None = None  # a checksum of what ties it; 0 if nothing does
        self._saved, self._interval = math.nan, FIRST_SAVED_AFTER

    def configure(self, site: Site) -> None:
        """At the start, and after each reload."""
        bins = (entry for entry in site.bins if entry.applies_to(self._name))
        drawn = [
            entry.model_dump_json(exclude_defaults=True)
            for entry in (*site.zones_of(self._name), *bins)
        ]
        before, self._key = self._key, zlib.crc32("".join(self._calibrations or drawn).encode())
        self._mount.anchored = bool(self._key) or self._tilt_known
        if before is None:
            self._load()
        elif before != self._key:
            self._mount.accept()
            self._saved, self._interval = math.nan, FIRST_SAVED_AFTER

    def save_if_due(self, t: float) -> None:
        if not (self._file and self._key) or self._mount.is_in_doubt:
            return
        if math.isnan(self._saved):
            self._saved = t
        if abs(t - self._saved) < self._interval or not (background := self._mount.save()):
            return
        self._saved, self._interval = t, SAVED_EVERY
        fields: dict[str, Any] = {"format": FORMAT, "key": self._key, **background}
        try:
            make_private_folder(self._file.parent)
            with replacing(self._file) as draft:
                np.savez_compressed(draft, **fields)
        except OSError as error:
            log.warning("%s: a bump during a restart would go unnoticed: %s", self._name, error)

    def _load(self) -> None:
        if not (self._file and self._key and self._file.exists()):
            return
        try:
            with np.load(self._file) as stored:
                if stored["format"] == FORMAT and stored["key"] == self._key:
                    self._mount.restore(stored)
        except (OSError, ValueError, LookupError, EOFError, BadZipFile, zlib.error) as error:
            self._mount.accept()
            log.warning(
                "%s is damaged (%s), so the camera's place is learned anew", self._file, error
            )
