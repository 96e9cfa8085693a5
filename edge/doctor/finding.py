"""The result of one check."""

from typing import Literal, NamedTuple

# A `fault` stops this config from running. A `note` is a lack that does not affect it.
Level = Literal["ok", "note", "warning", "fault"]


class Finding(NamedTuple):
    """What one check found, and how to cure it."""

    check: str
    level: Level
    found: str
    cure: str = ""
