"""Changes values in a YAML file's text. All that does not change, and every comment, stays.

Loading and dumping would lose the comments, and a round-trip library drops those that follow a
deleted entry, and indents the whole file its own way.
"""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from edge.console.setup.yaml_layout import Layout, Span, is_block

Entry = dict[str, Any]


class EntryEdit(NamedTuple):
    """One entry of an edited list, at any depth: an old one, kept or changed, or a new one."""

    was: int | None  # its place in the old list, whose text and comments it keeps
    value: Any = None  # None leaves it as it is


class AnchorError(yaml.YAMLError):
    """The value is shared through an anchor, so it cannot be changed in one place alone."""


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


_Part = str | tuple[int, int, list[_Splice]]  # new text, or a span of the old with its edits


class YamlText:
    """The text of a YAML document whose root is a mapping, which can be edited by key."""

    def __init__(self, text: str) -> None:
        self._ending = next((one for one in ("\r\n", "\n", "\r") if one in text), "\n")
        self._bom = "\ufeff" * text.startswith("\ufeff")
        text = text.removeprefix("\ufeff").replace(self._ending, "\n")
        self._layout = Layout(text if text.endswith("\n") else text + "\n")
        if self._layout.root.flow_style:
            root: Any = yaml.compose(text, yaml.SafeLoader)
            root.flow_style = False
            comments = self._comment_lines((0, len(text)), "")
            self._layout = Layout(
                comments + yaml.serialize(root, allow_unicode=True, width=math.inf)
            )

    def __str__(self) -> str:
        return self._bom + self._layout.text.replace("\n", self._ending)

    def set(self, key: str, value: Any) -> None:
        """Replaces a key's whole value. None removes the key."""
        self.update({key: ...}, {key: value})

    def update(self, old: Entry, new: Entry) -> None:
        """Writes the differences between two readings of some of the top-level keys.

        A key that is in neither stays, at any depth. In `new`, a list of EntryEdit says where
        each entry came from, and any other list is compared by position.
        """
        if splices := list(self._edit_block_mapping(self._layout.root, old, new)):
            self._layout = Layout(self._spliced(0, len(self._layout.text), splices))

    def _edit(self, node: Node, old: Any, new: Any) -> Iterator[_Splice]:
        if _plain(new, old) == old and not _is_rearranged(new):
            return
        if node in self._layout.aliased:
            raise AnchorError
        if not self._has_parts(node, old, new):
            yield self._replace(*self._layout.span(node), _inline(_plain(new, old)))
        elif isinstance(node, SequenceNode):
            yield from self._edit_list(node, old, new)
        elif isinstance(node, MappingNode):
            edit = self._edit_flow_mapping if node.flow_style else self._edit_block_mapping
            yield from edit(node, old, new)

    def _has_parts(self, node: Node, old: Any, new: Any) -> bool:
        """Whether the node can be edited part by part, and need not be written anew."""
        if not new or type(old) is not type(new):
            return False
        if isinstance(node, MappingNode):  # the pair in `[a: b]` has no room for a second
            is_open = node.flow_style and self._layout.text[self._layout.end(node) - 1] != "}"
            return isinstance(new, dict) and not is_open
        if isinstance(node, SequenceNode) and isinstance(new, list) and node.value:
            return isinstance(new[0], EntryEdit) or len(new) == len(node.value)
        return False

    def _edit_block_mapping(self, node: MappingNode, old: Entry, new: Entry) -> Iterator[_Splice]:
        for name, value in node.value:
            if new.get(key := name.value) is not None:
                yield from self._edit_pair(name, value, old.get(key), new[key])
            elif old.get(key) is not None or (key in old and key not in new):
                yield self._remove_pair(name, value)
        indent = " " * node.value[0][0].start_mark.column
        for after, key, value in _added(node, old, new):
            at = (
                self._layout.document_end
                if node is self._layout.root
                else self._layout.line_end(self._layout.end(after)) + 1
            )
            yield _Splice(at, at, _indented(_pair_lines(key, value), indent))

    def _edit_pair(self, name: Node, value: Node, old: Any, new: Any) -> Iterator[_Splice]:
        """A block, or a blank, is replaced from its key on, since its place fits nothing else."""
        is_blank = isinstance(value, ScalarNode | SequenceNode) and not value.value
        if self._has_parts(value, old, new) or not (is_blank or is_block(value)):
            yield from self._edit(value, old, new)
        elif (plain := _plain(new, old)) != old:
            start, end = name.start_mark.index, self._layout.line_end(self._layout.end(value))
            first, *rest = _pair_lines(name.value, plain)
            head = self._replace(start, end, first)
            indent = " " * name.start_mark.column
            yield head._replace(text="\n".join([head.text, *(indent + line for line in rest)]))

    def _remove_pair(self, name: Node, value: Node) -> _Splice:
        start, end = name.start_mark.index, self._layout.line_end(self._layout.end(value))
        if self._layout.before(start).strip():  # it follows its entry's dash
            return self._replace(start, end, "")
        comments = self._comment_lines((start, end), " " * name.start_mark.column)
        return _Splice(self._layout.line_start(start), end + 1, comments)

    def _edit_flow_mapping(self, node: MappingNode, old: Entry, new: Entry) -> Iterator[_Splice]:
        parts: list[_Part] = []
        added = list(_added(node, old, new))
        for name, value in node.value:
            key, span = name.value, (name.start_mark.index, self._layout.end(value))
            if key in new or key not in old:
                parts.append((*span, list(self._edit(value, old.get(key), new.get(key)))))
            parts += [f"{own}: {_inline(given)}" for after, own, given in added if after is value]
        is_same = not added and len(parts) == len(node.value)
        yield from self._join_flow(node, parts, "{}", is_same)

    def _edit_list(self, node: SequenceNode, old: list[Any], new: list[Any]) -> Iterator[_Splice]:
        edits = new if isinstance(new[0], EntryEdit) else list(map(EntryEdit._make, enumerate(new)))
        spans = self._layout.entry_spans(node)
        indent = "" if node.flow_style else self._layout.dash_indent(node)
        parts: list[_Part] = []
        for was, value in edits:
            if was is None:
                parts.append(
                    _inline(value) if node.flow_style else _indented(_entry(value), indent)
                )
            else:
                inner = () if value is None else self._edit(node.value[was], old[was], value)
                parts.append((*spans[was], list(inner)))
        order = [edit.was for edit in edits]
        if node.flow_style:
            yield from self._join_flow(node, parts, "[]", order == list(range(len(spans))))
            return
        removed = (spans[place] for place in sorted({*range(len(spans))} - {*order}))
        comments = (self._comment_lines(span, indent) for span in removed)
        yield _Splice(spans[0][0], spans[-1][1], "".join([*map(self._text_of, parts), *comments]))

    def _join_flow(
        self, node: Node, parts: Sequence[_Part], brackets: str, is_same: bool
    ) -> Iterator[_Splice]:
        """Edits what is between brackets. Its lines stay as they are if the parts are the same."""
        kept = [part for part in parts if not isinstance(part, str)]
        if is_same:
            yield from (splice for *_, inner in kept for splice in inner)
            return
        text = brackets[0] + ", ".join(map(self._text_of, parts)) + brackets[1]
        moved = {at for start, end, _ in kept for at in self._layout.comments(start, end)}
        yield self._replace(*self._layout.span(node), text, moved)

    def _text_of(self, part: _Part) -> str:
        return part if isinstance(part, str) else self._spliced(*part)

    def _replace(self, start: int, end: int, text: str, moved: Container[int] = ()) -> _Splice:
        """The comments in the old text follow the new one, unless they have `moved` into it."""
        comments = [one for at, one in self._layout.comments(start, end).items() if at not in moved]
        if comments:
            line = self._layout.before(start)
            line_break = "\n" + " " * (len(line) - len(line.lstrip()) + 2)
            has_rest = self._layout.text[end : self._layout.line_end(end)].strip()
            text += "  " + line_break.join([*comments, ""] if has_rest else comments)
        return _Splice(start, end, text)

    def _spliced(self, start: int, end: int, splices: Iterable[_Splice]) -> str:
        pieces = list[str]()
        for splice in sorted(splices, key=lambda splice: splice[:2]):
            pieces += self._layout.text[start : splice.start], splice.text
            start = max(start, splice.end)
        return "".join([*pieces, self._layout.text[start:end]])

    def _comment_lines(self, span: Span, indent: str) -> str:
        return _indented(self._layout.comments(*span).values(), indent)


