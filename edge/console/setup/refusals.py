"""Words a fault in the config as the page would: by names and labels, and not by keys."""

import re

from edge.config import ConfigError
from edge.console.errors import FieldError
from edge.console.setup.yaml_text import raw_config

SECTIONS = ("sources", "stations", "zones", "bins", "procedures", "rules")

# How the config's loader begins a fault that a form can cause, the key of the field to mark if
# the loader names only its entry (of several, the first that is empty), and the page's words.
WORDINGS = [
    (r"a name is one line|String should have at least", "", "give it a name, on one line"),
    (r"a source's name holds", "", "a source's name cannot hold a slash"),
    (r"(.+) (is taken at this|names two|names a) source.*", "", r"the name \1 is taken"),
    (r"unknown source ('.*?');", "", r"there is no source \1 any more"),
    (r"unknown (bin|zone) ('.*?');", "", r"there is no \1 \2 here: choose another"),
    (r"a step has an `action`", "action", "choose an action, a bin or a thing for this step"),
    (r"all of its steps are optional", "steps", "at least one step must not be optional"),
    (r"its bins belong to several", "steps", "no one station has all of its bins"),
    (r"its box measures (.+) along z", "box.1.2", r"it is \1 high, and must be 0.01 to 20 m"),
    (r"its box measures (.+) along y", "box.1.1", r"it is \1 along Y, and must be 0.01 to 20 m"),
    (r"its box measures (.+) along x", "box.1.0", r"it is \1 along X, and must be 0.01 to 20 m"),
    (r"its `picture` holds (.+?),", "picture", r"\1 is outside the picture, which is from 0 to 1"),
    (r"it covers .+ width", "picture.1.0", "it must be at least 0.01 across"),
    (r"it covers .+ height", "picture.1.1", "it must be at least 0.01 down"),
    (r"its corners lie on one line", "corners", "it has no area: move a corner"),
    (r"its sides cross", "corners", "its sides cross: move a corner"),
    (r"`angle` goes with", "above", "fill in Above or Below"),
    (r"no angle is both", "below", "Below must be more than Above; for either end, add a rule"),
    (
        r"`over` so many times",
        "over|within",
        "fill in both Over (times) and Within (s), or neither",
    ),
    (r".* camera that looks for items", "", "no camera here can see things taken and put down"),
    (r"(the source .* has no|no source has a) camera;", "", "this station has no picture"),
    (r"Input should be greater than or equal to ([\d.]+)", "", r"it must be \1 or more"),
    (r"Input should be greater than ([\d.]+)", "", r"it must be more than \1"),
    (r"Input should be less than or equal to ([\d.]+)", "", r"it must be \1 or less"),
    (r"Input should be a valid integer", "", "it must be a whole number"),
    (r"Input should be a (valid|finite) number|has no value", "", "it must be a number"),
]


def in_page_words(error: ConfigError, text: str) -> FieldError:
    """Rewords a fault of the config `text`."""
    key, why = error.key, error.why
    match key:
        case (str(section), int(index), *inner) if section in SECTIONS:
            entry = raw_config(text)[section][index]
        case _:
            return FieldError(key, why, ".".join(part for part in key if isinstance(part, str)))
    subject = f"the {section[:-1]} {entry.get('name') or ''!r}"
    match inner:
        case ["steps", int(step), *_]:
            subject = f"step {step + 1} of {subject}"
    for start, fields, words in WORDINGS:
        if found := re.match(start, why):
            field = min(fields.split("|"), key=entry.__contains__)
            return FieldError((*key, field) if field else key, found.expand(words), subject)
    return FieldError(key, why, subject)
