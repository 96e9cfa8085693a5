import re

import pytest
import yaml

from edge.console.setup.yaml_text import AnchorError, EntryEdit, YamlText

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
    "with carriage returns alone": WRITTEN.replace("\n", "\r"),
    "with no last line break": WRITTEN.rstrip(),
    "between markers": f"---\n{WRITTEN}...\n",
    "indented": re.sub(r"(?m)^(?=.)", "  ", WRITTEN),
    "in braces": "# Line 4\n" + yaml.safe_dump(yaml.safe_load(WRITTEN), default_flow_style=True),
}


def endings(text):
    return set(re.findall(r"\r\n?|\n", text))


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
    (text := YamlText(FORMS[form])).update({key: old}, {key: changes or None})
    after = before | {key: [change.value or old[change.was] for change in changes]}
    assert yaml.safe_load(str(text)) == {name: value for name, value in after.items() if value}
    assert comments(str(text)) == comments(FORMS[form])
    assert endings(str(text)) == endings(FORMS[form])


def test_only_the_values_that_change_are_touched():
    old = yaml.safe_load(WRITTEN)
    door, press = old["zones"]
    zones = [door | {"name": "gate"}, press | {"rectangle": [[2, 0], [3, 1.5]]}]
    steps = [EntryEdit(None, "carry"), EntryEdit(0, {"bin": "nuts"})]
    (text := YamlText(WRITTEN)).set("model", "models/site-1")
    text.update(
        {key: old[key] for key in ("zones", "procedures")},
        {"zones": zones, "procedures": [{"name": "pack", "takt": 9, "steps": steps}]},
    )
    assert str(text) == (
        WRITTEN.replace("warehouse", "models/site-1")
        .replace("'door #1'", "gate")
        .replace("[3, 1]", "[3, 1.5]")
        .replace("name: pack\n", "name: pack\n  takt: 9\n")
        .replace("  - place_mid\n", "")
        .replace("  - pick_low", "  - carry\n  - {bin: nuts}")
    )


def test_an_alias_is_changed_in_its_own_place_and_an_anchor_is_not():
    written = "bins:\n- {name: a, box: &small [1, 2]}\n- {name: b, box: *small}\n"
    old = yaml.safe_load(written)
    first, second = old["bins"]
    (text := YamlText(written)).update(old, {"bins": [first, second | {"box": [1, 3]}]})
    assert str(text) == written.replace("*small", "[1, 3]")
    with pytest.raises(AnchorError):
        YamlText(written).update(old, {"bins": [first | {"box": [1, 3]}, second]})
