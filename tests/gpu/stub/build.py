"""Builds the stub driver, and the real pycuda on it: python -m tests.gpu.stub.build"""

import subprocess
import sys

from tests.gpu import pycuda_build
from tests.gpu.stub.driver import BUILT, LIBCUDA, SITE, build_driver

if __name__ == "__main__":
    build_driver(LIBCUDA)
    if not (SITE / "pycuda").exists():
        wanted = [name for name in pycuda_build.REQUIRES if name != "numpy"]  # edge has its own
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", SITE]
        subprocess.run([*install, *wanted], check=True)
        subprocess.run([*install, "--no-deps", "cuda-bindings<14", "cuda-pathfinder"], check=True)
        pycuda_build.build(pycuda_build.download(BUILT), LIBCUDA, SITE, optimize=False)
