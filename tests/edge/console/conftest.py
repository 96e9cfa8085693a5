import pytest

from tests.support.console import serving, write_config


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with serving(write_config(tmp_path_factory.mktemp("console"))) as console:
        yield console
