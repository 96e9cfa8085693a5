import subprocess
import sys

import pytest

SLOW = {"av", "matplotlib", "onnx", "onnxruntime", "scipy.ndimage", "scipy.signal", "torch"}


@pytest.mark.parametrize("command", ["live.run", "files.replay"])
def test_a_pipeline_of_joints_starts_without_the_libraries_of_cameras_and_stations(command):
    script = f"import sys, edge.commands.{command}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "edge.pipeline.launch" in loaded and not SLOW.intersection(loaded)