def _added(node: MappingNode, old: Entry, new: Entry) -> Iterator[tuple[Node, str, Any]]:
    """Yields each key that must be added and its value, after the node that it is to follow."""
    values = {name.value: value for name, value in node.value}
    if "<<" in values and old.keys() - new.keys():
        raise AnchorError
    after = node.value[-1][1]
    for key, value in new.items():
        after = values.get(key, after)
        if key not in values and (plain := _plain(value, old.get(key))) not in (None, old.get(key)):
            yield after, key, plain


def _plain(new: Any, old: Any) -> Any:
    """The value with each EntryEdit replaced by what it stands for."""
    if isinstance(new, EntryEdit):
        was = None if new.was is None else old[new.was]
        return was if new.value is None else _plain(new.value, was)
    if isinstance(new, dict):
        olds = old if isinstance(old, dict) else {}
        return {key: _plain(value, olds.get(key)) for key, value in new.items()}
    if not isinstance(new, list):
        return new
    olds = dict(enumerate(old)) if isinstance(old, list) else {}
    return [
        _plain(value, old if isinstance(value, EntryEdit) else olds.get(place))
        for place, value in enumerate(new)
    ]


def _is_rearranged(new: Any) -> bool:
    """Whether entries change places, which matters even for equal ones, since comments differ."""
    if not isinstance(new, list):
        return False
    return any(isinstance(one, EntryEdit) and one.was != place for place, one in enumerate(new))


def _indented(lines: Iterable[str], indent: str) -> str:
    return "".join(f"{indent}{line}\n" for line in lines)


def _inline(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]


def _pair_lines(key: str, value: Any) -> list[str]:
    """Steps, and the entries of a section, have a line each."""
    if isinstance(value, list) and value and (key == "steps" or isinstance(value[0], dict)):
        return [f"{key}:", *(f"  {line}" for entry in value for line in _entry(entry))]
    return [f"{key}: {_inline(value)}"]


def _entry(value: Any) -> list[str]:
    """Writes an entry on one line, except a procedure."""
    if not isinstance(value, dict) or "steps" not in value:
        return [f"- {_inline(value)}"]
    first, *rest = (line for pair in value.items() for line in _pair_lines(*pair))
    return [f"- {first}", *(f"  {line}" for line in rest)]


class _TextLoader(yaml.SafeLoader):
    """Reads every value but a null as text, as the config's own loader does."""


for _kind in ("bool", "int", "float", "timestamp", "binary", "value"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def raw_config(text: str) -> Entry:
    """Parses the file with no validation or default."""
    return dict(yaml.load(text, _TextLoader))
