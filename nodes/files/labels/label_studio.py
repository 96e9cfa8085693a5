"""Label Studio's exports as JSON, JSON-MIN, CSV and TSV.

The tag TimelineLabels gives ranges of frames, which count from 1 and include their end. The tag
Labels on a video's sound gives seconds.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic import Field

from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels import selection
from nodes.files.labels.contents import (
    RATE_NAMES,
    Contents,
    Timebase,
    action_field,
    checked_names,
    field_called,
    limited_chunks,
)
from nodes.files.labels.json_values import Form, json_cells, validated
from nodes.files.tables.clock import stated_rate
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import Table

TOOL = "Label Studio"

_UPLOADED = re.compile(r"[0-9a-f]{8}-(.+)")  # the name under which an upload is stored
_REGIONS_CELL = re.compile(r'\s*\[\s*\{.*"(timeline)?labels"', re.DOTALL)
_NO_DATA = ("annotator", "history")  # in a flat export, keys that are not the task's own


class _Range(Form):
    start: int = Field(ge=0, lt=1 << 53)
    end: int = Field(ge=0, lt=1 << 53)


class _Region(Form):
    """Either kind of span. The regions of other tags have neither `ranges` nor `start`."""

    ranges: tuple[_Range, ...] = ()
    timelinelabels: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None
    labels: tuple[str, ...] = ()


class _Result(Form):
    from_name: str = ""
    value: Any = None  # a relation has none


class _FullAnnotation(Form):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(Form):
    data: dict[str, Any]
    annotations: tuple[_FullAnnotation, ...] = ()


class _Annotation(NamedTuple):
    """One person's work on a task, whichever form it was exported in."""

    data: Mapping[str, Any]  # the task's
    regions: Mapping[str, Sequence[Any]]  # by the name of their tag
    line: int = 0


def is_header(keys: list[str]) -> bool:
    return {"annotationid", "annotator"} <= set(keys)


def is_export(document: Any) -> bool:
    return isinstance(first := _as_list(document)[0], dict) and (
        isinstance(first.get("data"), dict) or "annotation_id" in first or any(_flat(first).regions)
    )


def read_table(table: Table, recording: Path) -> Contents:
    annotations = []
    for rows in limited_chunks(table):
        for line, cells in zip(rows.lines, rows.cells, strict=True):
            one = Rows(rows.path, rows.header, [line], [cells])
            record = {
                name: json_cells(one, column, list[Any])[0] if _REGIONS_CELL.match(cell) else cell
                for column, (name, cell) in enumerate(zip(table.header, cells, strict=False))
            }
            annotations.append(_flat(record)._replace(line=line))
    return _contents(table.path, annotations, recording)


def read_export(path: Path, document: Any, recording: Path) -> Contents:
    records = validated(path, list[dict[str, Any]], _as_list(document), TOOL)
    if isinstance(records[0].get("data"), dict):
        tasks = validated(path, list[_Task], records, TOOL)
        return _contents(path, [one for task in tasks for one in _annotations(task)], recording)
    return _contents(path, list(map(_flat, records)), recording)


def _as_list(document: Any) -> list[Any]:
    return document if document and isinstance(document, list) else [document]


def _flat(record: Mapping[str, Any]) -> _Annotation:
    """JSON-MIN and the tables have a task's data and each tag's regions side by side."""
    data = {key: value for key, value in record.items() if key not in _NO_DATA}
    lists = {key: value for key, value in data.items() if isinstance(value, list)}
    return _Annotation(data, {key: own for key, own in lists.items() if any(map(_is_span, own))})


def _annotations(task: _Task) -> Iterator[_Annotation]:
    yield _Annotation(task.data, {})  # a task that nobody has labelled still names its recording
    done = [one for one in task.annotations if not one.was_cancelled]
    for annotation in [one for one in done if one.ground_truth] or done:
        regions: dict[str, list[Any]] = {}
        for result in (result for result in annotation.result if _is_span(result.value)):
            regions.setdefault(result.from_name, []).append(result.value)
        yield _Annotation(task.data, regions)


def _is_span(value: Any) -> bool:
    return isinstance(value, dict) and (
        {"ranges", "timelinelabels"} <= value.keys() or {"start", "end", "labels"} <= value.keys()
    )


def _contents(path: Path, annotations: Sequence[_Annotation], recording: Path) -> Contents:
    if not any(one.regions for one in annotations):
        raise InputError(
            f"{path}: no annotation in it has a labelled span of time; label the video with the "
            "tag TimelineLabels, and submit the task"
        )
    names = [_media(one.data, recording) for one in annotations]
    chosen = selection.choose(path, recording, names)
    own = [one for one, its in zip(annotations, names, strict=True) if its in chosen]
    found = [_read(path, one, recording) for one in own if one.regions]
    if len({frozenset(span[:3] for span in one.spans) for one in found}) > 1:
        raise InputError(
            f"{path}: {len(found)} annotations label {recording.absolute().name}, and they differ; "
            "keep one, or mark one as the ground truth and export as JSON"
        )
    return found[0] if found else Contents([], Timebase("video"))


def _read(path: Path, annotation: _Annotation, recording: Path) -> Contents:
    data, tags, line = annotation
    regions = validated(path, list[_Region], tags[action_field(path, tags, "tag")], TOOL)
    frames = [
        Span(one.start - 1, one.end, "_".join(region.timelinelabels), line=line)
        for region in regions
        for one in region.ranges
    ]
    if frames:
        stated = data.get(field_called(data, RATE_NAMES) or "")
        rate = stated_rate(path, str(stated)) if stated else None
        timebase = Timebase("player", rate, video=_video_beside(data, recording))
        return Contents(checked_names(path, frames), timebase)
    seconds = [
        Span(region.start, region.end, "_".join(region.labels), line=line)
        for region in regions
        if region.start is not None and region.end is not None
    ]
    return Contents(checked_names(path, seconds), Timebase("video"))


def _media(data: Mapping[str, Any], recording: Path) -> selection.Names:
    """The files that a task shows. A project gives its keys any names."""
    texts = (unquote(value) for value in data.values() if isinstance(value, str))
    paths = (text.rpartition("?d=")[2] for text in texts)  # as local storage serves a file
    return tuple(_before_upload(one, recording) for one in paths if selection.is_file_name(one))


def _before_upload(name: str, recording: Path) -> str:
    """The name that a file had. An upload gets a prefix, and loses its spaces and punctuation."""
    stored = _UPLOADED.fullmatch(selection.path_parts(name)[-1])
    if not stored or selection.matching(recording, [name]):
        return name
    stem, file = selection.recording_stem(recording), Path(stored[1])
    plain = re.sub(r"[^-\w.]", "", selection.path_parts(stem)[-1].replace(" ", "_"))
    return stem + file.suffix if file.stem == plain else file.name


def _video_beside(data: Mapping[str, Any], recording: Path) -> Path | None:
    """The video that was labelled, if the recording is of joints that have it beside them."""
    stem, whole = selection.recording_stem(recording), recording.absolute()
    names = selection.matching(recording, _media(data, recording))
    suffixes = {Path(selection.path_parts(name)[-1]).suffix for name in names}
    beside = (path for path in sorted(whole.parent.iterdir()) if path.stem == stem)
    return next((p for p in beside if p != whole and p.suffix.lower() in suffixes), None)
