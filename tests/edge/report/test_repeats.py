"""Work that was replayed into a journal more than once is counted once."""

from contextlib import closing

import pytest

from edge.pipeline.takes import identify_takes
from edge.report.period import read_figures
from nodes.capture.sources.excerpt import Excerpt
from nodes.capture.sources.file import FileSource
from nodes.storage.journal import Journal, Replay, Retention
from tests.support.people.shifts import column, cycle, visit


@pytest.fixture
def play(tmp_path):
    def play(take, since, until, recorded_epoch=None, origin="replay", action="pick"):
        """Every 10 s has a walk and a pick, and a cycle. Returns the epoch."""
        script = [("walk", 5), (action, 5)] * ((until - since) // 10)
        events = [event | {"origin": origin} for event in visit("a", since, script)]
        cycles = [cycle(t, [("step", 4)], origin=origin) for t in range(since + 5, until, 10)]
        with closing(Journal(tmp_path / "state", Retention(), durable=False)) as journal:
            seqs = [last + 1 for last in journal.last.values()]
            played = Replay(journal.epoch, "bench", take, recorded_epoch, *seqs, since, until - 0.1)
            journal.commit(events, cycles, replays=[played] if take else [])
            return journal.epoch

    return play


@pytest.fixture
def counts(tmp_path):
    def counts():
        """The picks, the cycles and the seconds in view."""
        sheets = read_figures([tmp_path / "state"]).sheets()
        (source,) = sheets["sources"]
        return source["picks"], len(list(sheets["cycles"])), source["seconds"]

    return counts


@pytest.mark.parametrize(
    ("plays", "seconds"),
    [
        ([("a", 0, 100)] * 3, 100),
        ([("a", 0, 100), ("b", 0, 100)], 200),  # two files with one name
        ([("a", 0, 50), ("a", 50, 100)], 100),
        ([("a", 0, 60), ("a", 30, 100)], 100),
        ([("a", 0, 70), ("a", 40, 100)], 100),
        ([("a", 0, 100), ("a", 0, 30)], 100),  # the second was interrupted
        ([("a", 20, 50), ("a", 0, 100)], 100),
    ],
)
def test_each_part_of_each_file_counts_once(play, counts, plays, seconds):
    for played in plays:
        play(*played)
    assert counts() == (seconds // 10, seconds // 10, pytest.approx(seconds, abs=0.11))


def test_an_action_across_the_edge_of_another_replay_keeps_only_its_own_time(play, counts):
    play("a", 0, 30), play("a", 22, 62), play("a", 54, 84)
    assert counts()[2] == pytest.approx(84, abs=0.11)


def test_the_newest_of_equal_replays_counts(play, tmp_path, reported):
    play("a", 0, 100), play("a", 0, 100, action="place")
    assert column(reported(tmp_path / "state")["actions"], "count", "action") == {
        "walk": 9,
        "place": 10,
    }


def test_a_recording_adds_only_what_its_live_run_has_not_left_in_the_journal(play, counts):
    live = play(None, 50, 100, origin="live")
    play("a", 50, 100, live)
    assert counts() == (5, 5, 50)
    play("pruned", 0, 40, live), play("another box's", 50, 100, "other")
    assert counts() == (14, 14, 140)


def test_a_file_is_known_by_its_content_alone(tmp_path):
    def take(folder, content):
        (path := tmp_path / folder / "take.csv").parent.mkdir()
        path.write_bytes(content)
        whole = FileSource(name="take", path=path)
        part = Excerpt(name="take", source=whole, start=3, end=None, speed=None)
        assert identify_takes({"take": part}) == identify_takes({"take": whole})
        return identify_takes({"take": whole})["take"]

    content = bytes(300_000)
    assert take("a", content) == take("b", content) != take("c", content[:-1] + b"1")
