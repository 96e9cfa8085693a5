"""2/film.mcap has recording format 2: five frames with depth, video and levelled joints."""

from pathlib import Path

from nodes.storage.recordings.format import read_entries, read_footage, read_header, read_images
from tests.support.cameras.videos import number_of

FILM = Path(__file__).with_name("2") / "film.mcap"


def test_it_has_its_joints_its_depth_and_its_video():
    assert read_header(FILM).format == 2
    assert [entry.poses.levelled for entry in read_entries(FILM)] == [True] * 5
    assert [frame.depth[0, 0] for _, frame in read_images(FILM)] == list(range(1000, 1005))
    shown = [(p.t, number_of(p.colour), p.people, p.joints[0, 0, 0]) for _, p in read_footage(FILM)]
    assert shown == [(n / 10, n, ["1"], n) for n in range(5)]
