"""A short run through every branch of edge's kernels, for compute-sanitizer to watch."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engines.dest.shape import BLOCK
from engines.runtimes import open_runtime
from engines.runtimes.gpu.device import GROUP
from tests.engines.runtimes.test_runtimes import SHAPES, noise, random_model, stream

if __name__ == "__main__":
    for kind, shape in SHAPES.items():
        with TemporaryDirectory() as folder:
            model = random_model(shape, Path(folder))
            # A full group and part of another, who come one by one and finish a block each.
            visits = [(start, noise(model.card, BLOCK + 2)) for start in range(GROUP + 1)]
            expected = stream(open_runtime("onnxruntime", model), visits)
            for name in "cuda", "tensorrt":
                found = stream(open_runtime(name, model), visits)
                np.testing.assert_allclose(found, expected, atol=1e-2)
                print(f"{name} stepped the {kind}")
