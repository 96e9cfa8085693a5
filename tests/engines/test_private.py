import os
import stat
from contextlib import closing

import pytest

from edge.console.workspace import Workspace
from engines.disk.atomic import replacing
from engines.disk.private import make_private_folder, make_private_if_public
from nodes.storage.journal import FILE, Journal, Retention
from nodes.storage.journal.salvage import salvage
from tests.support.console import write_config
from tests.support.people.shifts import visit, write_journal


@pytest.fixture(autouse=True)
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes(folder):
    return {path.name: mode(path) for path in folder.iterdir()}


def test_new_folders_are_private_and_one_that_exists_is_left_alone(tmp_path):
    tmp_path.chmod(0o755)
    make_private_folder(tmp_path / "a/b")
    assert [mode(tmp_path / name) for name in (".", "a", "a/b")] == [0o755, 0o700, 0o700]


def test_a_new_output_is_private_and_one_that_is_replaced_stays_as_its_user_set_it(tmp_path):
    (tmp_path / "shared").touch(0o644)
    for name, private in (("new", True), ("shared", True), ("calibration", False)):
        with replacing(tmp_path / name, private=private) as draft:
            draft.write_text("text")
    assert modes(tmp_path) == {"new": 0o600, "shared": 0o644, "calibration": 0o666}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to give a file away")
def test_a_file_that_root_replaces_still_belongs_to_its_user(tmp_path):
    (path := tmp_path / "file").touch(0o600)
    os.chown(path, 10001, 10002)
    with replacing(path) as draft:
        draft.write_text("text")
    assert (path.stat().st_uid, path.stat().st_gid) == (10001, 10002)


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o666, 0o600), (0o640, 0o640)])
def test_a_file_open_to_everyone_is_closed_and_a_groups_share_is_kept(tmp_path, before, after):
    (tmp_path / "file").touch(before)
    make_private_if_public(tmp_path / "file")
    assert mode(tmp_path / "file") == after


def test_every_file_of_a_new_journal_is_private(tmp_path):
    with closing(Journal(state := tmp_path / "state", Retention())) as journal:
        journal.commit(visit("a", 0, [("walk", 1)]))
        assert mode(state) == 0o700
        names = FILE, f"{FILE}-wal", f"{FILE}-shm", "reserve"
        assert modes(state) == dict.fromkeys(names, 0o600)


@pytest.mark.parametrize("reopen", [salvage, lambda state: Journal(state, Retention()).close()])
def test_the_journal_of_an_earlier_release_is_closed_with_its_damaged_copies(tmp_path, reopen):
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 1)]))
    (state / FILE).chmod(0o644)
    for name in ("damaged-1.sqlite3", "damaged-1.sqlite3-wal", "notes.txt"):
        (state / name).touch(0o644)
    reopen(state)
    assert {name for name, bits in modes(state).items() if bits != 0o600} == {"notes.txt"}


@pytest.mark.parametrize(("name", "expected"), [("site.console", 0o700), ("shared", 0o755)])
def test_the_console_closes_its_earlier_files_but_no_folder_of_the_users(tmp_path, name, expected):
    (folder := tmp_path / name).mkdir(0o755)
    (folder / "uploads").mkdir(0o755)
    (folder / "workers.json").touch(0o644)
    Workspace(write_config(tmp_path), folder)
    assert mode(folder) == expected
    assert set(modes(folder).values()) == {0o600, 0o700}
