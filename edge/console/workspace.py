"""The config that a console serves, and the folder in which it keeps its own files."""

import fcntl
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

from edge.config import Config, load_with_model
from edge.console.files import stamp
from engines.dest.model import Model
from engines.disk.private import make_private_folder, make_private_if_public, private_opener
from engines.errors import InputError
from engines.model_folder import CARD


class Loaded(NamedTuple):
    """A config with its model."""

    config: Config
    model: Model
    sha256: str  # of the model


def default_folder(config: Path) -> Path:
    return config.with_suffix(".console")


class Workspace:
    """Follows the config file as it changes. While that is broken, its last good form stands."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self.folder = path.absolute(), folder.absolute()
        self.uploads, self.models, self.cache, self.scratch = (
            self.folder / name for name in ("uploads", "models", "cache", "scratch")
        )
        self.workers = self.folder / "workers.json"  # the names that were typed under Teach
        self.fault: str | None = None
        self._lock, self._loaded = threading.Lock(), self._load()
        self._seen = self._stamps()
        self._claim()

    @property
    def loaded(self) -> Loaded:
        with self._lock:
            if self._seen != (seen := self._stamps()):
                self._seen = seen
                try:
                    self._loaded, self.fault = self._load(), None
                except InputError as error:
                    self.fault = str(error)
            return self._loaded

    @property
    def config(self) -> Config:
        return self.loaded.config

    def as_in_config(self, path: Path) -> str:
        """Relative where it can be, so that the config and the folder can be moved together."""
        inside = path.is_relative_to(self.path.parent)
        return str(path.relative_to(self.path.parent) if inside else path)

    def _load(self) -> Loaded:
        config, model = load_with_model(self.path)
        return Loaded(config, model, model.sha256)

    def _stamps(self) -> tuple[str, str]:
        return stamp(self.path), stamp(self._loaded.model.folder / CARD)

    def _claim(self) -> None:
        """Edits are put in order within one process, so a folder has one console."""
        try:
            make_private_folder(self.folder)
            self._held = open(self.folder / "lock", "ab", opener=private_opener)  # noqa: SIM115
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for left in self.scratch.glob("edge-*"):
                shutil.rmtree(left, ignore_errors=True)
            for folder in (self.uploads, self.models, self.cache, self.scratch):
                make_private_folder(folder)
            self._close_to_others()
        except BlockingIOError as error:
            raise InputError(
                f"another console is using {self.folder}: open its page, or stop it"
            ) from error
        except OSError as error:
            raise InputError(
                f"{self.folder}: {error.strerror}; give a --folder that can be written"
            ) from error

    def _close_to_others(self) -> None:
        """An earlier release left its files open to every user.

        A `--folder` may hold other things too, so there only the console's own are closed.
        """
        if self.folder == default_folder(self.path):
            make_private_if_public(self.folder)
        for path in (self.uploads, self.models, self.cache, self.scratch, self.workers):
            make_private_if_public(path)
