"""The DeST paper's benchmarks, each with its own joints, split and recipe."""

from engines.dest.evaluation.published import lara, mcfs, pku_mmd
from engines.dest.evaluation.published.benchmark import Benchmark, BenchmarkRecipe

_LONG = BenchmarkRecipe(epochs=300, batch=1, learning_rate=5e-4, balanced=True)
_SHORT = BenchmarkRecipe(epochs=150, batch=8, learning_rate=1e-3, balanced=False)

BENCHMARKS = {
    "lara": Benchmark(lara.BONES, lara.read, 377, _SHORT),
    "pku-mmd-subject": Benchmark(pku_mmd.BONES, pku_mmd.across_subjects, 1009, _SHORT),
    "pku-mmd-view": Benchmark(pku_mmd.BONES, pku_mmd.across_views, 1009, _SHORT),
    "mcfs-22": Benchmark(mcfs.BONES, mcfs.read, 271, _LONG),
    "mcfs-130": Benchmark(mcfs.BONES, mcfs.read, 271, _LONG),
}

# Tables III to VI, in the order of SCORES.
PAPER = {
    "tcn": {
        "lara": (69.7, 66.7, 55.8, 63.7, 72.6),
        "pku-mmd-subject": (71.7, 68.0, 55.5, 66.3, 67.6),
        "pku-mmd-view": (63.2, 59.2, 47.6, 58.2, 62.4),
        "mcfs-22": (86.6, 83.5, 73.2, 82.3, 78.7),
        "mcfs-130": (74.0, 70.7, 61.8, 73.8, 70.5),
    },
    "transformer": {
        "lara": (70.3, 68.0, 57.7, 64.2, 75.1),
        "pku-mmd-subject": (74.5, 71.0, 58.7, 69.3, 70.3),
        "pku-mmd-view": (69.3, 65.6, 52.0, 64.7, 67.3),
        "mcfs-22": (87.4, 84.5, 75.0, 85.2, 80.4),
        "mcfs-130": (75.8, 72.2, 63.0, 75.8, 71.4),
    },
}
