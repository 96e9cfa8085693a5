"""Builds the stub driver, and the real pycuda on it: python -m tests.gpu.stub.build

It needs nothing of edge's environment, so it can run while that is being installed.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.gpu import pycuda_build
from tests.gpu.stub.driver import BUILT, LIBCUDA, SITE, build_driver


def install(folder, *packages):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
    subprocess.run([*pip, "--no-warn-conflicts", "--target", folder, *packages], check=True)


if __name__ == "__main__":
    build_driver(LIBCUDA)
    if not (SITE / "pycuda").exists():
        install(SITE, *pycuda_build.TO_RUN)
        install(SITE, "--no-deps", "cuda-bindings<14", "cuda-pathfinder")  # edge has its own NumPy
        with TemporaryDirectory() as tools:
            install(tools, *pycuda_build.TO_BUILD)
            os.environ["PYTHONPATH"] = tools
            archive = pycuda_build.download(BUILT)
            pycuda_build.build(archive, LIBCUDA, SITE, Path(tools), optimize=False)
