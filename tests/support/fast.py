"""`pytest --fast` runs the tests that stay in one process and need nothing from outside it.

A test that starts a process or opens a URL needs no marker, since it is skipped as it does so.
"""

import os
import subprocess
import threading
from functools import partial
from multiprocessing.process import BaseProcess
from urllib.request import OpenerDirector

import pytest

LEFT_OUT_MARKERS = {"slow", "long", "realtime", "gpu"}
LEFT_OUT_FIXTURES = {"data", "pipeline", "stub_gpu", "any_gpu"}
WAYS_OUT = {
    (subprocess.Popen, "__init__"): "starts a process",
    (BaseProcess, "start"): "starts a process",
    (os, "fork"): "starts a process",
    (OpenerDirector, "open"): "opens a URL",
}

_refusals = []


def pytest_collection_modifyitems(config, items):
    left_out = list(filter(_is_left_out, items))
    items[:] = [item for item in items if not _is_left_out(item)]
    config.hook.pytest_deselected(items=left_out)


def _is_left_out(item):
    markers = {marker.name for marker in item.iter_markers()}
    return bool(markers & LEFT_OUT_MARKERS or LEFT_OUT_FIXTURES & set(item.fixturenames))


@pytest.fixture(scope="session", autouse=True)
def stay_in_this_process(tmp_path_factory):
    """The cache and PATH are empty, so that what a machine has does not change which tests run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", "")
        for (owner, name), reason in WAYS_OUT.items():
            patch.setattr(owner, name, partial(_refuse, reason))
        yield


def _refuse(reason, *_, **__):
    """Another thread gets an error that it can handle, since a test may be waiting for it."""
    _refusals.append(reason)
    if threading.current_thread() is threading.main_thread():
        pytest.skip(reason)
    raise OSError(f"a fast test never {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skips a test that was refused something, even if its own code has caught the refusal."""
    _refusals.clear()
    try:
        return (yield)
    finally:
        if _refusals:
            pytest.skip(_refusals[0])
