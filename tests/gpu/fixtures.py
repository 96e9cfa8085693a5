"""The GPUs that a test can ask for."""

import shutil
import sys
from importlib.util import find_spec

import pytest

from engines.runtimes import graph
from engines.runtimes.gpu import device, tensorrt_build
from tests.gpu.stub.driver import LIBCUDA, PACKAGES, SITE, StubDriver, search_paths

# pycuda can be imported only once, so between tests it is hidden here rather than unloaded.
_hidden = {}


@pytest.fixture
def stub_gpu(monkeypatch, tmp_path_factory):
    """The stub GPU, for this process and its children. No runtime has been tried on it yet."""
    if find_spec("pycuda"):
        pytest.skip("pycuda is installed, and a process can load only one driver")
    if not (SITE / "pycuda").exists():
        pytest.skip("needs the stub GPU: make stub-gpu")
    cache = tmp_path_factory.getbasetemp() / "stub-gpu"
    for kept in "autotune", "engines":
        shutil.rmtree(cache / "edge" / kept, ignore_errors=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    for name, value in search_paths(LIBCUDA, SITE).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "path", [str(PACKAGES), *sys.path, str(SITE)])
    sys.modules.update(_hidden)
    forget()
    yield StubDriver()
    forget()
    _hidden.update(
        {name: sys.modules.pop(name) for name in {"pycuda", "tensorrt"} & {*sys.modules}}
    )


@pytest.fixture(params=["stub", pytest.param("real", marks=pytest.mark.gpu)])
def any_gpu(request):
    """Runs the test on the stub GPU, and again on the machine's own."""
    if request.param == "stub":
        request.getfixturevalue("stub_gpu")
    elif why := device.why_no_tensorrt():
        pytest.skip(f"needs a GPU: {why}")


def forget():
    """Clears what a process remembers of its GPU."""
    for remembered in device._bindings_fit, graph.takes_tensorrt, tensorrt_build.logger:
        remembered.cache_clear()
