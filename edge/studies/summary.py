"""study.json: what a later study needs to know of the one in a folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from edge.studies.figures.yamazumi import YamazumiRow
from engines.errors import InputError
from engines.work.templates import template
from engines.work.templates.template import Template

FILE = "study.json"


class StudySummary(BaseModel, allow_inf_nan=False):
    """The study as one station of a line, and whether its template is still as it was found."""

    stack: Sequence[YamazumiRow] = Field(max_length=template.MAX_STEPS + 1)
    step_starts: Sequence[int]  # of the template by which the stack was timed
    found_template: str | None  # the file's SHA-256, unless a person had given or changed it


def template_digest(folder: Path) -> str:
    return hashlib.sha256((folder / template.FILE).read_bytes()).hexdigest()


def has_edited_template(folder: Path) -> bool:
    """Whether the folder has a template that a study of the same files may not give again."""
    if not (folder / template.FILE).is_file():
        return False
    try:
        return _read(folder).found_template != template_digest(folder)
    except InputError:
        return True


def read_stations(folders: Sequence[Path], own_name: str) -> list[YamazumiRow]:
    """The stacks of other studies. Each is named by its folder, or by its path if that is taken."""
    names, rows = {own_name}, []
    for folder in dict.fromkeys(folders):
        name = next((n for n in (folder.resolve().name, str(folder)) if n not in names), None)
        if name is None:
            raise InputError(f"{folder} has the name of another station; give its whole path")
        names.add(name)
        rows += [row._replace(station=name) for row in _current_stack(folder)]
    return rows


def _current_stack(folder: Path) -> list[YamazumiRow]:
    """The stack, with the names and marks that its steps have been given since it was timed."""
    summary, steps = _read(folder), Template.read(folder).steps
    if not sum(row.seconds for row in summary.stack) > 0:
        raise InputError(f"the study in {folder} has no timed cycle; leave that station out")
    if [step.start for step in steps] != list(summary.step_starts):
        raise InputError(
            f"the steps in {folder / template.FILE} have been moved since they were timed; study "
            f"that station's files again with `template` (--template) {folder}"
        )
    edited = [
        row._replace(step=step.name, adds_value=step.adds_value)
        for row, step in zip(summary.stack, steps, strict=False)
    ]
    return [*edited, *summary.stack[len(steps) :]]


def _read(folder: Path) -> StudySummary:
    path, cure = folder / FILE, "give the folder of an `edge study` that found a cycle"
    try:
        return StudySummary.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {cure}") from error
    except ValidationError as error:
        raise InputError(f"{path} is damaged, or no study's; {cure}") from error
