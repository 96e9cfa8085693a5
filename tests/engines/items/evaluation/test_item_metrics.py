import json

import pytest

from engines.items.change import ItemChange
from engines.items.evaluation.metrics import match_items, score_items
from nodes.files.labels.items import ItemLabel


def found(change, t, pixel=(0.5, 0.5), late=0.5):
    return ItemChange(change, t, t + late, "left", None, pixel, None, 0.9)


def label(change, t, pixel=(0.5, 0.5)):
    return ItemLabel(change, t, pixel)


@pytest.mark.parametrize(
    ("item", "is_hit"),
    [
        (found("taken", 4.15), True),
        (found("taken", 2.15), True),
        (found("taken", 4.16), False),
        (found("put", 3.15), False),
        (found("taken", 3.15, (0.59, 0.62)), True),
        (found("taken", 3.15, (0.61, 0.61)), False),
        (found("taken", 3.15, (float("nan"), 0.5)), False),
    ],
)
def test_a_hit_has_the_right_kind_and_is_near_in_time_and_in_the_picture(item, is_hit):
    assert match_items([label("taken", 3.15)], [item]) == ({0: 0} if is_hit else {})


def test_the_matching_has_the_most_hits_even_where_the_nearest_pair_would_spoil_one():
    labels, items = [label("put", 1), label("put", 2)], [found("put", 1.1), found("put", 0.1)]
    assert match_items(labels, items) == {0: 1, 1: 0}


def test_of_two_items_for_one_label_the_nearer_is_the_hit():
    assert match_items([label("put", 1)], [found("put", 1.8), found("put", 1.1)]) == {0: 1}


def test_the_counts_are_pooled_over_clips_and_no_item_matches_in_another_clip():
    scores = score_items(
        {
            "a": (
                [label("taken", 1), label("put", 3), label("taken", 6)],
                [found("taken", 1.25), found("put", 3, late=1.25)],
            ),
            "slides": ([], [found("taken", 6), found("put", 8)]),
            "points": ([], []),
        }
    )
    pooled = {"hits": 2, "misses": 1, "false": 2, "precision": 50, "recall": 66.67, "f1": 57.14}
    assert pooled.items() <= scores.items()
    assert [row["f1"] for row in scores["changes"].values()] == [50, 66.67]
    assert [row["f1"] for row in scores["clips"].values()] == [80, 0, None]
    assert scores["clips"]["a"]["missed_items"] == [{"change": "taken", "t": 6, "pixel": [0.5] * 2}]
    assert [item["t"] for item in scores["clips"]["slides"]["false_items"]] == [6, 8]
    assert scores["empty_clips"] == {"count": 2, "with_item": ["slides"]}
    assert scores["delay"] == {"median": 1, "p95": 1.225, "max": 1.25, "time_error": 0.125}
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
