"""The files in the state folder that keep each live camera's background."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from zipfile import BadZipFile

import numpy as np

from engines.disk.atomic import replacing
from engines.disk.private import make_private_folder

if TYPE_CHECKING:
    from engines.pose.health.mount import Mount

log = logging.getLogger(__name__)

FORMAT = 1


class BackgroundFiles:
    """Each file has the `key` of the calibration, or the zones and bins, that it was saved with."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "cameras"

    def save(self, camera: str, key: int, background: Mapping[str, Any]) -> None:
        fields: dict[str, Any] = {"format": FORMAT, "key": key, **background}
        try:
            make_private_folder(self._folder)
            with replacing(self._file(camera)) as draft:
                np.savez_compressed(draft, **fields)
        except OSError as error:
            log.warning("%s: a bump during a restart would go unnoticed: %s", camera, error)

    def restore(self, camera: str, key: int, mount: "Mount") -> None:
        """Gives the mount the stored background, if there is one with this key."""
        if not (file := self._file(camera)).exists():
            return
        try:
            with np.load(file) as stored:
                if stored["format"] == FORMAT and stored["key"] == key:
                    mount.restore(stored)
        except (OSError, ValueError, LookupError, EOFError, BadZipFile, zlib.error) as error:
            mount.accept()
            log.warning("%s is damaged (%s), so the camera's place is learned anew", file, error)

    def _file(self, camera: str) -> Path:
        return self._folder / f"{quote(camera, safe='')[:200]}.npz"
