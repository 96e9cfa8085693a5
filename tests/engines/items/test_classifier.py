import shutil

import numpy as np
import pytest
import skimage.data

from engines.errors import InputError
from engines.items.classifier import FOLDER, GRAPH, MAP_SIDE, ChangeClassifier
from engines.model_folder import BUNDLED
from engines.pose.opencv import cv2
from engines.runtimes.gpu.tensorrt_build import build_engine

TONES = [(235, 190, 165), (170, 115, 85), (85, 55, 40)]
# A real workshop, which is none of the photographs that the classifier was trained with.
SHELVES = skimage.data.stereo_motorcycle()[0][:200, 520:720].copy()


@pytest.fixture(scope="module")
def classify():
    classifier = ChangeClassifier()
    return lambda before, after: classifier([(before, after)])[0]


def with_can(x=100, y=100):
    crop = SHELVES.copy()
    cv2.rectangle(crop, (x - 22, y - 32, 44, 64), (30, 90, 190), -1)
    cv2.rectangle(crop, (x - 22, y - 8, 44, 20), (235, 225, 90), -1)
    cv2.ellipse(crop, (x, y - 32), (22, 8), 0, 0, 360, (190, 190, 200), -1)
    return crop


def with_arm(crop, tone):
    crop = cv2.line(crop.copy(), (120, 120), (230, 230), tone, 40)
    for tip in (70, 115), (68, 88), (80, 72), (98, 68), (128, 76):
        cv2.line(crop, (120, 120), tip, tone, 11)
    return crop


def test_a_thing_that_goes_is_taken_and_the_map_says_where(classify):
    scores = classify(with_can(80, 115), SHELVES)
    assert scores.taken > 0.8
    row, column = np.unravel_index(scores.thing[0].argmax(), (MAP_SIDE, MAP_SIDE))
    assert (np.array([column, row]) + 0.5) * 200 / MAP_SIDE == pytest.approx((80, 115), abs=25)
    assert scores.thing[1].max() < 0.5 < scores.thing[0].max()


def test_swapping_the_crops_swaps_taken_and_put(classify):
    one, other = with_can(), with_arm(SHELVES, (200, 150, 125))
    forwards, backwards = classify(one, other), classify(other, one)
    assert forwards[:3] == pytest.approx((backwards.put, backwards.taken, backwards.neither))
    assert sum(forwards[:3]) == pytest.approx(1)
    np.testing.assert_allclose(forwards.thing, backwards.thing[::-1], atol=1e-5)


@pytest.mark.parametrize(
    "after",
    [with_can(), with_can(108, 103), with_can() // 2],
    ids=["unchanged", "nudged", "dimmed"],
)
def test_a_thing_that_stays_is_neither(classify, after):
    assert classify(with_can(), after).neither > 0.7


@pytest.mark.parametrize("tone", TONES)
def test_the_map_of_people_shows_an_arm_that_comes(classify, tone):
    scores = classify(SHELVES, with_arm(SHELVES, tone))
    assert scores.person[0, 9, 9] < 0.5 < scores.person[1, 9, 9]


@pytest.mark.xfail(strict=True, reason="the bundled model takes a hand with no shading for a thing")
@pytest.mark.parametrize("tone", TONES)
def test_an_arm_of_one_flat_colour_is_no_thing(classify, tone):
    assert classify(SHELVES, with_arm(SHELVES, tone)).neither > 0.7


@pytest.mark.parametrize("value", [0, 255])
def test_blank_crops_of_any_size_are_neither(classify, value):
    blank = np.full((8, 8, 3), value, np.uint8)
    assert classify(blank, blank).neither > 0.7


def test_a_folder_with_no_graph_or_of_another_model_is_refused(tmp_path):
    shutil.copy(FOLDER / "card.json", tmp_path)
    with pytest.raises(InputError, match=f"{GRAPH} is missing"):
        ChangeClassifier(folder=tmp_path)
    with pytest.raises(InputError, match="is not a change classifier's card"):
        ChangeClassifier(folder=BUNDLED / "ddskel")


def test_the_bundled_model_is_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 3_000_000


@pytest.mark.slow
def test_tensorrt_builds_the_graph_in_half_precision():
    pytest.importorskip("tensorrt_rtx")
    assert build_engine(FOLDER / GRAPH, half=True, target="SM86").stat().st_size > 500_000
