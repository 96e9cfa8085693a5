"""Rewrites what is generated from engines/records.py: `python -m docs.make_reference`.

That is the table after each `<!-- generated: NAME -->` in the manual, where NAME is a declaration
or `types`, and the stub from which type checkers read the attributes of `edge.Event`.
"""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from typing_extensions import is_typeddict

from engines import records

ROOT = Path(__file__).parents[1]
TABLE = re.compile(r"^(<!-- generated: (\w+) -->\n\n)(?:\|.*\n)*", re.MULTILINE)
SCALARS = {str: "text", int: "integer", float: "number", bool: "boolean", NoneType: "nil"}

HEADER = (*records.fields_of(records.RecordHeader), *records.fields_of(records.RecordStart))
STUB = """\
# Generated from EventMessage in records.py by docs/make_reference.py. Do not edit.
from dataclasses import dataclass
from typing import Literal

@dataclass(frozen=True)
class EventFields:
"""


def type_in_words(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(f"`{value}`" for value in arguments)
    if origin in (Union, UnionType):
        return " or ".join(map(type_in_words, arguments))
    if origin is list:
        return "list"
    return "map" if origin is dict or is_typeddict(hint) else SCALARS[hint]


def nested_part(hint: Any) -> tuple[str, Any] | None:
    """The TypedDict within a type, and what stands in a key's path on the way to it."""
    if is_typeddict(hint):
        return ".", hint
    for part in filter(is_typeddict, get_args(hint)):
        return {list: "[].", dict: ".NAME."}.get(get_origin(hint), "."), part
    return None


def rows(fields: tuple[records.DeclaredField, ...], path: str, shown: set[Any]) -> Iterator[str]:
    """A row for each key, followed by those of its nested part unless that has been `shown`."""
    for name, hint, required, meaning in fields:
        kind = type_in_words(hint) + ("" if required else ", optional")
        yield f"| `{path}{name}` | {kind} | {meaning} |"
        if (nested := nested_part(hint)) and nested[1] not in shown:
            separator, part = nested
            shown.add(part)
            yield from rows(records.fields_of(part), path + name + separator, shown)


def table(name: str) -> list[str]:
    if name == "types":
        kinds = records.RECORD_TYPES.items()
        lines = [f"| `{kind}` | {str(record.__doc__).rstrip('.')} |" for kind, record in kinds]
        return ["| `type` | Is |", "|---|---|", *lines]
    fields = records.fields_of(declared := getattr(records, name))
    if declared is records.RecordHeader:
        fields = HEADER
    elif declared in records.RECORD_TYPES.values():
        fields = tuple(field for field in fields if field not in HEADER and field.name != "type")
    # `least` holds keys that stand beside it too, and says so.
    return ["| Key | Type | Meaning |", "|---|---|---|", *rows(fields, "", {records.ScoreSeconds})]


def page_with_tables(page: Path) -> str:
    def replace(match: re.Match[str]) -> str:
        text = "".join(f"{line}\n" for line in table(match[2]))
        return match[1] + text.replace(f"]({page.name}#", "](#")

    return TABLE.sub(replace, page.read_text())


def event_stub() -> str:
    lines = []
    for field in dataclasses.fields(records.Event):
        hint: Any = field.type
        hint = hint | None if field.default is None else hint
        name = hint.__name__ if hint in SCALARS else str(hint).removeprefix("typing.")
        default = "" if field.default is dataclasses.MISSING else f" = {field.default!r}"
        lines.append(f"    {field.name}: {name}{default}\n".replace("'", '"'))
    return STUB + "".join(lines)


def generated() -> dict[Path, str]:
    """Each file that has a generated part, with the text that it should have."""
    pages = (page for page in (ROOT / "docs").glob("*.md") if TABLE.search(page.read_text()))
    stub = {ROOT / "engines/event_fields.pyi": event_stub()}
    return {page: page_with_tables(page) for page in pages} | stub


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
