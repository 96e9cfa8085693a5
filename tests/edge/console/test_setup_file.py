"""What Set-up does to the config file, below the browser."""

import json
from pathlib import Path

import pytest
import yaml

from edge.config import ConfigError, load_config
from edge.console.errors import FieldError, HttpError
from edge.console.runner import Runner
from edge.console.setup.config_file import ConfigFile, revision_of
from edge.console.setup.draft import Draft, apply_draft, entries, recording_mode
from edge.console.setup.sources import SourceEditor, describe_sources
from edge.console.workspace import Workspace
from edge.pipeline.in_use import changed_keys, digests_of
from engines.errors import InputError
from tests.support.console import write_config

BOX = [[0, 0, 0], [1, 1, 1]]
CAMERA = "sources:\n  - {name: door, kind: video, url: 'rtsp://me:s3cret@127.0.0.1:1/a', tilt: 9}\n"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return Workspace(write_config(folder), folder / "site.console")


@pytest.fixture
def file(workspace):
    write_config(workspace.path.parent)
    return ConfigFile(workspace, Runner(workspace, allowed=False))


@pytest.fixture
def save(workspace, file):
    def save(text=None, **changes):
        """Saves the changes to a config with this text, and returns the file's content."""
        if text is not None:
            write_config(workspace.path.parent, text)
        config, text = file.read()
        kept = {"sources": range(len(config.sources)), "record": recording_mode(config)}
        draft = Draft(revision=revision_of(text), **entries(config) | kept | changes)

        def edit(config, text):
            return apply_draft(draft, config, text, SourceEditor(workspace, None), "shift.mcap")

        file.change(draft.revision, edit)
        return yaml.safe_load(workspace.path.read_text())

    return save


def steps(*steps):
    return {"procedures": [{"name": "fit", "steps": list(steps)}]}


def rule(**keys):
    return {"rules": [{"name": "r", **keys}]}


def source(**keys):
    return {"sources": [0, {"name": "door", "kind": "camera", "url": "rtsp://127.0.0.1:1/"} | keys]}


REFUSALS = [
    (steps("lie", {"bin": "nuts"}), "procedures.0.steps.1.bin", "there is no bin 'nuts' here"),
    (steps({"any_order": ["lie", {}]}), "procedures.0.steps.0.any_order.1.action", "choose an"),
    (steps("lie", "lye"), "procedures.0.steps.1", "step 2 of the procedure 'fit': unknown action"),
    (steps({"action": "lie", "max": 0}), "procedures.0.steps.0.max", "must be more than 0"),
    (steps({"action": "lie", "optional": True}), "procedures.0.steps", "must not be optional"),
    (steps({"item": "put"}), "procedures.0.steps.0.item", "no camera here can see things"),
    (rule(action="lie", over=2), "rules.0.within", "both Over (times) and Within (s)"),
    (rule(action="lie", within=2), "rules.0.over", "both Over (times) and Within (s)"),
    (rule(action="lie", over=1.5, within=2), "rules.0.over", "a whole number"),
    (rule(action="lie", longer=-1), "rules.0.longer", "must be 0 or more"),
    (rule(angle="trunk_flexion"), "rules.0.above", "fill in Above or Below"),
    (rule(angle="trunk_flexion", above=9, below=1), "rules.0.below", "more than Above"),
    (rule(zone="press"), "rules.0.zone", "there is no zone 'press' here"),
    (rule(action="lie", source="gone"), "rules.0.source", "there is no source 'gone'"),
    (rule(action="lie", name=""), "rules.0.name", "give it a name"),
    ({"bins": [{"name": "a", "box": BOX}] * 2}, "bins.1.name", "the name 'a' is taken"),
    ({"bins": [{"name": "a", "box": [BOX[0], [1, 0, 1]]}]}, "bins.0.box.1.1", "0 m along Y"),
    ({"bins": [{"name": "a", "picture": [[0, 0], [2, 1]]}]}, "bins.0.picture", "outside the"),
    ({"bins": [{"name": "a", "picture": [[0, 0], [1, 1]]}]}, "bins.0.picture", "has no picture"),
    ({"zones": [{"name": "a", "rectangle": [[0, 0], [0, 1]]}]}, "zones.0.corners", "no area"),
    (source(url="192.168.1.20"), "sources.1.url", "write it as rtsp://HOST/PATH"),
    (source(url="rtsp://a:b@127.0.0.1:1/"), "sources.1.url", "in their own fields"),
    (source(password="s3cret"), "sources.1.username", "a password needs its user name"),
    (source(name="bench"), "sources.1.name", "the name 'bench' is taken"),
    (source(name="a/b"), "sources.1.name", "cannot hold a slash"),
    ({"sources": []}, "sources", "a pipeline needs a source"),
]


@pytest.mark.parametrize(("changes", "field", "words"), REFUSALS, ids=[r[1] for r in REFUSALS])
def test_a_refusal_names_its_field_in_the_pages_words(workspace, save, changes, field, words):
    with pytest.raises(FieldError) as refused:
        save(**changes)
    assert ".".join(map(str, refused.value.field)) == field
    assert words in str(refused.value) and "`" not in refused.value.why
    assert not [*workspace.folder.glob("*.password")]


