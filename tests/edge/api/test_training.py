import logging
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from calibration.poses import Poses
from edge.api.analysis import analyze
from edge.api.evaluation import evaluate
from edge.api.training import train
from engines.dest.features.featurizer import Featurizer
from engines.dest.model import Model
from engines.errors import InputError
from engines.model_folder import WEIGHTS
from nodes.capture.takes import read_poses
from nodes.files.hints import Hints
from tests.support.pipeline import EDGE, work, write_take

TINY = {"steps": 4, "shape": {"channels": 16, "layers": 2, "refine_layers": 1}}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("takes") / "p1.csv", *work(0, 20))


def global_state():
    return (
        torch.random.get_rng_state().tolist(),
        torch.get_num_threads(),
        sys.float_info.min / 2,  # 0 if denormal numbers are flushed
        [signal.getsignal(number) for number in signal.valid_signals()],
        logging.getLogger().handlers[:],
    )


@pytest.mark.slow
def test_a_model_learns_fingertips_from_a_video_and_is_given_them_in_a_replay(data, tmp_path):
    clip = tmp_path / "drawer.mp4"
    clip.symlink_to(data / "handling/train/okami/close_drawer.mp4")
    (tmp_path / "drawer.labels.csv").write_text("start,end,action\n0,1,reach\n1,2,push\n")
    model = train(clip, tmp_path / "model", joints="fingertips", **TINY)
    card = Model.open(str(model.folder)).card
    assert {"left_thumb_tip", "right_little_tip"} < set(card.joints) and len(card.joints) == 24
    assert analyze(clip, model=model).events

    poses = Poses.join(list(read_poses(clip, Hints(), model_rate=10)))
    unseen = Featurizer(card).push(poses).values[:, card.joints.index("left_thumb_tip"), -1]
    assert unseen.mean() < 0.3
    with pytest.raises(InputError, match=r"lacks .*_tip"):
        card.check_joints(replace(poses, hands=None), "a source with no hands")


@pytest.mark.slow
def test_a_training_leaves_no_trace_and_its_card_has_the_command_that_repeats_it(
    take, tmp_path, capfd, monkeypatch, request
):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # so that the command forks a worker for batches
    threads = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(threads))
    torch.set_num_threads(2)
    monkeypatch.setattr("os.fork", None)  # a fork can hang in a program that has threads
    before, reports = global_state(), []
    model = train(take, tmp_path, seed=5, joints="head", up="z", progress=reports.append, **TINY)
    assert global_state() == before
    assert capfd.readouterr() == ("", "")
    assert [report[:2] for report in reports] == [(0.25, 1), (0.5, 2), (0.75, 3), (1, 4)]
    card = Model.open(str(model.folder)).card
    assert (dict(model.scores), model.actions) == (card.scores, card.actions)
    assert evaluate(take, model=model).delay["model"] == card.delay

    weights = (tmp_path / WEIGHTS).read_bytes()
    (tmp_path / WEIGHTS).unlink()
    subprocess.run([*EDGE, *shlex.split(card.training["command"])[1:]], check=True)
    assert (tmp_path / WEIGHTS).read_bytes() == weights


@pytest.mark.slow
def test_a_training_that_its_callback_stopped_resumes_in_another_thread(take, tmp_path):
    def stop(report):
        if report.step == 2:
            raise KeyboardInterrupt

    before, reports = global_state(), []
    with pytest.raises(KeyboardInterrupt):
        train(take, tmp_path, progress=stop, **TINY)
    assert global_state() == before
    with ThreadPoolExecutor(1) as thread:
        model = thread.submit(train, take, tmp_path, progress=reports.append, **TINY).result()
    assert [report.step for report in reports] == [3, 4]
    assert (model.folder / WEIGHTS).exists()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"steps": 0}, "steps=0"),
        ({"minutes": float("nan")}, "minutes=nan"),
        ({"validation": 0.9}, "validation=0.9"),
        ({"share": [0]}, "share=0"),
        ({"shape": "big"}, "shape='big'"),
        ({"shape": {"depth": 3}}, "the keys are channels"),
        ({"joints": 3}, "joints"),
        ({"progress": True}, "progress"),
        ({"add_to": "warehouse", "from_": "warehouse"}, "only one"),
        ({"tilt": 200}, "tilt=200"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_is_written(take, tmp_path, keywords, cause):
    with pytest.raises(InputError, match=cause):
        train(take, tmp_path / "model", **keywords)
    assert not any(tmp_path.iterdir())
