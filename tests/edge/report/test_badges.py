"""Whose lane each action is in."""

from tests.support.people.shifts import cycle, record, visit, write_journal

PICKS = [("stand", 5), ("pick_low", 5)]


def lanes(tmp_path, reported, events, work):
    rows = reported(write_journal(tmp_path / "state", events, work=work))["workers"]
    return [(row["worker"] or row["person"], float(row["seconds"])) for row in rows]


def test_a_worker_has_one_lane_for_all_their_tracks(tmp_path, reported):
    events = visit("1", 0, PICKS * 3) + visit("2", 40, PICKS) + visit("3", 100, PICKS * 2)
    work = [cycle(at, [("a", 9)], person=n, worker="Ann") for at, n in ((0, "1"), (100, "3"))]
    assert lanes(tmp_path, reported, events, work) == [("Ann", 50), ("2", 10)]


def test_a_track_is_divided_where_its_badge_changes(tmp_path, reported):
    badges = (0, None), (10, "Ann"), (40, "Bob"), (60, None)
    work = [cycle(at, [("a", 9)], worker=worker) for at, worker in badges]
    work.insert(2, cycle(20, [("a", 9)], shared=True))
    work.insert(4, record("mark", 55, worker="Ann", key="badge", value=None))
    found = lanes(tmp_path, reported, visit("a", 0, PICKS * 7), work)
    assert found == [("Ann", 30), ("Bob", 20), ("a", 20)]


def test_a_tracks_number_that_is_used_again_does_not_inherit_the_badge(tmp_path, reported):
    events = visit("a", 0, PICKS) + visit("a", 1000, PICKS * 2) + visit("a", 2000, PICKS)
    work = [cycle(at, [("a", 9)], worker="Ann") for at in (0, 2000)]
    assert lanes(tmp_path, reported, events, work) == [("Ann", 20), ("a", 20)]
