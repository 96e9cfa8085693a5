"""Real clips through the whole chain. The weights were fitted on these, among others."""

import pytest

import edge

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("clip", "hits"),
    [("autoreba/seated_light.mp4", 3), ("r2r2r/tiger.mp4", 2), ("demodiffusion/iron.mp4", 0)],
    ids=["wide view", "arm alone", "slide"],
)
def test_each_labelled_item_is_found_and_no_other(data, clip, hits):
    scores = edge.evaluate(data / "handling/train" / clip)["item"]
    assert (scores["hits"], scores["misses"], scores["false"]) == (hits, 0, 0)
