"""What stays with a recording, and what its name passes on, when another file takes its place."""

import json
import os
import shutil

import pytest

from edge.console.errors import HttpError
from edge.console.files import file_stamp, write_json
from edge.console.jobs import Jobs
from edge.console.review.content import read_contents
from edge.console.review.labels import LabelEdit
from edge.console.review.library import Library
from edge.console.review.take import INFO, Guesses, Take
from edge.console.teach.routes import TrainingRequest
from edge.console.workspace import Workspace
from engines.errors import InputError
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, ModelIdentity
from tests.support.console import write_config

CONFIG = "sources: [{name: bench, kind: file, path: day.csv}]\nrecord: {path: shift.mcap}\n"
PERSON = {"name": "1", "index": 0, "start": 0, "end": 9, "labels": []}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "day.csv").write_text("t\n1\n")
    return Workspace(write_config(tmp_path, CONFIG), tmp_path / "console")


def open_library(workspace):
    return Library(workspace, Jobs(workspace.scratch))


def record(path, key, names=("a",), **config):
    model, sources = ModelIdentity(name="", folder="", sha256=""), dict.fromkeys(names, 1.0)
    started = 4e9 + ord(key)
    header = Header(id=key, started=started, model=model, sources=sources, config=config)
    path.unlink(missing_ok=True)
    RecordingFile(path, header).finish()
    return path


def titled(library):
    return {take.title: take for take in library.takes()}


def read(take):
    """Fills the cache as far as labels need it."""
    take.folder.mkdir()
    info = {"stamp": file_stamp(take.path), "start": 0, "people": [PERSON], "video": None}
    write_json(take.folder / INFO, take.as_info() | info)
    return take


def label(library, take):
    edit = LabelEdit(person="1", old=[], new=[(1, 2, "wave", True)])
    library.labels.edit(take, Guesses("", "", [], {}), edit)
    return take


def labelled(library):
    return sorted(take.title for take, lanes in library.checked() if lanes)


def test_a_numbered_name_that_comes_round_again_leaves_the_labels_with_their_joints(
    workspace, tmp_path
):
    library, path = open_library(workspace), record(tmp_path / "shift.mcap", "1", "ab")
    old = [label(library, read(take)) for take in library.takes() if take.path == path]
    record(path, "2", "ab")
    with pytest.raises(HttpError, match="deleted or replaced"):
        library.get(old[0].id)
    read(titled(library)["shift.mcap, a"])
    assert labelled(library) == ["shift (replaced 1).mcap, a", "shift (replaced 1).mcap, b"]
    assert old[0].identities < titled(library)["shift (replaced 1).mcap, a"].identities


def test_a_file_that_is_touched_is_the_same_and_one_that_is_replaced_is_not(workspace, tmp_path):
    library, path = open_library(workspace), tmp_path / "day.csv"
    (tmp_path / "day.labels.csv").write_text(theirs := "start,end,action\n5,6,sit\n")
    old = label(library, read(titled(library)["day.csv"]))
    os.utime(path, (1, 1))
    assert (library.get(old.id).path, labelled(library)) == (path, ["day.csv"])

    path.write_text("t\n2\n")
    assert read(titled(library)["day.csv"]).identities.isdisjoint(old.identities)
    assert labelled(library) == ["day (replaced 1).csv"]
    assert (tmp_path / "day (replaced 1).labels.csv.original").read_text() == theirs


def test_labels_that_come_with_the_new_file_stay_with_it(workspace, tmp_path):
    library = open_library(workspace)
    old = label(library, read(titled(library)["day.csv"]))
    (tmp_path / "day.csv").write_text("t\n2\n")
    (tmp_path / "day.labels.csv").write_text("start,end,action\n5,6,sit\n")
    read(titled(library)["day.csv"])
    assert (labelled(library), old.folder.exists()) == (["day.csv"], False)


def test_an_earlier_releases_id_stays_with_the_content_that_it_named(workspace, tmp_path):
    (path := workspace.uploads / "old.csv").write_text("t\n3\n")
    earlier = Take(path, "", "", "upload", 0, workspace.cache)
    model = shutil.copytree(workspace.loaded.model.folder, tmp_path / "taught")
    (model / "lesson.json").write_text(json.dumps({"learned": [earlier.id]}))
    workspace.path.write_text(f"model: taught\n{workspace.path.read_text()}")
    assert open_library(workspace).get(earlier.id).path == path

    path.rename(path.with_stem("moved"))
    path.write_text("t\n4\n")
    library = open_library(workspace)
    learned = [take.title for take in library.takes() if take.identities & library.learned()]
    assert learned == ["moved.csv"] and titled(library)["old.csv"].id != earlier.id


def test_simulated_work_is_known_in_a_station_on_another_host_and_when_replayed(
    workspace, tmp_path
):
    sources = [
        {"name": "a", "kind": "simulated"},
        {"name": "b", "kind": "zmq"},
        {"name": "c", "kind": "remote", "far": {"kind": "simulated"}},
        {"name": "left", "kind": "simulated"},
    ]
    stations = [{"name": "d", "sources": ["left"]}]
    first = record(
        workspace.uploads / "first.mcap", "1", "abcd", sources=sources, stations=stations
    )
    played = [{"name": name, "kind": "recorded", "paths": [str(first)]} for name in "ab"]
    record(tmp_path / "shift.mcap", "2", "ab", sources=played)
    takes = titled(open_library(workspace))
    real = [title for title, take in takes.items() if not take.content.simulated]
    assert sorted(real) == ["day.csv", "first.mcap, b", "shift.mcap, b"]
    assert takes["first.mcap, b"].identities < takes["shift.mcap, b"].identities


def test_long_files_that_differ_only_far_in_have_different_fingerprints(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(2**21) + name.encode() * 2**18)
    assert read_contents(tmp_path / "a")[1] != read_contents(tmp_path / "b")[1]


def test_neither_a_copy_of_what_is_learned_nor_simulated_work_can_be_held_out():
    take = {"title": "", "identities": ["same"], "simulated": False}
    request = TrainingRequest(learn={"a": "A"}, held={"b": "B"})
    request.check({"a": take, "b": take | {"identities": ["other"]}})
    for held, why in ((take, "the same work"), (take | {"simulated": True}, "is simulated")):
        with pytest.raises(InputError, match=why):
            request.check({"a": take, "b": held})