def test_a_password_in_an_address_is_never_shown_and_stays_with_its_host(workspace, file, save):
    write_config(workspace.path.parent, CAMERA)
    assert "s3cret" not in str(describe_sources(*file.read()))
    edit = {"place": 0, "kind": "camera"}
    for url in ("rtsp://127.0.0.2:1/a", "rtsp://127.0.0.1:2/a", "http://127.0.0.1:1/a"):
        with pytest.raises(FieldError, match="not sent to another address"):
            save(sources=[edit | {"url": url}])
    (same,) = save(sources=[edit | {"url": "rtsp://127.0.0.1:1/b"}])["sources"]
    assert (workspace.path.parent / same["password_file"]).read_text() == "s3cret"
    assert (same["url"], same["username"]) == ("rtsp://127.0.0.1:1/b", "me")
    (other,) = save(sources=[edit | {"url": "rtsp://127.0.0.2:1/a", "password": ""}])["sources"]
    assert other == {"name": "door", "kind": "video", "url": "rtsp://127.0.0.2:1/a", "tilt": 9}


def test_a_source_of_another_kind_keeps_the_keys_that_still_apply(save):
    (webcam,) = save(CAMERA, sources=[{"place": 0, "kind": "webcam", "number": 2}])["sources"]
    assert webcam == {"name": "door", "kind": "video", "device": "/dev/video2", "tilt": 9}
    assert save(sources=[{"place": 0, "kind": "simulated"}])["sources"] == [
        {"name": "door", "kind": "simulated"}
    ]


def test_renaming_a_source_leaves_its_other_keys_as_they_are_written(workspace, save):
    text = "sources:\n- name: a\n  kind: realsense\n  serial: 0123\n  speed: null\n"
    save(text, sources=[{"place": 0, "name": "b"}])
    assert workspace.path.read_text().endswith(text.replace("name: a", "name: b"))


def test_a_source_is_added_beside_the_one_that_a_config_has_unless_it_lists_any(save):
    added = [0, {"name": "b", "kind": "simulated"}]
    saved = save("rules: [{name: r, action: lie}]\n", sources=added)
    assert [one["name"] for one in saved["sources"]] == ["simulated", "b"]
    assert saved["rules"][0]["source"] == "simulated"


def test_a_stations_sensors_keep_their_calibration_when_they_swap_names(workspace, file, save):
    places = {name: {"position": [x, 0, 0], "error": 0.01} for x, name in enumerate("ab")}
    (calibration := workspace.path.with_name("bench.json")).write_text(
        json.dumps({"sensors": places})
    )
    text = "sources: [{name: a, kind: simulated}, {name: b, kind: simulated}]\n"
    text += "stations: [{name: bench, sources: [a, b], calibration: bench.json}]\n"
    save(text, sources=[{"place": 0, "name": "b"}, {"place": 1, "name": "a"}])
    (station,) = workspace.config.stations
    assert station.sources == ("b", "a")
    assert [one.position[0] for one in station.rig.placements] == [0, 1]
    file.restore(file.revision)
    assert workspace.config.stations[0].calibration == calibration
    assert json.loads(calibration.read_text()) == {"sensors": places}


def test_every_key_of_record_outlasts_each_mode(save):
    record = {"path": "a.mcap", "rotate_mb": 9, "rotate_minutes": 60, "max_mb": 99}
    save(yaml.safe_dump({"record": record | {"images": True}}), record="off")
    assert save(record="pictures")["record"] == record | {"images": True, "blur_heads": True}
    assert save(record="joints")["record"] == record | {"blur_heads": True}


def test_an_edit_by_hand_while_a_save_is_checked_stops_that_save(workspace, file):
    def edit(_, text):
        workspace.path.write_text(f"{text}# by hand\n")
        return f"{text}out_of_sight: 5\n"

    with pytest.raises(HttpError, match="someone else"):
        file.change(None, edit)
    assert workspace.path.read_text().endswith("# by hand\n")


@pytest.mark.parametrize("edited", ["hang_after: 30", "name: r"])
def test_an_edit_by_hand_outlasts_the_pipelines_refusal(workspace, file, save, monkeypatch, edited):
    def refuse():
        path.write_text(path.read_text().replace(edited, f"{edited}1"))
        raise ConfigError("", ("rules", 0, "action"), "unknown action 'lie'")

    monkeypatch.setattr(file.pipeline, "apply", refuse)
    path = workspace.path
    with pytest.raises(FieldError, match="the rule 'r': unknown action"):
        save(**rule(action="lie"))
    assert "rules" not in path.read_text()
    kept = path if "hang_after" in edited else path.with_suffix(".yaml.edited-1")
    assert f"{edited}1" in kept.read_text()


def test_a_config_that_is_broken_is_never_written_over(workspace, file):
    workspace.path.write_text(broken := workspace.path.read_text() + "rules: [\n")
    with pytest.raises(InputError, match="not YAML"):
        file.set_model("warehouse")
    assert workspace.path.read_text() == broken


def test_a_changed_address_needs_a_restart_and_another_way_to_the_file_does_not(tmp_path):
    path = write_config(tmp_path, CAMERA)
    running = digests_of(load_config(path), "")
    assert running == digests_of(load_config(Path(tmp_path, "..", tmp_path.name, path.name)), "")
    path.write_text(path.read_text().replace(":1/a", ":1/b"))
    assert changed_keys(running, digests_of(load_config(path), "")) == ["sources"]
