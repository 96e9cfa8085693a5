"""The config that a console serves, and the folder in which it keeps its own files."""

import fcntl
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.config import Config, load_with_model
from edge.console.files import file_stamp
from engines.dest.model import Model
from engines.disk.private import make_private_folder, make_private_if_public, private_opener
from engines.errors import InputError
from engines.model_folder import CARD


class LoadedConfig(NamedTuple):
    """A config with its model."""

    config: Config
    model: Model
    sha256: str  # of the model


def default_folder(config: Path) -> Path:
    return config.with_suffix(".console")


class Workspace:
    """Reloads the config when its file changes, and keeps the last good one while it is broken."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self.folder = path.absolute(), folder.absolute()
        self.uploads, self.models, self.cache, self.scratch = (
            self.folder / name for name in ("uploads", "models", "cache", "scratch")
        )
        self.studies, self.procedures = self.folder / "studies", self.folder / "procedures"
        self.workers = self.folder / "workers.json"  # the names that were typed under Teach
        self.error: str | None = None  # why the file cannot be loaded as it is now
        self._lock = threading.RLock()
        self._loaded, self._content = self._load()
        self._last_stamps = self._stamps()
        self._lock_folder()

    @property
    def loaded(self) -> LoadedConfig:
        with self._lock:
            if self._last_stamps != (stamps := self._stamps()):
                self._last_stamps = stamps
                try:
                    (self._loaded, self._content), self.error = self._load(), None
                except InputError as error:
                    self.error = str(error)
            return self._loaded

    @property
    def config(self) -> Config:
        return self.loaded.config

    def with_text(self) -> tuple[Config, str]:
        """Returns the last good config, with the text that it was loaded from."""
        with self._lock:
            try:
                return self.config, self._content.decode()
            except UnicodeError as error:
                raise InputError(f"{self.path}: this is not UTF-8 text; save it as that") from error

    def as_in_config(self, path: Path) -> str:
        """Makes a path relative to the config if it can, so that both can be moved together."""
        inside = path.is_relative_to(self.path.parent)
        return str(path.relative_to(self.path.parent) if inside else path)

    def _load(self) -> tuple[LoadedConfig, bytes]:
        while True:
            stamp = file_stamp(self.path)
            config, model = load_with_model(self.path)
            with suppress(FileNotFoundError):  # an editor is replacing it
                content = self.path.read_bytes()
                if stamp == file_stamp(self.path):
                    return LoadedConfig(config, model, model.sha256), content

    def _stamps(self) -> tuple[str, str]:
        return file_stamp(self.path), file_stamp(self._loaded.model.folder / CARD)

    def _lock_folder(self) -> None:
        """Makes the folder and locks it, since edits are serialised only within one process."""
        try:
            make_private_folder(self.folder)
            self._lock_file = open(self.folder / "lock", "ab", opener=private_opener)  # noqa: SIM115
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for left in self.scratch.glob("edge-*"):
                shutil.rmtree(left, ignore_errors=True)
            for folder in (
                self.uploads,
                self.models,
                self.cache,
                self.scratch,
                self.studies,
                self.procedures,
            ):
                make_private_folder(folder)
            self._make_private()
        except BlockingIOError as error:
            raise InputError(
                f"another console is using {self.folder}: open its page, or stop it"
            ) from error
        except OSError as error:
            raise InputError(
                f"{self.folder}: {error.strerror}; give a --folder that can be written"
            ) from error

    def _make_private(self) -> None:
        """Takes other users' access away from the files that an earlier release left open to all.

        A `--folder` may hold other things too, so there only the console's own are closed.
        """
        if self.folder == default_folder(self.path):
            make_private_if_public(self.folder)
        for path in (self.uploads, self.models, self.cache, self.scratch, self.workers):
            make_private_if_public(path)
