import os
from pathlib import Path

import pytest

from engines.disk.atomic import replacing, replacing_files


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_stop_leaves_the_earlier_output_whole_and_no_draft(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(SystemExit), replacing(tmp_path / "out.csv") as draft:
        draft.write_text("half")
        raise SystemExit(143)
    with pytest.raises(SystemExit), replacing_files(tmp_path, stale=["out.csv"]) as drafts:
        (drafts / "new").write_text("half")
        raise SystemExit(143)
    assert contents(tmp_path) == {"out.csv": "earlier"}


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()


def test_files_that_belong_together_all_move_in_even_if_a_stop_comes_between(tmp_path, monkeypatch):
    for name in ("card", "weights", "graph", "notes"):
        (tmp_path / name).write_text("old")

    def stopped_after_one(draft, target):
        monkeypatch.undo()
        draft.replace(target)
        raise SystemExit(130)

    with pytest.raises(SystemExit), replacing_files(tmp_path, stale=["graph", "card"]) as drafts:
        for name in ("card", "weights"):
            (drafts / name).write_text("new")
        monkeypatch.setattr(Path, "replace", stopped_after_one)
    assert contents(tmp_path) == {"card": "new", "weights": "new", "notes": "old"}
