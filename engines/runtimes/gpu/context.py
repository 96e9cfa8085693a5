"""The CUDA context, which any thread may use, but only one at a time.

pycuda keeps a stack of contexts for each thread. It aborts the process if a thread ends with one
still pushed, and it leaks whatever is dropped in a thread where the context is not current.
"""

import atexit
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

# While one thread captures a CUDA graph, another's wait or copy would spoil the capture.
_turn = threading.RLock()


@cache
def cuda() -> ModuleType:
    """pycuda's driver module. All but questions about the device need `current_context`."""
    driver = import_module("pycuda.driver")
    driver.init()
    return driver


@cache
def _primary_context() -> Any:
    """The device's own context, which TensorRT uses too."""
    context = cuda().Device(0).retain_primary_context()
    atexit.register(_turn.acquire)  # so that no daemon thread is ended with the context pushed
    return context


@contextmanager
def current_context() -> Iterator[None]:
    """Gives this thread the GPU for the length of a block, or of a decorated function."""
    with _turn:
        context = _primary_context()
        context.push()
        try:
            yield
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # frees what they allocated, while it can
            raise
        finally:
            context.pop()


class GpuOwner:
    """Holds memory, streams or kernels in its attributes, and frees them in any thread.

    Its public methods run under `current_context`, and return no view of that memory.
    """

    def __del__(self) -> None:
        if vars(self):
            with current_context():
                vars(self).clear()
