"""A GPU that is none: the real pycuda and cuda-bindings on libcuda.cpp, and a stand-in TensorRT."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

from tests.gpu.pycuda_build import toolkit_headers

SOURCE = Path(__file__).parent
PACKAGES = SOURCE / "packages"
BUILT = SOURCE.parents[2] / "build/stub-gpu"  # by `make stub-gpu`
LIBCUDA, SITE = BUILT / "libcuda.so.1", BUILT / "site"


def build_driver(library):
    """Each function of the toolkit's that libcuda.cpp lacks is there too, and refuses."""
    includes = [f"-I{folder}" for folder in toolkit_headers()]
    headers = "#include <cuda.h>\n#include <cudaProfiler.h>"
    declared = subprocess.check_output(["cpp", *includes], input=headers, text=True)
    refusals = "".join(
        f'extern "C" __attribute__((weak)) int {name}() {{ return 801; }}\n'  # NOT_SUPPORTED
        for name in sorted(set(re.findall(r"CUresult\s+(cu\w+)\s*\(", declared)))
    )
    library.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-std=c++17", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library]
    command = ["g++", *flags, *includes, SOURCE / "libcuda.cpp", "-xc++", "-"]
    subprocess.run(command, input=refusals, text=True, check=True)


def search_paths(library, site):
    """The environment variables with which a process finds the stub before anything else."""
    first = {
        "LD_LIBRARY_PATH": [library.parent],
        "PATH": [SOURCE / "bin"],
        "PYTHONPATH": [PACKAGES, site],
    }
    return {
        name: os.pathsep.join(map(str, filter(None, [*folders, os.environ.get(name)])))
        for name, folders in first.items()
    }


class StubDriver:
    """What a test can ask of the stub driver in its own process."""

    def __init__(self):
        self._library = ctypes.CDLL(str(LIBCUDA))
        self._library.stub_take_calls.restype = ctypes.c_char_p
        self.set_capability(8, 6)
        self.take_calls()

    def take_calls(self):
        """The name of each costly call since this was last asked, in order."""
        return self._library.stub_take_calls().decode().split()

    def resources(self):
        """How many allocations, streams, modules and graphs have not been freed."""
        return self._library.stub_resources()

    def set_capability(self, major, minor):
        self._library.stub_set_capability(major, minor)
