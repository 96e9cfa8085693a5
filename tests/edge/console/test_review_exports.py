"""Reviewing a recording whose labels another tool wrote."""

import pytest

from tests.support import labels as tools
from tests.support.mocap.motion import read
from tests.support.pipeline import work, write_take


@pytest.fixture(scope="module")
def prepared(console, tmp_path_factory):
    return console.bring(write_take(tmp_path_factory.mktemp("take") / "take.csv", *work(3, 8)[:2]))


@pytest.fixture
def uploads(console, prepared):
    """The folder of the take, with no labels."""
    for path in set(console.folder.glob("uploads/take.*")) - {console.folder / "uploads/take.csv"}:
        path.unlink()
    return console.folder / "uploads"


def rename_the_wave(console, take):
    ((person, lane),) = console.lanes(take).items()
    assert [span for span in lane if span[3]] == [[1.5, 3, "wave", True]]
    console.edit(take, person, [[1.5, 3, "wave", True]], [[1.5, 3, "mop", True]])
    assert read(console.folder / "uploads/take.csv").action[14:16] == ["", "mop"]


def test_an_eaf_is_shown_and_an_edit_leaves_it_as_it_is(console, prepared, uploads):
    (uploads / "take.eaf").write_text(text := tools.eaf({"work": [(1.5, 3, "wave")]}))
    rename_the_wave(console, prepared)
    assert {path.name for path in uploads.iterdir()} == {"take.csv", "take.eaf", "take.labels.csv"}
    assert (uploads / "take.eaf").read_text() == text
    assert "a labels file" in console.refusal("PUT", "/api/uploads", b"<a/>", 415, name="take.eaf")


def test_an_edit_leaves_a_linked_file_of_several_recordings_whole(
    console, prepared, uploads, tmp_path
):
    text = "video,start_frame,end_frame,action\nb.mp4,0,50,sit\ntake.mp4,15,30,wave\n"
    (tmp_path / "all.csv").write_text(text)
    (uploads / "take.labels.csv").symlink_to(tmp_path / "all.csv")
    rename_the_wave(console, prepared)
    assert (tmp_path / "all.csv").read_text() == text
