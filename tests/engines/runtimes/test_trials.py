import numpy as np
import onnx
import psutil
import pytest
from onnx.reference import ReferenceEvaluator

from engines.ddskel.card import BUNDLED, GRAPH
from engines.pose.blazepose import model_files
from engines.runtimes.gpu.half_precision import in_half
from engines.runtimes.onnxruntime import OnnxGraph
from engines.runtimes.trials import IMAGES_TOLERANCE, STAGES, Trials, inputs, largest_error


def test_a_runtime_that_hangs_is_ended(stub_gpu, monkeypatch):
    monkeypatch.setenv("STUB_FAULT", "hangs")
    monkeypatch.setitem(STAGES, "compiling", 1)
    verdict = Trials().judge(BUNDLED / GRAPH, "tensorrt")
    assert (verdict.result, verdict.why) == ("hung", "hung while compiling, for 1 s")
    assert "a stub GPU" in verdict.log
    assert not [p for p in psutil.Process().children() if "engines.runtimes.trials" in p.cmdline()]


@pytest.mark.filterwarnings("ignore::RuntimeWarning:onnx")
@pytest.mark.parametrize(
    ("name", "presence"), [("ddskel", "person"), ("detector", "logits"), ("landmarker", "score")]
)
def test_each_network_sees_the_built_in_person_and_passes_in_fp16(name, presence):
    """The reference evaluator rounds to FP16 after each layer, as a GPU may."""
    path = BUNDLED / GRAPH if name == "ddskel" else model_files.graph(name)
    images, model = inputs.images(path), in_half(path)
    onnx.checker.check_model(model, full_check=True)
    full, evaluator = OnnxGraph(path).run(images), ReferenceEvaluator(model)
    half = dict(zip(evaluator.output_names, evaluator.run(None, images), strict=True))
    assert full[presence].max() > 0.9
    assert 1e-4 < largest_error(half, full, relative=True) < IMAGES_TOLERANCE / 2


@pytest.mark.parametrize("answer", [{}, {"b": np.ones(1)}, {"b": np.array([1, np.nan])}])
def test_an_output_that_is_absent_misshapen_or_nan_never_passes(answer):
    expected = {"a": np.ones(2), "b": np.ones(2)}
    assert not np.isfinite(largest_error({"a": np.ones(2)} | answer, expected, relative=True))
