from itertools import islice

import numpy as np
import pytest
from PIL import Image

from calibration.poses import JOINT, STANDARD
from engines.pose.blazepose import model_files
from engines.pose.frame import Picture
from engines.privacy import heads
from engines.privacy.blur import blur_heads
from engines.privacy.faces import Head
from engines.privacy.heads import HeadBlur
from engines.runtimes.onnxruntime import OnnxGraph
from nodes.capture.cameras.video.file import open_video
from nodes.capture.cameras.video.pictures import FrameSampler
from tests.support.cameras.faces import Blind, detail

RANDOM = np.random.default_rng(0)
WALL = RANDOM.integers(0, 80, (120, 320, 3), np.uint8)
FACE = RANDOM.integers(150, 256, (20, 20, 3), np.uint8)
NO_JOINTS, NO_HEADS = np.empty((0, len(STANDARD), 2), np.float32), np.empty((0, 3), np.float32)


def scene(number, column=None, tracked=False):
    """A picture at 10 a second with a face from that column on, and the tracker's heads."""
    colour, joints, known = WALL.copy(), NO_JOINTS, NO_HEADS
    if column is not None:
        colour[20:40, column : column + 20] = FACE
    if tracked:
        joints = np.full((1, len(STANDARD), 2), np.nan, np.float32)
        joints[0, JOINT["head"]] = column + 10, 30
        known = np.array([[column + 10, 30, 12]], np.float32)
    return Picture(number / 10, colour, ["1"] * len(joints), joints), known


def blurred(scenes, network=Blind):
    blur = HeadBlur(network)
    pictures = [picture for one in scenes for picture in blur.push(*one)] + blur.drain()
    assert [picture.t for picture in pictures] == [picture.t for picture, _ in scenes]
    return [picture.colour for picture in pictures]


def is_hidden(colour, column):
    return detail(colour[20:40, column : column + 20]) < detail(FACE) / 5


@pytest.mark.parametrize("pixels_a_frame", [0, 5])
def test_a_head_is_blurred_before_it_is_found_and_after_it_is_lost(pixels_a_frame):
    columns = [20 + pixels_a_frame * number for number in range(40)]
    scenes = [scene(n, column, tracked=15 <= n < 25) for n, column in enumerate(columns)]
    kept = blurred([*scenes, *(scene(number) for number in range(40, 70))])
    assert all(map(is_hidden, kept, columns))
    assert all((colour[80:] == WALL[80:]).all() for colour in kept)
    np.testing.assert_array_equal(kept[-1], WALL)


def test_someone_who_comes_into_view_just_before_a_stop_is_blurred():
    scenes = [*(scene(n) for n in range(25)), *(scene(25 + n, 5 * n) for n in range(5))]
    kept = blurred(scenes)
    assert all(is_hidden(kept[25 + number], 5 * number) for number in range(5))
    assert all((colour[:, 100:] == WALL[:, 100:]).all() for colour in kept)


def test_each_picture_in_which_the_search_fails_is_blurred_whole():
    class Failing(Blind):
        def run(self, inputs):
            if failing:
                raise RuntimeError("out of memory")
            return super().run(inputs)

    blur, faults = HeadBlur(Failing), []
    for number, failing in enumerate([False, True, False]):  # noqa: B007
        blur.push(*scene(number))
        faults.append(blur.fault)
    assert faults == [None, "faces cannot be looked for: out of memory", None]
    assert [detail(p.colour) < detail(WALL) / 10 for p in blur.drain()] == [False, True, False]


def test_a_network_that_cannot_be_opened_is_tried_once_and_all_is_blurred():
    tries = []

    def missing():
        tries.append(1)
        raise OSError("no such file")

    assert all(detail(c) < detail(WALL) / 10 for c in blurred([scene(0), scene(1)], missing))
    assert tries == [1]


@pytest.mark.parametrize("limit", ["MAX_HELD", "MAX_HELD_BYTES"])
def test_memory_is_bounded_even_if_time_stands_still(monkeypatch, limit):
    monkeypatch.setattr(heads, limit, 5 if limit == "MAX_HELD" else 5 * WALL.nbytes)
    blur = HeadBlur(Blind)
    assert [len(blur.push(*scene(0))) for _ in range(8)] == [0] * 5 + [1] * 3


def test_a_new_size_or_a_clock_that_is_set_back_loses_no_picture():
    small = Picture(0.3, WALL[:50, :50], [], NO_JOINTS), NO_HEADS
    kept = blurred([scene(9, 20, tracked=True), scene(1), scene(2), small, scene(4)])
    assert is_hidden(kept[0], 20)
    assert [len(colour) for colour in kept] == [120, 120, 120, 50, 120]


@pytest.mark.parametrize(
    ("box", "turns"),
    [
        (np.s_[:, :], 0),
        (np.s_[:340, :], 0),
        (np.s_[255:360, 450:590], 0),
        (np.s_[200:500, 350:750], 1),
    ],
    ids=["bystander", "head at the bottom", "face alone", "lying"],
)
def test_a_real_face_is_blurred_from_its_first_frame_with_no_tracker(data, box, turns):
    face = np.zeros((720, 1280), bool)
    face[295:335, 505:540] = True
    with open_video(data / "video/seated-checkout.mp4") as video:
        frames = list(islice(video.frames(FrameSampler(10)), 3))
    originals = [np.rot90(frame.colour[box], turns).copy() for frame in frames]
    rows, columns = np.nonzero(np.rot90(face[box], turns))
    face = np.s_[rows.min() : rows.max(), columns.min() : columns.max()]
    scenes = [(Picture(n / 10, c, [], NO_JOINTS), NO_HEADS) for n, c in enumerate(originals)]
    kept = blurred(scenes, lambda: OnnxGraph(model_files.graph("faces")))
    for colour, original in zip(kept, originals, strict=True):
        assert detail(colour[face]) < detail(original[face]) / 3
    if box == np.s_[:, :]:  # the cupboards stay sharp
        np.testing.assert_array_equal(kept[0][:400, 850:1050], originals[0][:400, 850:1050])


def test_a_head_is_blurred_even_at_the_edge_and_nothing_else_is():
    colour = RANDOM.integers(0, 256, (100, 200, 3), np.uint8)
    blur_heads(image := Image.fromarray(colour), [Head(50, 50, 20), Head(199, -5, 20)])
    blur_heads(image, [Head(900, 900, 20)])
    kept = np.asarray(image)
    assert max(kept[20:80, 20:80].std(), kept[:25, 169:].std()) < colour.std() / 10
    np.testing.assert_array_equal(kept[:, 80:169], colour[:, 80:169])


def test_a_head_with_no_place_blurs_nothing():
    picture, _ = scene(0)
    [kept] = blurred([(picture, np.array([[np.nan, 0, 9]], np.float32))])
    np.testing.assert_array_equal(kept, WALL)
