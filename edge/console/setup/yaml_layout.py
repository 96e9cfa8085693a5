"""Where a YAML document's values, list entries and comments lie in its text."""

import re
from bisect import bisect_left
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

Span = tuple[int, int]  # of characters, with the end excluded

_NO_CODE = re.compile(r" *(#.*)?\n")


class _Composer(yaml.SafeLoader):
    """Gives an alias a node at its own place in the text, and notes the nodes that are aliased."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.aliased: set[Node] = set()

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        node = super().compose_node(parent, index)
        if not node or not isinstance(event, yaml.AliasEvent):
            return node
        self.aliased.add(node)
        marks: tuple[Any, Any] = event.start_mark, event.end_mark
        return ScalarNode("alias", f"*{event.anchor}", *marks)


class Layout:
    """A document whose root is a mapping, and whose lines all end in a line feed."""

    def __init__(self, text: str) -> None:
        composer = _Composer(text)
        root = composer.get_single_node()
        assert isinstance(root, MappingNode)
        self.text, self.root, self.aliased = text, root, composer.aliased
        self.document_end = len(text)
        self._dashes, self._comments, done = list[int](), list[int](), 0  # where each starts
        tokens: Any = yaml.scan(text, yaml.SafeLoader)
        for token in tokens:
            start = token.start_mark.index
            while (found := text.find("#", done, start)) >= 0:
                self._comments.append(found)
                done = self.line_end(found)
            done = max(done, token.end_mark.index)
            if isinstance(token, yaml.BlockEntryToken):
                self._dashes.append(start)
            elif isinstance(token, yaml.DocumentEndToken):
                self.document_end = start

    def end(self, node: Node) -> int:
        """Where its code ends. A block's own mark lies after the comments that follow it."""
        if is_block(node):
            last = node.value[-1]
            return self.end(last[1] if isinstance(node, MappingNode) else last)
        start: int = node.start_mark.index
        return start + len(self.text[start : node.end_mark.index].rstrip())

    def span(self, node: Node) -> Span:
        return node.start_mark.index, self.end(node)

    def line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def line_end(self, at: int) -> int:
        return self.text.index("\n", at)

    def before(self, at: int) -> str:
        """What stands before a character on its line."""
        return self.text[self.line_start(at) : at]

    def comments(self, start: int, end: int) -> dict[int, str]:
        """The comments that begin in a span, by where they do."""
        first, last = (bisect_left(self._comments, at) for at in (start, end))
        return {at: self.text[at : self.line_end(at)] for at in self._comments[first:last]}

    def dash_indent(self, block: SequenceNode) -> str:
        return " " * len(self.before(self._first_dash(block)))

    def entry_spans(self, node: SequenceNode) -> list[Span]:
        """In a block, an entry has the comments above it, and those that are indented below it."""
        if node.flow_style:
            return [self.span(entry) for entry in node.value]
        deeper = re.compile(rf"(?:{self.dash_indent(node)} +#.*\n)*")
        start = self.line_start(self._first_dash(node))
        while _NO_CODE.fullmatch(self.text, above := self.line_start(start - 1), start):
            start = above
        spans = []
        for entry in node.value:
            below = deeper.match(self.text, self.line_end(self.end(entry)) + 1)
            assert below
            spans.append((start, start := below.end()))
        return spans

    def _first_dash(self, block: SequenceNode) -> int:
        return self._dashes[bisect_left(self._dashes, block.value[0].start_mark.index) - 1]


def is_block(node: Node) -> bool:
    return isinstance(node, MappingNode | SequenceNode) and not node.flow_style
