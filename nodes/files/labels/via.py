"""The temporal segments of VIA 3, the VGG Image Annotator: its two CSV exports and its project."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.labels import selection
from nodes.files.labels.contents import (
    PERSON_NAMES,
    Contents,
    Timebase,
    action_field,
    checked_names,
    field_called,
)
from nodes.files.labels.json_values import Form, json_cells, validated
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table, lines

_START, _END, _TIMES = "temporalsegmentstart", "temporalsegmentend", "temporalcoordinates"
_ATTRIBUTES = re.compile(r"^\W*ATTRIBUTES? = (.*)")
_UNSET = ("", "_DEFAULT")  # the second is the timeline of a segment that was given none
_USUAL_ATTRIBUTES = ("temporalsegments", "activity")

_Values = dict[str, str | int]  # by attribute


class _Attribute(Form):
    aname: str
    options: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)


class _File(Form):
    fname: str


class _View(Form):
    fid_list: list[str]


class _Metadata(Form):
    vid: str
    z: list[float]
    av: _Values


class _Project(Form):
    attribute: dict[str, _Attribute]
    file: dict[str, _File]
    view: dict[str, _View]
    metadata: dict[str, _Metadata]


class _Segment(NamedTuple):
    times: Sequence[float]  # a region in a frame has one, and a note on the whole file has none
    values: _Values
    line: int = 0


def is_header(keys: list[str]) -> bool:
    return "metadata" in keys and (_TIMES in keys or {_START, _END} <= set(keys))


def is_project(document: Any) -> bool:
    return isinstance(document, dict) and {"attribute", "metadata"} <= document.keys()


def read_table(table: Table, recording: Path) -> Contents:
    files = table.column("filelist")

    def naming(rows: Rows) -> list[selection.Names]:
        return [()] * len(rows) if files is None else json_cells(rows, files, tuple[str, ...])

    chunks = selection.own_rows(table, recording, naming)
    segments = [segment for rows in chunks for segment in _segments(table, rows)]
    attributes = {} if table.column(_TIMES) is None else _stated_attributes(table)
    return _contents(table.path, segments, attributes)


def read_project(path: Path, document: Any, recording: Path) -> Contents:
    project = validated(path, _Project, document, "VIA")
    try:
        files = {n: [project.file[one] for one in v.fid_list] for n, v in project.view.items()}
    except KeyError as error:
        raise InputError(f"{path}: it lists no file {error}; save it from VIA again") from None
    views = {name: tuple(file.fname for file in own) for name, own in files.items()}
    own = selection.choose(path, recording, views.values())
    segments = [_Segment(m.z, m.av) for m in project.metadata.values() if views.get(m.vid) in own]
    return _contents(path, segments, project.attribute)


def _segments(table: Table, rows: Rows) -> Iterator[_Segment]:
    times: Sequence[Sequence[float]]
    if (both := table.column(_TIMES)) is not None:
        times = json_cells(rows, both, list[FiniteFloat])
    else:
        start, end = table.column(_START) or 0, table.column(_END) or 0
        rows = selection.only(rows, [bool(cell.strip()) for cell in rows.column(end)])
        times = list(zip(rows.times(start).tolist(), rows.times(end).tolist(), strict=True))
    return map(
        _Segment, times, json_cells(rows, table.column("metadata") or 0, _Values), rows.lines
    )


def _stated_attributes(table: Table) -> dict[str, _Attribute]:
    """The line above the header that says what the numbers in the column `metadata` stand for."""
    found = (_ATTRIBUTES.match(line) for line in islice(lines(table.path), table.line))
    text = next((match[1].rstrip(",;\t ") for match in found if match), "")
    try:
        stated = TypeAdapter(dict[str, _Attribute | str]).validate_json(text)
    except ValidationError:
        raise InputError(
            f"{table.path}: its line `# ATTRIBUTE` is missing or was changed, as a spreadsheet "
            "does, and only that names the actions; export it again"
        ) from None
    return {key: _Attribute(aname=a) if isinstance(a, str) else a for key, a in stated.items()}


def _contents(
    path: Path, segments: Sequence[_Segment], attributes: Mapping[str, _Attribute]
) -> Contents:
    named = [(one, _named(one.values, attributes)) for one in segments if len(one.times) == 2]
    fields = dict.fromkeys(field for _, values in named for field in values)
    if named and not fields:
        raise InputError(
            f"{path}: it has no temporal segment with a name; put each action's segments on a "
            "timeline of that name"
        )
    who = field_called(fields, PERSON_NAMES) if len(fields) > 1 else None
    fields.pop(who or "", None)
    what = action_field(path, fields, "attribute", *_USUAL_ATTRIBUTES) if fields else ""
    spans = [
        Span(start, end, values.get(what, ""), values.get(who or "", EVERYONE), line)
        for ((start, end), _, line), values in named
    ]
    return Contents(checked_names(path, spans), Timebase("video"))


def _named(values: _Values, attributes: Mapping[str, _Attribute]) -> dict[str, str]:
    """The values by their attributes' names, and with each option's text in place of its id."""
    named = {}
    for key, value in values.items():
        attribute, text = attributes.get(key) or _Attribute(aname=key), str(value)
        if set(ticked := text.split(",")) <= attribute.options.keys():
            text = "_".join(attribute.options[one] for one in ticked)
        if text not in _UNSET:
            named[attribute.aname] = text
    return named
