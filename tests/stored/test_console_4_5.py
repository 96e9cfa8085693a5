"""Two consoles' folders, each with one upload that has been read.

4/console has a rendered video with one checked span, from before hands and items were looked for.
5/console has a recording of one arm, which takes a thing and puts it down.
"""

from pathlib import Path

import pytest

from tests.support.console import restore_take, serving, write_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    config = write_config(tmp_path_factory.mktemp("stored"))
    folders = (Path(__file__).with_name(number) / "console" for number in "45")
    takes = [restore_take(folder, config.with_suffix(".console")) for folder in folders]
    with serving(config) as console:
        yield console, *takes


def opened_unread(console, take):
    """Opens a take, which must not be read again for that."""
    before = (take.folder / "about.json").stat().st_ino
    opened = console.prepare(take.id)
    assert (take.folder / "about.json").stat().st_ino == before
    return opened


def test_a_video_opens_as_it_was_and_keeps_its_labels_when_its_hands_are_found(stored):
    console, take, _ = stored
    opened, path = opened_unread(console, take), f"/api/takes/{take.id}"
    frames = console.get(f"{path}/frames", start=0, end=2)
    assert (len(frames["bodies"]), len(frames["outlines"]), frames["hands"]) == (12, 12, [])
    assert (opened["lacks_hands"], opened["items"], opened["video"]["width"]) == (True, None, 320)
    assert console.lanes(opened) == {"1": [[0.0, 1.1, "wait", True]]}

    console.call("POST", f"{path}/prepare", anew=True)
    console.finish(f"{path}/state", lambda state: state["job"])
    opened = console.get(path)
    assert (opened["lacks_hands"], opened["items"]) == (False, [])
    assert [camera["name"] for camera in opened["cameras"]] == [opened["video"]["camera"]]
    assert console.lanes(opened) == {"1": [[0.0, 1.1, "wait", True]]}


def test_an_edit_keeps_what_was_checked_where_nobody_is_found_any_more(stored):
    console, take, _ = stored
    labels = take.path.with_suffix(".labels.csv")
    labels.write_text(f"{labels.read_text()}5.0,6.0,wave,,yes\n")
    console.edit({"id": take.id}, "1", [[0.0, 1.1, "wait", True]], [[0.0, 1.1, "rest", True]])
    assert set(labels.read_text().splitlines()[1:]) == {"0.0,1.1,rest,,yes", "5.0,6.0,wave,,yes"}


def test_a_recording_of_arms_opens_with_its_hands_and_items(stored):
    console, _, take = stored
    opened = opened_unread(console, take)
    assert [(one["change"], one["t"], one["pixels"]) for one in opened["items"]] == [
        ("taken", 1.5, {"bench": [0.25, 0.3]}),
        ("put", 3.5, {"bench": [0.75, 0.3]}),
    ]
    ((t, (hand,)),) = console.get(f"/api/takes/{take.id}/frames", start=1.45, end=1.55)["hands"]
    assert (t, hand["side"], hand["person"], hand["xyz"]) == (1.5, "right", None, None)
    assert hand["pixels"][12] == [251, 301]  # the middle finger's tip
