import pytest

from edge.report.page.text import Wording
from edge.view.words import as_words


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("pick_high", "Pick, high"),
        ("place_low", "Place, low"),
        ("reach_high", "Reach high"),
        ("pick_box_high", "Pick box high"),
        ("scan__QR", "Scan QR"),
        ("_", "_"),
    ],
)
def test_an_action_reads_as_words(action, words):
    assert as_words(action) == words


def test_a_name_that_the_site_chose_stays_as_it_was_typed():
    wording = Wording(["pick_low"])
    assert wording.alert("pick_low was skipped") == "Pick, low was skipped"
    assert wording.alert("m4_screws was skipped") == "m4_screws was skipped"
