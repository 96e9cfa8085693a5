import numpy as np
import pytest
import torch

from calibration.poses import JOINT, SOLE_PERSON, Poses
from engines.dest.card import Card
from engines.dest.features.featurizer import POSITION_SCALE
from engines.dest.model import Model
from engines.dest.training.batches import Batches, Recipe
from engines.dest.training.clips import DataSet, clips
from engines.dest.training.losses import somewhere_loss
from engines.dest.training.sampler import Corpus, Sampler
from engines.errors import InputError
from tests.support.pipeline import work

BUNDLED = Model.open("warehouse").card


def card_of(*actions):
    classes = {action: action for action in (*actions, "unknown")}
    return Card(name="", classes=classes, rate=10, shape=BUNDLED.shape, decoding=BUNDLED.decoding)


def data_set(card, *labels, seconds=6, share=1.0):
    """For each label, someone who stands with the left hand raised."""
    t = np.arange(0, seconds, 0.1)
    xyz = work(0, 1, 10)[1][[0] * len(t)]
    xyz[:, JOINT["left_wrist"]] = xyz[:, JOINT["left_elbow"]] + [0, 0, 0.25]
    takes = (Poses(t, [SOLE_PERSON] * len(t), xyz, (), [label] * len(t)) for label in labels)
    return DataSet([clip for take in takes for clip in clips(take, card)], share)


def draws(card, sets, count):
    sampler, random = Sampler(sets, card, None), np.random.default_rng(0)
    return [sampler.draw(40, random) for _ in range(count)]


@pytest.mark.parametrize(
    ("labels", "mirrored"),
    [
        (["stand_upright", "copyright", "leftovers"], True),
        (["wave_left", "wave_right"], True),
        (["wave_left"], False),
        (["WaveLeft"], False),
    ],
)
def test_only_a_side_with_no_twin_stops_the_mirror(labels, mirrored):
    card = card_of(*labels)
    left, right = (card.joints.index(f"{side}_wrist") for side in ("left", "right"))
    runs = draws(card, [data_set(card, *labels)], 100)
    rises = [np.median(run[:, right, 2] - run[:, left, 2]) / POSITION_SCALE for run, _ in runs]
    # A tracker swaps the sides of a few runs in any case.
    assert (np.mean(np.greater(rises, 0.2)) > 0.25) == mirrored


def test_each_set_gets_its_share_whatever_its_length():
    card = card_of("a", "b")
    sets = [data_set(card, *"a" * 20, share=1), data_set(card, "b", share=3)]
    labels = np.concatenate([labels for _, labels in draws(card, sets, 200)])
    assert (labels == "b").sum() / np.isin(labels, ["a", "b"]).sum() == pytest.approx(
        0.75, abs=0.08
    )


def test_partial_labels_allow_several_classes_and_a_cut_off_span_asks_for_nothing():
    card = card_of("a", "b", "c")
    sets = [data_set(card, "not:a|unknown", "somewhere:a;a|b")]
    batches = [Batches(card, sets, Recipe(1))[step] for step in range(3)]
    targets = {tuple(row) for b in batches for row in b.targets.flatten(0, 1).tolist()}
    assert {(0, 1, 1, 0), (1, 1, 0, 0)} <= targets
    spans = [(b, *span) for b in batches for span in b.spans.tolist()]
    assert spans
    for batch, run, start, end in spans:
        assert end - start > 35 and end < batch.targets.shape[1]
        assert batch.somewhere[run, start:end].unique(dim=0).tolist() == [[1, 0, 0, 0]]


def test_a_span_too_long_for_any_run_is_refused():
    card = card_of("a")
    with pytest.raises(InputError, match="limit is 60 s"):
        Batches(card, [data_set(card, "somewhere:a", seconds=70)], Recipe(1))


def test_somewhere_is_satisfied_by_one_stretch_but_not_by_scattered_frames():
    wanted, span = torch.tensor([1.0, 0]).expand(1, 30, 2), torch.tensor([[0, 0, 30]])

    def loss(frames):
        logits = torch.tensor([-9.0, 0]).repeat(1, 30, 1)
        logits[0, frames, 0] = 9
        return somewhere_loss([logits], wanted, span, 6, torch.tensor(30.0)).item()

    assert loss(slice(20, 26)) < 0.01
    assert loss(slice(0, 30, 5)) > 1


def test_a_single_pass_through_the_work_does_not_teach_its_order():
    times, xyz, _ = work(0, 24)
    labels = [str(int(t // 3)) for t in times]
    take = Poses(times, [SOLE_PERSON] * len(times), xyz, (), labels)
    corpus = Corpus(DataSet(list(clips(take, card_of(*set(labels))))), 10)
    parts = corpus.random_walk(30_000, None, np.random.default_rng(0))
    moves = np.diff(np.concatenate([part.labels for part in parts]).astype(int))
    assert np.mean(moves[moves != 0] == 1) < 0.5
