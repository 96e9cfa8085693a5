"""An action's name as words, which is how Floor and the report show it."""

import re

_HEIGHT = re.compile(r"\A(pick|place)_(high|mid|low)\Z")


def as_words(action: str) -> str:
    """`pick_high` is "Pick, high", and `fit_cover` is "Fit cover"."""
    spaced = " ".join(filter(None, _HEIGHT.sub(r"\1, \2", action).split("_"))) or action
    return spaced[:1].upper() + spaced[1:]
