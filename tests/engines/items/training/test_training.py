import numpy as np
import pytest
import torch

from engines.ddskel.training.export import restored
from engines.items.classifier import FOLDER, ChangeClassifier, ClassifierCard
from engines.items.training import fitting
from engines.items.training.composites import compose
from engines.items.training.export import save
from engines.items.training.network import ChangeNetwork

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pairs():
    return compose(64, seed=0)  # the bundled model was trained on seed 1


def chances(network, crops):
    with torch.no_grad():
        planes = torch.from_numpy(crops).permute(0, 1, 4, 2, 3) / 255
        return network.eval()(*planes.unbind(1))[0].softmax(1).numpy()


def test_a_seed_always_gives_the_same_pairs():
    np.testing.assert_array_equal(compose(3, seed=2).crops, compose(3, seed=2).crops)


def test_a_taken_thing_shows_in_the_map_of_the_crop_before(pairs):
    assert 16 < pairs.taken.sum() < 48
    assert pairs.maps[pairs.taken, 0, 0].any((1, 2)).all()


def test_the_bundled_graph_is_that_of_its_weights_and_reads_new_composites(pairs):
    scores = np.array([one[:3] for one in ChangeClassifier()(pairs.crops)])
    network = restored(ChangeNetwork(), FOLDER)
    np.testing.assert_allclose(scores, chances(network, pairs.crops), atol=1e-3)
    assert np.mean(scores.argmax(1) == np.where(pairs.taken, 0, 2)) > 0.75


def test_training_moves_only_what_is_not_frozen_and_is_saved_as_it_runs(
    pairs, tmp_path, monkeypatch
):
    monkeypatch.setattr(fitting, "BATCH", 2)
    network = restored(ChangeNetwork(), FOLDER)
    network.backbone.freeze_for_tuning()
    start = {name: weight.clone() for name, weight in network.named_parameters()}
    assert list(fitting.fit(network, pairs, 2)) == [2]
    for name, weight in network.named_parameters():
        assert weight.equal(start[name]) != weight.requires_grad, name
    save(network, ClassifierCard(steps=2, seen=[], not_seen=[], command=""), tmp_path)
    scores = [one[:3] for one in ChangeClassifier(folder=tmp_path)(pairs.crops[:4])]
    np.testing.assert_allclose(scores, chances(network, pairs.crops[:4]), atol=0.02)
