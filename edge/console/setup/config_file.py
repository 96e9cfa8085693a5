"""Saves the config: checks it, keeps its last version, and has the pipeline take it up.

The file may be edited by hand at any moment, and no such edit is ever lost here.
"""

import glob
import hashlib
import itertools
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from edge.config import Config, ConfigError, load_with_model
from edge.console.errors import HttpError
from edge.console.runner import Runner
from edge.console.setup.pipeline_link import PipelineLink
from edge.console.setup.refusals import in_page_words
from edge.console.setup.text_merge import merge_texts
from edge.console.setup.yaml_text import YamlText
from edge.console.workspace import Workspace
from engines.disk.atomic import replacing
from engines.errors import InputError, PipelineError

# In the console's folder. Each file lasts as long as a version of the config names it.
PASSWORDS, CALIBRATIONS = "camera-{}.password", "station-{}.calibration.json"
LAST_SAVED = "last-saved.yaml"  # by which a later edit by hand is told from the console's own
CHANGED = "someone else has changed the config since you opened it"
IN_THE_WAY = "the file has been edited by hand, and that edit cannot stay if the save is undone"
NO_RECORD = "the console cannot tell whether the file has been edited by hand since it was saved"


def revision_of(text: str | bytes) -> str:
    return hashlib.sha256(text.encode() if isinstance(text, str) else text).hexdigest()[:16]


