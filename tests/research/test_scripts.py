import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text()
    for path in sorted((ROOT / "research").rglob("[!_]*.py"))
}
SCRIPTS = {name for name, source in MODULES.items() if '__name__ == "__main__"' in source}


@pytest.mark.parametrize("name", MODULES)
def test_each_module_imports(name):
    assert import_module(name).__doc__


def test_the_readme_lists_every_script_and_the_manual_names_no_other():
    def named_in(*paths):
        return set(re.findall(r"research(?:\.\w+)+", " ".join(path.read_text() for path in paths)))

    assert named_in(ROOT / "research/README.md") == SCRIPTS
    assert named_in(ROOT / "Makefile", *ROOT.glob("docs/*.md")) <= SCRIPTS
