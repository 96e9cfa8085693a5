"""Keeps what an engineer has made of a template when its folder is studied again."""

import logging
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from edge.studies.summary import has_edited_template, template_digest
from engines.errors import InputError
from engines.work.templates.template import FILE, Template

log = logging.getLogger(__name__)


def edited_template(folder: Path) -> Template | None:
    """The folder's template, if someone has edited it and it can be read."""
    with suppress(InputError):
        return Template.read(folder) if has_edited_template(folder) else None
    return None


def back_up_edits(folder: Path, replacement: Template | None) -> None:
    """Copies an edited template into a folder of its own, unless `replacement` is the same."""
    if not has_edited_template(folder) or (replacement and replacement == edited_template(folder)):
        return
    for backup in (folder / f"edited-{number}" for number in count(1)):
        if not backup.exists():
            backup.mkdir()
            shutil.copyfile(folder / FILE, backup / FILE)
        if (backup / FILE).is_file() and template_digest(backup) == template_digest(folder):
            log.warning(
                "%s had been edited, and is now in %s. To time these files by its steps, give "
                "that folder as `template` (--template)",
                *(folder / FILE, backup),
            )
            return
