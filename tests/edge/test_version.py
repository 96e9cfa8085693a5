import os
from importlib.metadata import version

from tests.support.pipeline import edge


def test_the_version_is_printed_with_no_heavy_import():
    done = edge("--version", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == f"edge {version('edge')}\n"
    assert "edge.cli" in done.stderr and "numpy" not in done.stderr
