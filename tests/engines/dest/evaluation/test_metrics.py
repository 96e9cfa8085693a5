import pytest

from engines.dest.evaluation.metrics import Scoreboard, edit_score


def scores(*pairs, ignore=()):
    board = Scoreboard(ignore)
    for truth, guess in pairs:
        board.add([c.strip() for c in truth], list(guess))
    return board.scores()


def test_scores_match_a_case_worked_by_hand():
    # The guesses overlap their best true segment by 3/4, 1/6, 0, 3/5 and 1.
    assert scores(("aaaabbbbbcc", "aaabbcbbbcc")) == {
        "accuracy": pytest.approx(81.82),
        "edit": 60.0,
        "f1_10": 75.0,
        "f1_25": 75.0,
        "f1_50": 75.0,
    }
    assert scores(("aaaaabbbbb", "aabbbbbbbb"))["f1_50"] == 50
    assert scores(("aaaaabbbbb", "aabbbbbbbb"))["f1_25"] == 100


def test_f1_is_pooled_over_recordings():
    assert scores(("abcd", "abcd"), ("aaaa", "bbbb"))["f1_50"] == 80


def test_unlabelled_frames_and_ignored_actions_are_left_out():
    assert set(scores(("aa  bb", "aacdbb")).values()) == {100}
    assert scores(("aaiibb", "aaaibb"), ignore=["i"])["f1_50"] == 100


def test_edit_is_the_levenshtein_distance():
    assert edit_score(list("kitten"), list("sitting")) == pytest.approx(100 * (1 - 3 / 7))
    assert edit_score(list("ab"), []) == 0


@pytest.mark.slow
def test_a_long_recording_scores_as_each_of_its_repeats_does():
    """With 100,000 segments, comparing each with every other would take minutes."""
    truth, guess = "aaaabbbbbcc", "aaabbcbbbcc"
    assert scores((truth * 20_000, guess * 20_000)) == scores((truth, guess))
