"""Which runtime is used where the config says `auto`, and whether a named one can run."""

from engines.dest.model import Model
from engines.errors import InputError
from engines.runtimes import check_runtime
from engines.runtimes.autotune import fastest
from engines.runtimes.gpu.device import why_no_cuda, why_no_tensorrt


def choose_runtime(name: str, model: Model | None = None) -> tuple[str, str]:
    """Returns the runtime to use, and why. This may start CUDA, which does not survive a fork.

    With no `model`, the choice is for image networks. Where TensorRT is present it stays `auto`,
    since `open_graph` tries each network on its own.
    """
    obstacles = {"tensorrt": why_no_tensorrt, "cuda": why_no_cuda}
    if check_runtime(name) != "auto":
        if name in obstacles and (why := obstacles[name]()):
            raise InputError(f"runtime: {name} cannot run here: {why}. Or set `runtime: auto`")
        return name, "asked for by name"
    if why := why_no_cuda() if model else why_no_tensorrt():
        return "numba", why
    if not model:
        return "auto", "a GPU, TensorRT and pycuda are present"
    return fastest(model, [name for name, obstacle in obstacles.items() if not obstacle()])
