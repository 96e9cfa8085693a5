import numpy as np
import pytest
import torch
from torch.nn import functional as F

from engines.dest.card import FEATURES, Bone, Card, Decoding
from engines.dest.evaluation.full_sequence import vote_between_peaks
from engines.dest.layers import DSTI, LinearAttention, MultiScaleSpatial
from engines.dest.network import build_network, load_network
from engines.dest.shape import BLOCK, HEAD, Shape
from engines.dest.training.export import save_model
from engines.errors import InputError
from engines.runtimes import open_runtime

SMALL = {"channels": 32, "layers": 3, "refine_layers": 2, "blocks": 1}
VARIANTS = [
    {},
    {"temporal": "transformer"},
    {"network": "ms-tcn"},
    {"features": 12},
    {"interaction": "summation"},
    {"sub_features": False},
    {"joint_weights": "shared"},
    {"joint_weights": "shared", "transform": "max"},
    {"transform": "average"},
    {"transform": "max"},
]


def card_of(shape, classes=5, **others):
    names = {str(n): str(n) for n in range(classes)}
    decoding = Decoding(look_ahead=2, lag=2)
    return Card(name="random", classes=names, rate=10, shape=shape, decoding=decoding, **others)


def steps_that_bear_on(step, steps, shape):
    torch.manual_seed(0)
    card = card_of(shape)
    network = build_network(card).double().eval()
    size = 1, steps, len(card.layout), shape.features or FEATURES
    features = torch.randn(size, dtype=torch.float64, requires_grad=True)
    network.scores(features)[0, step].sum().backward()
    assert all(weight.grad is not None for weight in network.parameters())
    return features.grad[0].abs().sum((1, 2)).nonzero()[:, 0]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_nothing_after_a_step_or_before_its_window_bears_on_it(variant):
    shape = Shape(**SMALL, **variant)
    bearing = steps_that_bear_on(shape.window + 20, 2 * shape.window, shape)
    assert bearing.max() == shape.window + 20
    assert 20 < bearing.min() < 20 + shape.window / 2


@pytest.mark.parametrize("temporal", ["tcn", "transformer"])
def test_the_offline_network_reads_the_whole_recording(temporal):
    assert len(steps_that_bear_on(300, 600, Shape(**SMALL, temporal=temporal, causal=False))) == 600


def test_offline_convolutions_are_centred():
    shape = Shape(**SMALL, network="ms-tcn", causal=False)
    bearing = steps_that_bear_on(50, 100, shape)
    assert (bearing.min(), bearing.max()) == (50 - shape.window // 2, 50 + shape.window // 2)


@pytest.mark.parametrize("causal", [True, False])
def test_linear_attention_is_equation_6_written_out(causal):
    attention = LinearAttention(Shape(channels=32, blocks=2, causal=causal))
    x, t = torch.randn(2, 70, 32), torch.arange(70)
    normal = F.layer_norm(x, [32]) if causal else F.instance_norm(x.mT).mT
    q, k, v = attention.qkv(normal).unflatten(-1, (3, 2, HEAD)).unbind(2)
    weights = torch.einsum("bthc,bshc->bhts", q.sigmoid(), k.sigmoid())
    if causal:
        weights = weights * (t <= t[:, None]) * (t // BLOCK >= t[:, None] // BLOCK - 2)
    mixed = torch.einsum("bhts,bshc->bthc", weights / weights.sum(-1, keepdim=True), v)
    torch.testing.assert_close(attention(x), attention.out(mixed.flatten(2)))


def test_offline_dsti_is_equation_3_written_out():
    dsti = DSTI(14, Shape(channels=32, causal=False), dropout=0)
    s, h = torch.randn(14, 50), torch.randn(32, 50)
    r = ((dsti.project.weight @ s @ h.T / 50).softmax(-1) @ h + h).T
    torch.testing.assert_close(dsti(s.T[None], h.T[None])[0], r + dsti.out(F.gelu(dsti.hidden(r))))


@pytest.mark.parametrize("transform", ["convolution", "average", "max"])
@pytest.mark.parametrize("sub_features", [True, False])
def test_layers_get_maps_of_their_own_only_with_sub_features(transform, sub_features):
    shape = Shape(**SMALL, transform=transform, sub_features=sub_features)
    maps = MultiScaleSpatial([0, 0, 1, 2], shape)(torch.randn(1, 9, 4, FEATURES))
    assert maps.shape == (1, 9, 4, 3)
    assert maps[..., 0].equal(maps[..., 1]) != sub_features


@pytest.mark.parametrize(
    ("variant", "published"),
    [({}, 0.76e6), ({"temporal": "transformer"}, 1.10e6), ({"network": "ms-tcn"}, 0.67e6)],
)
@pytest.mark.parametrize("causal", [True, False])
def test_parameter_counts_are_table_3s(variant, published, causal):
    """For MCFS-22: 25 joints in an image, and 22 classes."""
    layout = [Bone(joint=str(n), parent=str(n // 2), rest=(0, 0, 0)) for n in range(25)]
    card = card_of(Shape(**variant, causal=causal, features=2), classes=22, layout=layout)
    count = sum(weight.numel() for weight in build_network(card).parameters())
    assert count == pytest.approx(published, rel=0.05)


@pytest.mark.parametrize("variant", [{"causal": False}, {"network": "ms-tcn"}], ids=str)
def test_a_network_with_no_step_is_saved_and_loaded_but_no_runtime_takes_it(variant, tmp_path):
    card = card_of(Shape(**SMALL, **variant))
    network = build_network(card)
    model = save_model(network, card, tmp_path)
    features = torch.randn(1, 40, len(card.layout), FEATURES)
    assert load_network(model).scores(features).equal(network.scores(features))
    assert not model.graph.exists()
    with pytest.raises(InputError, match=f"runs only in PyTorch.*{next(iter(variant))}="):
        open_runtime("numba", model)


def test_peaks_above_even_odds_cut_the_recording_and_each_piece_votes():
    named = [0, 0, 1, 0, 1, 1, 2, 1, 1, 2, 0]
    boundary = np.array([3, -2, -1, -2, 2, 2, -1, -0.1, -1, 4, 1])
    classes = np.eye(3)[named]
    classes[9] *= 2
    assert vote_between_peaks(classes, boundary).tolist() == [0] * 4 + [1] * 5 + [2] * 2
    assert vote_between_peaks(classes[:1], boundary[:1]).tolist() == [0]
    assert vote_between_peaks(classes[:0], boundary[:0]).tolist() == []
