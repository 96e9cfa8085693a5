"""The three-way merge of texts, line by line."""

from difflib import SequenceMatcher
from typing import NamedTuple


class _Change(NamedTuple):
    start: int  # of the base's lines that it replaces
    end: int
    lines: tuple[str, ...]


def merge_texts(base: str, one: str, other: str) -> str | None:
    """Returns `base` with the changes of both texts, or None if they change the same lines."""
    if base in (one, other):
        return other if base == one else one
    lines = base.splitlines(keepends=True)
    merged, last = list[str](), _Change(-1, 0, ())
    for change in sorted({*_changes(lines, one), *_changes(lines, other)}):
        if change.start < last.end or change[:2] == last[:2]:
            return None
        merged += *lines[last.end : change.start], *change.lines
        last = change
    return "".join([*merged, *lines[last.end :]])


def _changes(base: list[str], text: str) -> list[_Change]:
    lines = text.splitlines(keepends=True)
    return [
        _Change(start, end, tuple(lines[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, base, lines).get_opcodes()
        if kind != "equal"
    ]
