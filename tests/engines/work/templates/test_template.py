"""template.json, which people edit, and the configs that name it."""

import json

import pytest

from edge.config import load_config
from engines.errors import InputError
from engines.study.moves import BY_ITEMS
from engines.work.templates.template import FILE, MAX_FILE_BYTES, Template, TemplateStep

STEPS = [TemplateStep(name="Stück holen"), TemplateStep(name="fit", start=3, adds_value=True)]
TEMPLATE = Template(steps=STEPS, frames=[[1, None, -3] * 6] * 6)
CONFIG = "sources: [{name: a, kind: simulated}]\nprocedures: [{name: p, study: job}]"


def edited(**changes):
    return json.dumps(TEMPLATE.model_dump() | changes).encode()


@pytest.mark.parametrize("template", [TEMPLATE, BY_ITEMS])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_it_reads_as_it_was_written_after_an_editor_saves_it(tmp_path, template, encoding, newline):
    template.write(tmp_path)
    (tmp_path / FILE).write_text((tmp_path / FILE).read_text("utf-8"), encoding, newline=newline)
    assert Template.read(tmp_path) == template


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (edited(steps=[{"name": "a"}, {"name": "b", "start": 5}]), "'b' must last at least 0.2 s"),
        (edited(steps=[{"name": "a", "start": 1}, {"name": "b", "start": 3}]), "start at frame 0"),
        (edited(steps=[{"name": "a"}, {"name": "b", "start": 3, "maks": 3}]), "maks"),
        (edited(frames=[]), "either `frames`, or an `item`"),
        (edited(version=2), "later release"),
        (edited()[:-9], "JSON"),
        (edited().decode().encode("utf-16"), "not UTF-8"),
        (edited() + b" " * MAX_FILE_BYTES, "so it is no template"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_fault_is_named(tmp_path, content, words):
    (tmp_path / FILE).write_bytes(content)
    with pytest.raises(InputError, match=f"{FILE}.*{words}"):
        Template.read(tmp_path)


def test_a_config_reads_the_study_beside_it(tmp_path):
    (config := tmp_path / "site.yaml").write_text(CONFIG)
    with pytest.raises(InputError, match=r"2: .*give the folder of an `edge study`"):
        load_config(config)
    (tmp_path / "job").mkdir()
    TEMPLATE.write(tmp_path / "job")
    assert load_config(config).procedures[0].template == TEMPLATE


@pytest.mark.parametrize("template", [BY_ITEMS, TEMPLATE.model_copy(update={"in_picture": True})])
def test_a_study_of_arms_is_refused_where_no_camera_sees_any(tmp_path, template):
    (config := tmp_path / "site.yaml").write_text(CONFIG)
    (tmp_path / "job").mkdir()
    template.write(tmp_path / "job")
    with pytest.raises(InputError, match="study: the source 'a' has no camera"):
        load_config(config)
