import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator

from engines.ddskel.card import BUNDLED, GRAPH, DDSkelCard
from engines.ddskel.convnext import GRN
from engines.ddskel.edge_network import EdgeDDSkel
from engines.ddskel.paper_network import AttnZero, PaperDDSkel
from engines.ddskel.training import export
from engines.errors import InputError
from engines.model_folder import CARD, is_ddskel
from engines.runtimes.gpu import tensorrt_build
from engines.runtimes.graph import open_graph

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    torch.manual_seed(0)
    network, where = PaperDDSkel().eval(), tmp_path_factory.mktemp("paper")
    for name, parameter in network.named_parameters():
        if "gamma" in name or "grn" in name:  # they start at nothing, which would hide their layers
            torch.nn.init.normal_(parameter, std=0.3)
    export.export(network, 512, where)
    return network, where / GRAPH


def test_the_paper_sizes_graph_answers_as_pytorch_does(paper):
    network, graph = paper
    images = {"colour": torch.rand(1, 3, 512, 512), "depth": torch.rand(1, 1, 512, 512)}
    answer = open_graph(graph, "onnxruntime").run({k: v.numpy() for k, v in images.items()})
    with torch.no_grad():
        np.testing.assert_allclose(answer["axis"], network(**images).sigmoid(), atol=1e-4)


def test_the_bundled_graph_is_that_of_the_bundled_weights():
    network, planes = export.restored(EdgeDDSkel(), BUNDLED).eval(), torch.randn(1, 4, 128, 128)
    answer = open_graph(BUNDLED / GRAPH, "onnxruntime").run({"planes": planes.numpy()})
    with torch.no_grad():
        expected = network(planes)
    np.testing.assert_allclose(answer["votes"], expected.votes, atol=1e-3)
    np.testing.assert_allclose(answer["axis"], expected.maps[:, 0].sigmoid(), atol=1e-3)


def test_the_bundled_model_is_small_and_says_what_it_has_not_seen():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 10_000_000
    assert DDSkelCard.read(BUNDLED).not_seen


@pytest.mark.parametrize("size", ["edge", "paper"])
def test_tensorrt_builds_both_sizes_in_fp16(size, request, tmp_path, monkeypatch):
    pytest.importorskip("tensorrt_rtx")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    graph = BUNDLED / GRAPH if size == "edge" else request.getfixturevalue("paper")[1]
    engine = tensorrt_build.build_engine(graph, half=True, target="SM86")
    full = graph
    if size == "edge":  # an engine's own code weighs as much as these few weights
        full = tensorrt_build.build_engine(graph, half=False, target="SM86")
    assert 0.4 < engine.stat().st_size / full.stat().st_size < 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [GRN, torch.nn.LayerNorm, AttnZero])
def test_sums_over_many_large_values_survive_fp16(kind, tmp_path):
    """ONNX's reference evaluator really computes in FP16, which ONNX Runtime on a CPU does not."""
    torch.manual_seed(0)
    layer, x = kind(32), 1000 * torch.randn(1, 32, 128, 32)
    if kind is GRN:
        torch.nn.init.ones_(layer.weight)
    path = tmp_path / "layer.onnx"
    torch.onnx.export(
        layer, (x,), path, input_names=["x"], opset_version=export.OPSET, dynamo=False
    )
    halved = onnx.load_from_string(tensorrt_build._in_half(path))
    (answer,), expected = ReferenceEvaluator(halved).run(None, {"x": x.numpy()}), layer(x).detach()
    np.testing.assert_allclose(answer, expected, atol=0.01 * expected.abs().max().item())


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "Invalid JSON"), ('{"format": 2}', "format"), ('{"kind": "dest"}', "kind")],
)
def test_a_card_of_another_kind_or_format_is_refused(tmp_path, text, cause):
    (tmp_path / CARD).write_text(text)
    assert not is_ddskel(tmp_path)
    with pytest.raises(InputError, match=cause):
        DDSkelCard.read(tmp_path)
