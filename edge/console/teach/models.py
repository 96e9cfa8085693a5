"""The models that were taught here, and which one the config names."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.console.errors import HttpError
from edge.console.files import read_json, write_json
from edge.console.setup.config_file import ConfigFile
from edge.console.workspace import Workspace
from engines.dest.model import Model
from engines.errors import InputError

TRAINING_SUMMARY = "lesson.json"  # in a model's folder: what it learned from, and its scores
BUNDLED = "warehouse"


def learned_from(model: Model) -> list[str]:
    """Lists the identities of the takes that this model, or one that it grew from, learned here."""
    return list(read_json(model.folder / TRAINING_SUMMARY, {}).get("learned", []))


class Models:
    """Puts a model to use, and remembers those before it."""

    def __init__(self, workspace: Workspace, config_file: ConfigFile) -> None:
        self._workspace, self._config_file = workspace, config_file
        self._history = workspace.folder / "earlier-models.json"

    def next_folder(self) -> Path:
        """Returns a folder whose name was never used, since recordings name their model."""
        counter = self._workspace.folder / "models-taught.json"
        names = (
            re.fullmatch(r"site-(\d+)", path.name) for path in self._workspace.models.iterdir()
        )
        number = max([read_json(counter, 0), *(int(name[1]) for name in names if name)]) + 1
        write_json(counter, number)
        return self._workspace.models / f"site-{number}"

    def taught(self) -> list[dict[str, Any]]:
        """Lists the taught models with their summaries, the newest first."""
        found, in_use = [], self._workspace.loaded.model.folder.resolve()
        for folder in self._workspace.models.iterdir():
            with suppress(InputError, OSError):
                if summary := read_json(folder / TRAINING_SUMMARY):
                    shown = {
                        "name": folder.name,
                        "made": (folder / TRAINING_SUMMARY).stat().st_mtime,
                    }
                    found.append(summary | shown | {"in_use": folder.resolve() == in_use})
        return sorted(found, key=lambda model: -model["made"])

    @property
    def earlier(self) -> list[str]:
        """The models that were in use before, as the config named them, the latest last."""
        return [
            name for name in read_json(self._history, []) if name != self._workspace.config.model
        ]

    def use(self, name: str) -> dict[str, Any]:
        chosen = BUNDLED if name == BUNDLED else self._workspace.as_in_config(self._folder(name))
        return self._switch(chosen, [*self.earlier, self._workspace.config.model])

    def go_back(self) -> dict[str, Any]:
        if not (earlier := self.earlier):
            raise HttpError(409, "no other model has been in use")
        return self._switch(earlier[-1], earlier[:-1])

    def delete(self, name: str) -> None:
        folder = self._folder(name)
        if folder.resolve() == self._workspace.loaded.model.folder.resolve():
            raise HttpError(409, "this model is in use: put another to use first")
        shutil.rmtree(folder)
        gone = self._workspace.as_in_config(folder)
        write_json(self._history, [one for one in self.earlier if one != gone])

    def _folder(self, name: str) -> Path:
        if name not in (model["name"] for model in self.taught()):
            raise HttpError(404, "there is no such model")
        return self._workspace.models / name

    def _switch(self, model: str, history: list[str]) -> dict[str, Any]:
        outcome = self._config_file.set_model(model)
        write_json(self._history, history)
        return outcome
