import os
from collections import Counter
from pathlib import Path

import pytest

from tests.gpu.fixtures import any_gpu, stub_gpu  # noqa: F401
from tests.support import fast
from tests.support.pipeline import Pipeline

LONG_TEST = 15  # ordinary tests that one marked `long` counts as


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="run only the quick tests, in one process")


def pytest_configure(config):
    if config.getoption("fast"):
        config.pluginmanager.register(fast)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is no part of the repository."""
    if not os.environ.get("EDGE_DATA"):
        pytest.skip("needs real data: set EDGE_DATA")
    return Path(os.environ["EDGE_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def own_state_home(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def pipeline(tmp_path):
    """`edge run` as a real process, which is gone when the test ends."""
    made = Pipeline(tmp_path)
    yield made
    made.close()


def pytest_collection_modifyitems(items):
    """Orders the files so that no worker is left with a long one at the end.

    Those with many quick tests go first, and fill Numba's cache for the ones that run in real time.
    """
    weights = Counter()
    for item in items:
        weights[item.path] += LONG_TEST if item.get_closest_marker("long") else 1
    items.sort(key=lambda item: (-weights[item.path], item.path))
