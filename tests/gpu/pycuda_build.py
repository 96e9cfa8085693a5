"""Fetches pycuda's source archive and builds it. It has no wheels."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

VERSION = "2026.1"
TO_BUILD, TO_RUN = ("numpy", "pybind11", "setuptools"), ("mako", "platformdirs", "pytools")
# Left to itself, setuptools compiles pycuda's forty files one after another.
SETUP = """
from pybind11.setup_helpers import ParallelCompile
import setup
ParallelCompile().install()
setup.main()
"""


def toolkit_headers():
    """The folders in which nvcc finds cuda.h. pycuda's own guess fails if nvcc is a wrapper."""
    command = ["nvcc", "--dryrun", "--preprocess", "-x", "cu", os.devnull]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return sorted(set(re.findall(r'"-I([^"]+)"', plan)))


def download(folder):
    """The source archive, from the machine's package index unless it is in `folder` already."""
    archive = folder / f"pycuda-{VERSION}.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
        subprocess.run([*pip, "--no-build-isolation", f"pycuda=={VERSION}"], check=True)
    return archive


def build(archive, libcuda, site, tools, optimize=True):
    """Puts the package in the folder `site`, linked against the driver's library `libcuda`.

    `tools` is a folder with those packages of TO_BUILD that this Python lacks.
    """
    settings = {
        "CUDA_INC_DIR": toolkit_headers(),
        "CUDA_ENABLE_CURAND": False,
        "CUDADRV_LIBNAME": [],
        "LDFLAGS": [str(libcuda)],
        "CXXFLAGS": ["-O2" if optimize else "-O0", "-g0", "-w"],
    }
    with TemporaryDirectory() as scratch:
        with tarfile.open(archive) as source:
            source.extractall(scratch, filter="data")
        (folder,) = Path(scratch).iterdir()
        lines = (f"{name} = {value!r}\n" for name, value in settings.items())
        (folder / "siteconf.py").write_text("".join(lines))
        command = [sys.executable, "-Wignore", "-c", SETUP, "-q", "build", "--build-lib", "built"]
        env = os.environ | {"PYTHONPATH": str(tools)}
        done = subprocess.run(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{done.stderr}\npycuda could not be built")
        shutil.copytree(folder / "built", site, dirs_exist_ok=True)
        shutil.copytree(folder / "pycuda.egg-info", site / "pycuda.egg-info", dirs_exist_ok=True)
