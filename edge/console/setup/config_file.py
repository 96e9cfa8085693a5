"""Saves the config: checks it, keeps its last version, and has the pipeline reload it."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from edge.config import Config, load_with_model
from edge.console.errors import HttpError
from edge.console.runner import Runner
from edge.console.setup.yaml_text import YamlText
from edge.console.workspace import Workspace
from edge.pipeline.control import NotRunning, request_reload
from engines.disk.atomic import replacing
from engines.errors import InputError

PASSWORDS = "camera-{}.password"  # in the console's folder


def revision_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class ConfigFile:
    """Makes one change to the config at a time, and only to the revision that its editor saw."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner, self._lock = workspace, runner, threading.Lock()
        self.previous = workspace.path.with_name(f"{workspace.path.name}.previous")

    def read(self, revision: str | None = None) -> tuple[Config, str]:
        """Returns the config and its text, and refuses if they are no longer that `revision`."""
        text, config = _text(self._workspace.path), self._workspace.config
        if revision not in (None, revision_of(text)):
            raise HttpError(409, "someone else has changed the config since you opened it")
        if self._workspace.error:
            raise HttpError(422, self._workspace.error)
        return config, text

    def check(self, text: str) -> Config:
        """Loads `text` from a file beside the config, since its paths are relative to that."""
        path = self._workspace.path
        if not os.access(path.parent, os.W_OK):
            raise HttpError(
                409, f"the console may not write in {path.parent}, so edit the file itself"
            )
        with NamedTemporaryFile(prefix=".edge-draft-", suffix=".yaml", dir=path.parent) as draft:
            Path(draft.name).write_bytes(text.encode())
            try:
                return load_with_model(Path(draft.name))[0]
            except InputError as error:
                why = re.sub(rf"{re.escape(draft.name)}(:\d+)?: ", "", str(error))
                raise InputError(_with_names(why, text)) from error

    def change(self, revision: str | None, edit: Callable[[Config, str], str]) -> dict[str, Any]:
        with self._lock:
            try:
                return self._save(edit(*self.read(revision)))
            except yaml.YAMLError as error:
                raise InputError(
                    "this change would break one of the file's YAML anchors: make it in the file"
                ) from error
            finally:
                self._drop_unused_passwords()

    def set_model(self, model: str) -> dict[str, Any]:
        def edit(_: Config, text: str) -> str:
            (edited := YamlText(text)).set("model", model)
            return str(edited)

        return self.change(None, edit)

    def restore(self, revision: str | None = None) -> dict[str, Any]:
        """Puts the previous version back. With no `revision`, it replaces only a broken config."""
        with self._lock:
            if not self.previous.exists():
                raise HttpError(404, "no earlier version has been kept")
            if self._workspace.loaded and not self._workspace.error:
                self.read(revision or "")
            return self._save(_text(self.previous))

    def _save(self, text: str) -> dict[str, Any]:
        path = self._workspace.path
        if text == (before := _text(path)):
            return {"pipeline": "unchanged"}
        self.check(text)
        older = self.previous.read_bytes() if self.previous.exists() else None
        self._write(self.previous, before.encode())
        self._write(path, text.encode())
        try:
            return self._reload_pipeline()
        except InputError:  # the pipeline has refused it, and runs on as it was
            self._write(path, before.encode())
            self._write(self.previous, older or before.encode())
            raise

    def _drop_unused_passwords(self) -> None:
        versions = filter(Path.exists, (self._workspace.path, self.previous))
        named = b"".join(path.read_bytes() for path in versions)
        for path in self._workspace.folder.glob(PASSWORDS.format("*")):
            if path.name.encode() not in named:
                path.unlink()

    def _write(self, path: Path, content: bytes) -> None:
        with replacing(path) as draft:
            draft.write_bytes(content)
            shutil.copymode(self._workspace.path, draft)  # an address in it may hold a password

    def _reload_pipeline(self) -> dict[str, Any]:
        runner = self._runner
        try:
            if not (waiting := request_reload(self._workspace.path)):
                return {"pipeline": "reloaded"}
            if not runner.is_running:
                return {"pipeline": "needs_restart", "keys": waiting}
        except NotRunning:
            if not runner.allowed or runner.describe() == {"state": "stopped"}:
                return {"pipeline": "not_running"}
        runner.restart()
        return {"pipeline": "restarted"}


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text; save it as that") from error


def _with_names(why: str, text: str) -> str:
    """Rewrites an error to give an entry's name, as the page does, in place of its index."""
    if place := re.match(r"(source|zone|bin|procedure|rule)s\[(\d+)\][^:]*", why):
        entries = yaml.load(text, yaml.BaseLoader).get(f"{place[1]}s", [])
        for entry in entries[int(place[2]) :][:1]:
            return f"the {place[1]} {entry.get('name')!r}{why[place.end() :]}"
    return why
