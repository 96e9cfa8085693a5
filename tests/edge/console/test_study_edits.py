"""How an edit is merged into a study that others may have changed."""

import pytest

from edge.console.study.edits import StudyEdit, apply_edit
from edge.console.study.saved import CycleSearch, SavedStudy
from engines.errors import InputError
from engines.study.moves import BY_ITEMS
from engines.work.templates.template import POINTS, Template

TEMPLATE = Template(
    steps=[{"name": name, "start": 10 * n} for n, name in enumerate("abc")],
    frames=[[0] * 3 * POINTS] * 30,
)
STUDY = SavedStudy(
    name="job", made=0, recordings=(), pending=None, template=TEMPLATE, step_ids=tuple("abc")
)


def edited(study, step, old, new):
    edit = StudyEdit(id=str(study.revision), searches=0, step=step, old=old, new=new)
    return apply_edit(study, edit)


def test_edits_of_different_fields_and_steps_are_all_kept():
    study = edited(STUDY, "b", {"name": "b"}, {"name": "fit"})
    study = edited(study, "b", {"start": 10}, {"start": 12})
    study = edited(study, "d", None, {"name": "new", "start": 5})
    study = edited(study, "c", {"name": "c", "start": 20}, None)
    study = edited(study, None, {"takt": None}, {"takt": 8})
    assert [(s.name, s.start) for s in study.template.steps] == [("a", 0), ("new", 5), ("fit", 12)]
    assert (study.step_ids, study.takt, study.revision) == (tuple("adb"), 8, 5)


@pytest.mark.parametrize(
    ("step", "old", "new", "status", "why"),
    [
        ("b", {"name": "earlier"}, {"name": "mine"}, 409, "someone else"),
        ("b", {"name": "earlier", "start": 10}, None, 409, "someone else"),
        (None, {"takt": 5}, {"takt": 6}, 409, "someone else"),
        ("e", {"name": "e"}, {"name": "mine"}, 409, "merged into another"),
        ("b", {"start": 10}, {"start": 25}, 409, "beyond its neighbour"),
        ("b", {"start": 10}, {"start": 19}, 400, "'b' must last at least 0.2 s"),
        ("a", {"name": "a"}, None, 400, "first step must start"),
        ("b", {}, {"name": "blind"}, 400, "the old value"),
        ("b", {"name": "b"}, {"name": "two\nlines"}, 400, "name: a name is one line"),
        (None, {"takt": None}, {"takt": 0}, 400, "takt: .* greater than 0"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(step, old, new, status, why):
    with pytest.raises(InputError, match=why) as refused:
        edited(STUDY, step, old, new)
    assert getattr(refused.value, "status", 400) == status


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"searches": 1}, "found again since"),
        ({"pending": CycleSearch()}, "being found again"),
        ({"template": BY_ITEMS, "step_ids": ("a", "b")}, "cannot be merged or split"),
    ],
)
def test_a_split_needs_the_frames_that_its_editor_saw(changes, why):
    with pytest.raises(InputError, match=why):
        edited(STUDY.model_copy(update=changes), "d", None, {"name": "new", "start": 5})
