"""Partial labels, which narrow down a frame's action without naming it.

`stand|walk` is either action, `not:pick_*|place_*` is anything but those, and `somewhere:pick_low`
happens at some time within the label. Clauses join with `;`, as in `somewhere:sit;not:pick_*`.
"""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from engines.errors import InputError

_CLAUSE = re.compile(r"\s*(?:(not|somewhere):)?(.*)", re.S)


class Meaning(NamedTuple):
    """The actions that a partial label allows and requires."""

    allowed: frozenset[str]  # each frame is one of these actions
    somewhere: frozenset[str]  # and if there are any here, some stretch is one of these


def is_partial(label: str) -> bool:
    return "|" in label or label.startswith(("not:", "somewhere:"))


def named_actions(label: str) -> set[str]:
    """Returns the actions that a partial label names with no wildcard, outside a `not:`."""
    return {n for how, names in _clauses(label) if how != "not" for n in names if "*" not in n}


def meaning(label: str, actions: Collection[str]) -> Meaning:
    """Resolves a partial label against a model's actions."""
    allowed, somewhere = frozenset(actions), frozenset[str]()
    for how, names in _clauses(label):
        found = frozenset(a for a in actions for name in names if a == name or fnmatchcase(a, name))
        if not found:
            raise InputError(f"{label!r}: no action is {' or '.join(names)}; check its spelling")
        if how == "somewhere":
            somewhere |= found
        else:
            allowed = allowed - found if how == "not" else allowed & found
    if not allowed | somewhere:
        raise InputError(f"{label!r} leaves no action at all")
    return Meaning(allowed | somewhere, somewhere)


def _clauses(label: str) -> list[tuple[str | None, list[str]]]:
    parts = (match.groups() for match in map(_CLAUSE.match, label.split(";")) if match)
    clauses = [(how, [name.strip() for name in names.split("|")]) for how, names in parts]
    if not all(name for _, names in clauses for name in names):
        raise InputError(f"{label!r} lacks an action: write a|b, not:a|b or somewhere:a")
    return clauses
