"""Puts a study's steps to use. The config names a copy, which no edit or deletion reaches."""

import secrets
import shutil
from pathlib import Path
from typing import Any

from edge.config import Config
from edge.console.errors import HttpError
from edge.console.setup.config_file import ConfigFile
from edge.console.setup.draft import with_procedure
from edge.console.study.saved import SavedStudy
from edge.console.workspace import Workspace
from engines.disk.atomic import replacing_files
from engines.errors import InputError
from engines.settings import Name, Settings, unknown


class ProcedureRequest(Settings):
    """Where to follow a study's steps, with the revisions of what its editor saw."""

    name: Name
    source: str
    revision: int
    config_revision: str


def put_to_use(
    workspace: Workspace,
    config_file: ConfigFile,
    key: str,
    study: SavedStudy,
    asked: ProcedureRequest,
) -> dict[str, Any]:
    """Saves the config with the procedure, and returns what became of the pipeline."""
    if study.revision != asked.revision:
        raise HttpError(409, "someone else has just changed this study: look at it again")
    if not (template := study.template):
        raise HttpError(409, "this study has no cycle to follow: mark one")
    copy = workspace.procedures / f"{key}-{secrets.token_hex(4)}"

    def edit(config: Config, text: str) -> str:
        if asked.source not in config.event_sources:
            raise InputError(unknown("station", asked.source, config.event_sources))
        with replacing_files(copy) as drafts:
            template.write(drafts)
        entry = {"name": asked.name, "source": asked.source, "study": workspace.as_in_config(copy)}
        return with_procedure(config, text, entry | ({"takt": study.takt} if study.takt else {}))

    try:
        return config_file.change(asked.config_revision, edit)
    finally:
        if copy.name.encode() not in workspace.path.read_bytes():
            shutil.rmtree(copy, ignore_errors=True)


def uses_of(config: Config, key: str, study: SavedStudy) -> list[dict[str, Any]]:
    """Lists the config's procedures that came from a study, and whether it has changed since."""
    return [
        {"name": one.name, "source": one.source, "is_current": one.template == study.template}
        for one in config.procedures
        if one.study and Path(one.study).name.startswith(f"{key}-")
    ]
