import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from engines.runtimes.gpu.half_precision import in_half

NORM = """
<ir_version: 8, opset_import: ["" : 17]>
norm (float[1, 4] x) => (float[1, 4] y) <float two = {2}, float epsilon = {1e-6}> {
    positive = Relu(x)
    squares = Pow(positive, two)
    mean = ReduceMean(squares)
    padded = Add(mean, epsilon)
    root = Sqrt(padded)
    normal = Div(positive, root)
    y = Mul(normal, two)
}
"""


def test_a_norm_whose_variance_is_beyond_fp16_does_not_overflow(tmp_path):
    onnx.save(model := onnx.parser.parse_model(NORM), tmp_path / "norm.onnx")
    inputs = {"x": np.float32([[1000.3, 2000.3, 3000.3, -5]])}
    (full,) = ReferenceEvaluator(model).run(None, inputs)
    (half,) = ReferenceEvaluator(in_half(tmp_path / "norm.onnx")).run(None, inputs)
    assert half.dtype == np.float32
    assert 0 < np.abs(half - full).max() < 5e-3
