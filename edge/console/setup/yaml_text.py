"""Changes a YAML file's top-level keys in its text. Every other line, and every comment, stays.

Loading and dumping would lose the comments, and a round-trip library drops those that follow a
deleted entry, and indents the whole file its own way.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import yaml

Entry = dict[str, Any]


class EntryEdit(NamedTuple):
    """One entry of an edited list: an old one that is kept or changed, or a new one."""

    was: int | None  # its place in the old list, whose comments it keeps
    value: Entry | None = None  # None leaves its text as it is


class _Line(NamedTuple):
    code: str
    comment: str  # with the spaces before it


class YamlText:
    """The text of a YAML document whose root is a mapping, which can be edited by key."""

    def __init__(self, text: str) -> None:
        self._ending = "\r\n" if "\r\n" in text else "\n"
        self._bom = "\ufeff" * text.startswith("\ufeff")
        self._parse(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        if (root := _root(self._text)).flow_style:
            root.flow_style = False
            comments = "".join(f"{line}\n" for line in self._comments(range(len(self._lines))))
            self._parse(comments + yaml.serialize(root, allow_unicode=True, width=math.inf))

    def __str__(self) -> str:
        return self._bom + self._text.replace("\n", self._ending)

    def set(self, key: str, value: Any) -> None:
        """Sets a key to a value that is written on one line. None removes the key."""
        old = self._section(key)
        new = [] if value is None else [f"{self._margin}{key}: {_inline(value)}"]
        self._replace(old, self._with_comments(new, old))

    def set_list(self, key: str, changes: Sequence[EntryEdit]) -> None:
        section = self._section(key)
        head, entries, indent = self._entries(key, section)
        lines = self._with_comments([f"{self._margin}{key}:"] if changes else [], head)
        for was, value in changes:
            old, text = entries[was] if was is not None else (range(0), "")
            if value is None and old:
                lines += ["".join(self._lines[number]) for number in old]
            else:
                new = [f"- {text}"] if value is None else _entry(value)
                lines += self._with_comments([indent + line for line in new], old)
        for place in sorted(set(range(len(entries))) - {change.was for change in changes}):
            lines += self._comments(entries[place][0])
        self._replace(section, lines)

    def _parse(self, text: str) -> None:
        self._text = text = text if text.endswith("\n") else text + "\n"
        self._tokens: list[Any] = list(yaml.scan(text, yaml.SafeLoader))  # each has its marks
        is_code = bytearray(len(text))
        for token in self._tokens:
            start, end = token.start_mark.index, token.end_mark.index
            is_code[start:end] = b"\1" * (end - start)
        self._lines, self._line_at = list[_Line](), list[int]()
        for line in text.split("\n")[:-1]:
            start = len(self._line_at)
            code = is_code.rfind(1, start, start + len(line)) + 1 - start
            self._line_at += [len(self._lines)] * (len(line) + 1)
            self._lines.append(_Line(line[: max(code, 0)], line[max(code, 0) :]))
        self._line_at.append(len(self._lines))
        self._pairs = _root(text).value
        self._margin = " " * self._pairs[0][0].start_mark.column if self._pairs else ""

    def _section(self, key: str) -> range:
        """Returns a key's lines up to its last of code, or an empty range at the end if new."""
        end = self._marks(yaml.DocumentEndToken, yaml.StreamEndToken)[0]
        marks = *(name.start_mark for name, _ in self._pairs), end
        starts = [self._line_at[mark.index] for mark in marks]
        for place, (name, _) in enumerate(self._pairs):
            if name.value == key:
                return self._trimmed(starts[place], starts[place + 1])
        return range(starts[-1], starts[-1])

    def _marks(self, *kinds: type) -> list[Any]:
        """Returns where each token of those kinds starts."""
        return [token.start_mark for token in self._tokens if type(token) in kinds]

    def _trimmed(self, start: int, end: int) -> range:
        while end > start and not self._lines[end - 1].code.strip():
            end -= 1
        return range(start, end)

    def _entries(self, key: str, section: range) -> tuple[range, list[tuple[range, str]], str]:
        """Returns a list's heading lines, each entry's lines (or text if inline), and indent."""
        node = next((value for name, value in self._pairs if name.value == key), None)
        marks = self._marks(yaml.BlockEntryToken)
        dashes = [mark for mark in marks if self._line_at[mark.index] in section]
        if not dashes:
            items = node.value if isinstance(node, yaml.SequenceNode) else []
            texts = (yaml.serialize(item, allow_unicode=True, width=math.inf) for item in items)
            return section, [(range(0), text.strip()) for text in texts], self._margin + "  "
        starts = [self._line_at[mark.index] for mark in dashes if mark.column == dashes[0].column]
        ends = [self._trimmed(section.start, line).stop for line in (*starts, section.stop)]
        entries = [(range(start, end), "") for start, end in pairwise(ends)]
        return range(section.start, ends[0]), entries, " " * dashes[0].column

    def _comments(self, lines: range) -> list[str]:
        found = (self._lines[number] for number in lines)
        return [
            _indent(code) + note.strip() if code else note for code, note in found if "#" in note
        ]

    def _with_comments(self, new: list[str], old: range) -> list[str]:
        """Moves each `old` comment to the `new` line of the same code, or else to the first."""
        if not new:
            return self._comments(old)
        above, after = [list[str]() for _ in new], [""] * len(new)
        places = {line.strip(): place for place, line in reversed(list(enumerate(new)))}
        waiting, first = list[str](), True
        for code, comment in (self._lines[number] for number in old):
            if not code.strip():
                waiting.append(comment)
                continue
            place = places.get(code.strip(), 0 if first else None)
            above[place or 0] += waiting
            if "#" in comment and place is not None and not after[place]:
                after[place] = comment
            elif "#" in comment:
                above[0].append(_indent(new[0]) + comment.strip())
            waiting, first = [], False
        return [
            line for own, code, comment in zip(above, new, after, strict=True)
            for line in (*own, code + comment)
        ]  # fmt: skip

    def _replace(self, old: range, new: list[str]) -> None:
        lines = ["".join(line) for line in self._lines]
        lines[old.start : old.stop] = new
        self._parse("\n".join(lines))


def _root(text: str) -> yaml.MappingNode:
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode)
    return root


def _indent(line: str) -> str:
    return re.split(r"\S", line, maxsplit=1)[0]


def _inline(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]


def _entry(value: Entry) -> list[str]:
    """Writes an entry on one line, except a procedure, whose steps have a line each."""
    if "steps" not in value:
        return [f"- {_inline(value)}"]
    keys = [f"{key}: {_inline(own)}" for key, own in value.items() if key != "steps"]
    lines = [*keys, "steps:", *(f"  - {_inline(step)}" for step in value["steps"])]
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]
