import pytest
from pydantic import ValidationError

from engines.work.checks import faults
from engines.work.settings import Work
from engines.work.zones import Zone

BOX = [[0, 0, 0], [0.2, 0.2, 0.2]]
SQUARE = [[0.2, 0.2], [0.4, 0.4]]
BINS = [{"name": "screws", "source": "a", "box": BOX}, {"name": "nuts", "source": "b", "box": BOX}]
ZONES = [Zone(name="press", source="a", rectangle=((0, 0), (1, 1)))]


def check(**sections):
    work = Work.model_validate({"bins": BINS} | sections)
    return list(faults(work, ["a", "b"], ZONES, ["pick_low", "fit[1]"]))


def steps(*steps, **more):
    return {"procedures": [{"name": "p", "steps": steps, **more}]}


def rule(**keys):
    return {"rules": [{"name": "r", **keys}]}


def test_names_and_patterns_that_match_are_taken():
    assert not check(**steps("pick_*", "fit[1]", {"bin": "screws"}), **rule(zone="press"))


@pytest.mark.parametrize(
    ("sections", "place", "words"),
    [
        (steps("pick_low", "pik_low"), ("steps", 1), "did you mean 'pick_low'"),
        (steps({"any_order": [{"bin": "screw"}]}), (0, "bin"), "did you mean 'screws'"),
        (steps({"bin": "screws"}, source="b"), (0, "bin"), "The bins are nuts"),
        (steps({"bin": "screws"}, {"bin": "nuts"}), ("procedures", 0), "several sources"),
        (steps("pick_low", source="c"), (0, "source"), "The sources are a, b"),
        (rule(action="place_*"), (0, "action"), "unknown action"),
        (rule(zone="pres"), (0, "zone"), "did you mean 'press'"),
        (rule(zone="press", source="b"), (0, "zone"), "There are no zones"),
        (rule(angle="trunk_flex", above=9), (0, "angle"), "did you mean 'trunk_flexion'"),
        (steps("pick_low", name="r") | rule(zone="press"), (0, "name"), "is taken"),
        ({"bins": [*BINS, {"name": "nuts", "box": BOX}]}, (2, "name"), "is taken"),
        (rule(item="taken", bin="screw"), (0, "bin"), "did you mean 'screws'"),
        ({"ergonomics": {"pick": "lift"}}, (0, "pick"), "unknown action"),
    ],
)
def test_a_name_that_matches_nothing_is_refused_with_the_nearest(sections, place, words):
    ((key, why),) = check(**sections)
    assert key[-2:] == place and words in why


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"bins": [{"name": "b", "box": [[0, 0, 0], [1, 1, 0]]}]}, "0 m along z"),
        ({"bins": [{"name": "b", "box": [[0, 0, 0], [200, 200, 200]]}]}, "in metres"),
        ({"bins": [{"name": "b"}]}, "give either `box"),
        ({"bins": [{"name": "b", "box": BOX, "picture": SQUARE}]}, "give either `box"),
        ({"bins": [{"name": "b", "box": BOX, "camera": "left"}]}, "goes with `picture`"),
        ({"bins": [{"name": "b", "picture": [[320, 240], [400, 300]]}]}, "divide a column"),
        (
            {"bins": [{"name": "b", "picture": [[0.1, 0.5], [0.3, 0.5]]}]},
            "0 of the picture's height",
        ),
        (steps({"item": "take"}), "'taken' or 'put'"),
        (rule(bin="screws"), "goes with `item"),
        (rule(item="put", longer=3), "remove `longer`"),
        (steps({"max": 3}), "has an `action` or a `bin`"),
        (steps({"any_order": ["a"], "max": 3}), "move them inside"),
        (steps({"any_order": [{"any_order": ["a"]}]}), "holds another"),
        (steps({"any_order": ["a", "b"], "optional": True}), "require at least one"),
        (rule(action="a", zone="z"), "just one of"),
        (rule(angle="trunk_twist"), "`above` or `below`"),
        (rule(angle="trunk_twist", above=9, below=3), "two rules"),
        (rule(action="a", over=3), "give both"),
        (steps("a", takt=0), "greater than 0"),
        ({"shifts": ["6:00", "24:00"]}, "'24:00' is no time of day"),
    ],
)
def test_a_section_that_cannot_work_says_why(sections, words):
    with pytest.raises(ValidationError, match=words):
        Work.model_validate(sections)