class ConfigFile:
    """Makes one change to the config at a time, and only to the revision that its editor saw."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._path, self._lock = workspace, workspace.path, threading.Lock()
        self._last_saved = workspace.folder / LAST_SAVED
        self.previous = self._beside("previous")
        self.pipeline = PipelineLink(workspace, runner)

    @property
    def revision(self) -> str:
        return revision_of(_content(self._path) or b"")

    def read(self, revision: str | None = None) -> tuple[Config, str]:
        """Returns the config and its text, and refuses if they are no longer that `revision`."""
        config, text = self._workspace.with_text()
        if self._workspace.error:
            raise HttpError(422, self._workspace.error)
        if revision not in (None, revision_of(text)):
            raise HttpError(409, CHANGED)
        return config, text

    def check(self, text: str) -> Config:
        """Loads `text` from a file beside the config, since its paths are relative to that."""
        folder = self._path.parent
        if not os.access(folder, os.W_OK):
            raise HttpError(409, f"the console may not write in {folder}, so edit the file itself")
        with NamedTemporaryFile(prefix=".edge-draft-", suffix=".yaml", dir=folder) as draft:
            Path(draft.name).write_bytes(text.encode())
            try:
                return load_with_model(Path(draft.name))[0]
            except ConfigError as error:
                raise in_page_words(error, text) from error
            except InputError as error:
                raise InputError(str(error).replace(draft.name, self._path.name)) from error

    def change(self, revision: str | None, edit: Callable[[Config, str], str]) -> dict[str, Any]:
        """Saves what `edit` makes of the config and its text, and says what the pipeline did."""
        with self._editing():
            config, before = self.read(revision)
            return self._save(before, edit(config, before))

    def try_out(self, revision: str, edit: Callable[[Config, str], str]) -> tuple[Config, Config]:
        """Returns the config as it is and as `edit` would make it, and saves nothing."""
        with self._editing():
            config, before = self.read(revision)
            return config, self.check(edit(config, before))

    def set_model(self, model: str) -> dict[str, Any]:
        def edit(_: Config, text: str) -> str:
            (edited := YamlText(text)).set("model", model)
            return str(edited)

        return self.change(None, edit)

    def apply(self, revision: str) -> dict[str, Any]:
        """Has the pipeline take up the file as it is, such as after an edit by hand."""
        with self._editing():
            return self._apply(self.read(revision)[1])

    def restore(self, revision: str | None = None, set_aside: bool = False) -> dict[str, Any]:
        """Undoes the last save, and keeps what has been edited by hand since.

        Where both cannot be had, it refuses unless it may `set_aside` the file as it is. A broken
        file is always set aside, and the last version that loaded takes its place.
        """
        with self._editing():
            good = self._workspace.with_text()[1]
            if self._workspace.error:
                return self._replace_broken(good)
            before, previous = self.read(revision or "")[1], self._previous_text()
            saved = _content(self._last_saved)
            if saved and (undone := self._undone(saved.decode(), previous, before)):
                return self._save(before, undone)
            if not set_aside:
                raise HttpError(412, IN_THE_WAY if saved else NO_RECORD)
            self.check(previous)
            return self._set_aside() | self._save(before, previous)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except yaml.YAMLError as error:
                raise InputError(
                    "this change would break one of the file's YAML anchors: make it in the file"
                ) from error
            finally:
                self._drop_unused_files()

    def _save(self, before: str, text: str) -> dict[str, Any]:
        if text == before:
            return {"pipeline": "unchanged"}
        self.check(text)
        if _content(self._path) != before.encode():
            raise HttpError(409, CHANGED)
        older = {path: _content(path) for path in (self.previous, self._last_saved)}
        self._write(self.previous, before.encode())
        self._write(self._path, text.encode())
        self._write(self._last_saved, text.encode())
        try:
            return self._apply(text)
        except InputError:  # the pipeline has refused it, and runs on as it was
            self._take_back(text, before)
            for path, content in older.items():
                self._write(path, content)
            raise
        except PipelineError as error:
            raise PipelineError(f"the config is saved, but {error}") from error

    def _apply(self, text: str) -> dict[str, Any]:
        try:
            return self.pipeline.apply()
        except ConfigError as error:
            raise in_page_words(error, text) from error

    def _take_back(self, text: str, before: str) -> None:
        """The pipeline may take minutes to refuse, in which the file may be edited."""
        now = (_content(self._path) or b"").decode(errors="replace")
        if not (undone := self._undone(text, before, now)):
            self._set_aside()
        self._write(self._path, (undone or before).encode())

    def _undone(self, saved: str, earlier: str, now: str) -> str | None:
        """The text `now` without the change from `earlier` to `saved`, if that makes a config."""
        if now == saved:
            return earlier
        try:
            merged = merge_texts(saved, earlier, now)
            return merged if merged and self.check(merged) else None
        except InputError:
            return None

    def _replace_broken(self, good: str) -> dict[str, Any]:
        """The text that last loaded may be the broken one, if what it names has gone."""
        text = self._previous_text() if good.encode() == _content(self._path) else good
        self.check(text)
        kept = self._set_aside()
        self._write(self._path, text.encode())
        return kept | self._apply(text)

    def _previous_text(self) -> str:
        if not (content := _content(self.previous)):
            raise HttpError(404, "no earlier version has been kept")
        return content.decode(errors="replace")

    def _set_aside(self) -> dict[str, Any]:
        """Copies the file to a name that the console never writes again."""
        if (content := _content(self._path)) is None:
            return {}
        names = (self._beside(f"edited-{number}") for number in itertools.count(1))
        self._write(copy := next(path for path in names if not path.exists()), content)
        return {"set_aside": copy.name}

    def _beside(self, suffix: str) -> Path:
        return self._path.with_name(f"{self._path.name}.{suffix}")

    def _drop_unused_files(self) -> None:
        """A pipeline that has yet to restart may need any of them, and so may a broken config."""
        if self.pipeline.describe()["restart"] or self._workspace.error:
            return
        set_aside = self._path.parent.glob(f"{glob.escape(self._path.name)}.edited-*")
        named = b"".join(_content(path) or b"" for path in (self._path, self.previous, *set_aside))
        for pattern in (PASSWORDS, CALIBRATIONS):
            for path in self._workspace.folder.glob(pattern.format("*")):
                if path.name.encode() not in named:
                    path.unlink()

    def _write(self, path: Path, content: bytes | None) -> None:
        if content is None:
            path.unlink(missing_ok=True)
            return
        with replacing(path) as draft:
            draft.write_bytes(content)
            if self._path.exists() and path != self._last_saved:
                shutil.copymode(self._path, draft)  # an address in it may hold a password


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
