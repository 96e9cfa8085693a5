import re

import pytest
import yaml

from edge.console.setup.yaml_text import EntryEdit, YamlText

WRITTEN = """\
# Line 4
model: warehouse   # until ours is ready
zones:   # in metres
    # by the door
    - {name: 'door #1', rectangle: [[0, 0], [1, 1]]}  # measured
    - name: press     # dangerous
      # left to right
      rectangle:
        - [2, 0]
        - [3, 1]

# What is timed
procedures:
- name: pack
  steps:
  - pick_low   # from the pallet
  - place_mid
rules: [{name: a, zone: press}, {name: "b", action: lie}]  # two
# The end
"""
NEW = {"name": "no: #2\u00e9", "rectangle": [[0, 0], [1.5, 2]]}
FORMS = {
    "as written": WRITTEN,
    "from Windows": "\ufeff" + WRITTEN.replace("\n", "\r\n"),
    "with no last line break": WRITTEN.rstrip(),
    "between markers": f"---\n{WRITTEN}...\n",
    "indented": re.sub(r"(?m)^(?=.)", "  ", WRITTEN),
    "in braces": "# Line 4\n" + yaml.safe_dump(yaml.safe_load(WRITTEN), default_flow_style=True),
}


def comments(text):
    return sorted(re.findall(r"# [^\r\n]*", text))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", ["zones", "procedures", "rules", "bins"])
@pytest.mark.parametrize("order", [[], [0], [-1, 0], ["new", -1], ["changed"], [0, "new"]])
def test_a_list_changes_and_every_comment_stays(form, key, order):
    before = yaml.safe_load(WRITTEN)
    old = before.get(key, [])
    named = {"new": EntryEdit(None, NEW), "changed": EntryEdit(len(old) - 1 if old else None, NEW)}
    places = dict.fromkeys(n if n in named else n % len(old) for n in order if old or n in named)
    changes = [named.get(place) or EntryEdit(place) for place in places]
    (text := YamlText(FORMS[form])).set_list(key, changes)
    after = before | {key: [change.value or old[change.was] for change in changes]}
    assert yaml.safe_load(str(text)) == {name: value for name, value in after.items() if value}
    assert comments(str(text)) == comments(FORMS[form])
    assert ("\r\n" in FORMS[form]) == (str(text).count("\r\n") == str(text).count("\n"))


def test_only_the_lines_that_change_are_touched():
    (text := YamlText(WRITTEN)).set("model", "models/site-1")
    text.set_list("zones", [EntryEdit(0, {"name": "gate"}), EntryEdit(1)])
    text.set_list("procedures", [EntryEdit(0, {"name": "pack", "steps": ["carry", "pick_low"]})])
    assert str(text) == (
        WRITTEN.replace("warehouse", "models/site-1")
        .replace("'door #1', rectangle: [[0, 0], [1, 1]]", "gate")
        .replace("  - place_mid\n", "")
        .replace("  - pick_low", "    - carry\n    - pick_low")
    )
