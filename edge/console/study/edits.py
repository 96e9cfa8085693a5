"""One edit of a study, and how it is merged with those that others have made meanwhile."""

from typing import Any

from pydantic import ValidationError

from edge.console.edit_ids import Id, with_id
from edge.console.errors import HttpError
from edge.console.study.saved import SavedStudy, Takt
from engines.errors import InputError
from engines.settings import Name, Settings
from engines.work.templates.template import Template, TemplateStep

TAKEN = "someone else has changed it meanwhile"

Fields = dict[str, Any]


class StudyEdit(Settings):
    """Changes some fields of one step, or of the study, from `old` to `new`.

    With no `old` it adds a step, which splits the one before. With no `new` it removes one, which
    merges it into the one before.
    """

    id: Id
    searches: int  # as in the study that its editor saw
    step: Id | None = None
    old: Fields | None
    new: Fields | None


class _StudyFields(Settings):
    name: Name
    takt: Takt | None


def steps_by_id(study: SavedStudy) -> dict[str, Fields]:
    steps = study.template.steps if study.template else ()
    return {key: step.model_dump() for key, step in zip(study.step_ids, steps, strict=True)}


def apply_edit(study: SavedStudy, edit: StudyEdit) -> SavedStudy:
    """Returns the edited study, or the same one if it has this edit already.

    An edit of a field that is no longer as its editor saw it is refused with the status 409.
    """
    if edit.id in study.edit_ids:
        return study
    try:
        changes = _edit_step(study, edit.step, edit) if edit.step else _edit_study(study, edit)
    except ValidationError as error:
        fault = error.errors()[0]
        field = [part for part in fault["loc"] if isinstance(part, str)][-1:]
        raise InputError(": ".join([*field, fault["msg"].removeprefix("Value error, ")])) from error
    changes["edit_ids"] = with_id(study.edit_ids, edit.id)
    return study.model_copy(update=changes | {"revision": study.revision + 1})


def _edit_study(study: SavedStudy, edit: StudyEdit) -> Fields:
    current = study.model_dump(include={*_StudyFields.model_fields})
    return _StudyFields.model_validate(_merged(current, edit) or {}).model_dump()


def _edit_step(study: SavedStudy, key: str, edit: StudyEdit) -> Fields:
    if study.pending:
        raise HttpError(409, "the cycle is being found again")
    if not study.template or edit.searches != study.searches:
        raise HttpError(409, "the cycle has been found again since, with other steps")
    steps = steps_by_id(study)
    merged = _merged(steps.get(key), edit)
    if not study.template.frames and not (merged and key in steps):
        raise InputError("steps that are told by things taken and put cannot be merged or split")
    edited = {
        one: TemplateStep.model_validate(own) for one, own in (steps | {key: merged}).items() if own
    }
    order = sorted(edited, key=lambda one: edited[one].start)
    if [one for one in order if one in steps] != [one for one in steps if one in edited]:
        raise HttpError(409, "a step cannot start beyond its neighbour, which has been moved")
    if len(order) < 2:
        raise InputError("a cycle has two steps or more")
    fields = dict(study.template) | {"steps": [edited[one] for one in order]}
    return {"template": Template.model_validate(fields), "step_ids": tuple(order), "fault": None}


def _merged(current: Fields | None, edit: StudyEdit) -> Fields | None:
    """Returns the fields as the edit leaves them."""
    old, new = edit.old, edit.new
    if old is not None and new is not None and old.keys() != new.keys():
        raise InputError("an edit must give the old value of each field that it changes")
    if not (_has(current, old) or _has(current, new)):
        raise HttpError(409, TAKEN if current else "that step has been merged into another")
    return None if new is None else (current or {}) | new


def _has(current: Fields | None, fields: Fields | None) -> bool:
    if current is None or fields is None:
        return current is fields
    return fields.items() <= current.items()
