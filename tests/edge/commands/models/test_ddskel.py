"""`edge train ddskel` and `edge eval`, mostly in this process, to import PyTorch only once."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from typer import Typer
from typer.testing import CliRunner

from calibration.camera import Intrinsics, Mounting
from calibration.poses import JOINT
from edge.commands.models.train_ddskel import train_ddskel
from edge.training.ddskel.evaluation import eval_ddskel
from engines.ddskel.card import BUNDLED, DDSkelCard
from engines.ddskel.datasets import utd_mhad
from engines.ddskel.training import runs
from engines.errors import InputError
from engines.model_folder import WEIGHTS
from engines.simulation import render
from engines.simulation.worker import Worker
from tests.support.pipeline import edge

pytestmark = pytest.mark.slow

CAMERA = Intrinsics(320, 240, 285.0, 285.0, 159.5, 119.5)


def train(*words):
    app = Typer()
    app.command()(train_ddskel)
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def standing(frames):
    poses, _ = Worker(0).perform(np.arange(frames) / 100)
    return poses - poses[:, [JOINT["pelvis"]]] * (1, 1, 0) + (0, 2.8, 0)


def record(folder, poses):
    """An RGB-D folder with masks."""
    for index, people in enumerate(poses):
        picture = render.render(people, render.room(clutter=2), CAMERA, Mounting(1.1))
        depth = (picture.depth * 1000).astype(np.uint16)
        for name, pixels in {"color": picture.colour, "depth": depth, "mask": picture.mask}.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / name / f"{index}.png")
    (folder / "camera.json").write_text(
        json.dumps({**vars(CAMERA), "depth_scale": 0.001, "rate": 10})
    )
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return record(tmp_path_factory.mktemp("site"), standing(8)[:, None])


@pytest.fixture
def clips(tmp_path):
    """A rendered person, stored as UTD-MHAD stores a real one."""
    joints, level = standing(1)[0], Mounting(1.1)
    picture = render.render([joints], render.floor(), utd_mhad.CAMERA, level)
    depth = (picture.depth * picture.mask * 1000).astype(np.uint16)[:, ::-1]
    kinect = ["head", "neck", "pelvis", "pelvis"] + [
        f"{side}_{joint}"
        for limb in (("shoulder", "elbow", "wrist", "wrist"), ("hip", "knee", "ankle", "ankle"))
        for side in ("left", "right")
        for joint in limb
    ]
    skeleton = level.to_camera(joints)[[JOINT[name] for name in kinect]] * (-1, -1, 1)
    savemat(tmp_path / "a1_s1_t1_depth.mat", {"d_depth": np.dstack([depth] * 4)})
    savemat(tmp_path / "a1_s1_t1_skeleton.mat", {"d_skel": np.dstack([skeleton] * 4)})
    return tmp_path


@pytest.fixture
def short_epochs(monkeypatch):
    monkeypatch.setattr(runs, "EPOCH_STEPS", 2)


def test_the_paper_size_trains_on_images_and_is_scored_beside_the_baseline(site, tmp_path):
    train(site, "--out", tmp_path, "--side", 64, "--epochs", 1)
    card = DDSkelCard.read(tmp_path)
    assert (card.size, card.variant, card.steps) == ("paper", "depth-colour", 2)
    (row,) = eval_ddskel([site], tmp_path)
    assert row["frames"] == 8
    assert {"f_measure", "precision", "recall", "f_baseline"} <= row.keys()


def test_the_bundled_model_beats_the_baseline_on_a_folder_with_masks(site):
    (row,) = eval_ddskel([site], "ddskel")
    assert row["f_measure"] > 0.7 > row["f_baseline"]


def test_the_edge_size_trains_on_clips_from_nothing(clips, short_epochs):
    train(clips, "--out", clips / "model", "--epochs", 1)
    assert DDSkelCard.read(clips / "model").seen == [str(clips)]
    (untrained,), (bundled,) = (eval_ddskel([clips], m) for m in (clips / "model", "ddskel"))
    assert DDSkelCard.read(clips / "model").int8
    assert untrained["joints"] == 0
    assert bundled["joints"] > 70


def test_teaching_tunes_the_bundled_model_and_checks_it_against_the_teacher(
    site, tmp_path, short_epochs
):
    train("--teach", site, "--out", tmp_path, "--epochs", 1)
    card, bundled = DDSkelCard.read(tmp_path), DDSkelCard.read(BUNDLED)
    assert (card.steps, card.seen) == (bundled.steps + 2, [*bundled.seen, str(site)])
    assert (tmp_path / WEIGHTS).read_bytes() != (BUNDLED / WEIGHTS).read_bytes()
    assert card.scores["agreement_after"]["found"] == 100


def test_teaching_needs_colour_and_somebody_to_learn_from(tmp_path):
    empty = record(tmp_path / "empty", [[]] * 2)
    with pytest.raises(InputError, match="found people in 0 frames"):
        train("--teach", empty, "--out", tmp_path / "model")
    shutil.rmtree(empty / "color")
    with pytest.raises(InputError, match="has no colour"):
        train("--teach", empty, "--out", tmp_path / "model")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--size", "huge"], "paper or edge"),
        (["--size", "edge"], "data of one size"),
        (["--variant", "infrared"], "choose from"),
        (["--side", "100"], "multiple of 32"),
        (["--from", "ddskel"], "is of the size 'edge'"),
        (["nowhere"], "does not exist"),
    ],
)
def test_flags_that_do_not_fit_are_refused(site, tmp_path, flags, cause):
    with pytest.raises(InputError, match=cause):
        train(site, "--out", tmp_path, *flags)


def test_another_model_is_not_overwritten(site, tmp_path):
    (tmp_path / "card.json").write_text('{"kind": "dest"}')
    with pytest.raises(InputError, match="another kind of model"):
        train(site, "--out", tmp_path)


def test_blazepose_is_not_scored_on_clips_that_have_no_colour(clips):
    refusal = edge("eval", clips, "--model", "ddskel", "--finder", "blazepose", status=2)
    assert "BlazePose is scored on rendered people alone" in refusal.stderr


def test_a_cut_off_clip_is_named(clips):
    clip = clips / "a1_s1_t1_depth.mat"
    clip.write_bytes(clip.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"a1_s1_t1_depth\.mat: cannot read"):
        list(eval_ddskel([clips], "ddskel"))


def test_a_real_person_it_never_saw_is_found_as_accurately_as_promised(data):
    (row,) = eval_ddskel(utd_mhad.clips_in(data / "utd-mhad/test")[::4], "ddskel")
    assert row["joints"] >= 90
    assert row["wrists"] >= 75
    assert row["f_measure"] >= 0.80
    assert row["false_people"] == 0
