"""`edge backup`."""

import json
import logging
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.backup import back_up
from edge.commands.flags.common import Json
from edge.config import load_config
from edge.display import printable
from engines.errors import InputError
from nodes.storage.journal import FILE

log = logging.getLogger(__name__)


def backup(
    out: Annotated[
        Path, Argument(metavar="OUT", help=f"The file to write, or a folder for its {FILE}.")
    ],
    config: Annotated[Path, Option(metavar="FILE", help="The pipeline's config.")],
    as_json: Json = False,
) -> None:
    """Copy a pipeline's journal, whole and consistent, even while it runs."""
    state_dir = load_config(config).state_dir
    if os.path.isdir(out):  # noqa: PTH112 (Path.is_dir raises in a folder closed to this user)
        out /= FILE
    if os.path.realpath(out) == os.path.realpath(config):
        raise InputError(f"{out} is the config: name another file for the backup")
    made = back_up(state_dir, out)
    log.info(
        "copied %d events and %d work records from %s", made.events, made.work_records, state_dir
    )
    print(json.dumps({"path": str(out)} | made._asdict()) if as_json else printable(str(out)))
