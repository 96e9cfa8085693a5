"""Picks one recording's labels out of a file that may cover several."""

import logging
import mimetypes
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress, takewhile
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from calibration.retarget import fold
from engines.errors import InputError
from nodes.files.labels.contents import limited_chunks, listed
from nodes.files.tables.rows import Rows, appearance
from nodes.files.tables.table import Table

log = logging.getLogger(__name__)

# What a row or a task says that it labels: files' names, paths or addresses, or an observation.
Names = tuple[str, ...]

_DETAIL = "(file)?(name|path|id|url)?"
_NAMING_COLUMN = re.compile(f"(file|video|movie|recording|media|observation){_DETAIL}")
# These as often hold something else, such as a span's number or who labelled it.
_DOUBTFUL_COLUMN = re.compile(f"(clip|take|trial|session|sequence|source){_DETAIL}|path|url")
_EXTENSION = re.compile(r"\.(3gp|[a-z][a-z0-9]{1,3})$")


def recording_stem(recording: Path) -> str:
    whole = recording.absolute()
    return whole.name if recording.is_dir() else whole.stem


def path_parts(name: str) -> list[str]:
    """The folders and the file in a path or an address, in a form that can be compared."""
    if "://" in name:
        name = unquote(re.split("[?#]", name)[0])
    return re.split(r"[/\\]+", _key(name).rstrip("/\\"))


def is_file_name(name: str) -> bool:
    return bool(_EXTENSION.search(path_parts(name)[-1]))


def matching(recording: Path, names: Iterable[str]) -> set[str]:
    """The names that stand for the recording, whatever their extension and letter case.

    Its own extension wins over another, and then the path that shares more of its last folders.
    """
    *folders, whole = path_parts(str(recording.absolute()))
    own = {whole, _key(recording_stem(recording))}
    parts = {name: path_parts(name) for name in names if name}
    found = {n: p for n, p in parts.items() if own & {p[-1], _EXTENSION.sub("", p[-1])}}
    if any(p[-1] == whole for p in found.values()):
        found = {n: p for n, p in found.items() if p[-1] in own}
    shared = {n: _shared_folders(p[:-1], folders) for n, p in found.items()}
    most = max(shared.values(), default=0)
    return {name for name, count in shared.items() if count == most}


def choose(
    path: Path, recording: Path, named: Collection[Names], kind: str = "recordings"
) -> set[Names]:
    """Those of the `named` that are this recording. A file that names just one is taken whole."""
    own = matching(recording, {name for names in named for name in names})
    groups = [names for names in dict.fromkeys(named) if any(names)]
    if len(groups) <= 1:
        if groups and not own:
            _warn_if_another(path, recording, groups[0])
        return set(named)
    if not own:
        others = dict.fromkeys(next(filter(None, names)) for names in groups)
        raise InputError(
            f"{path}: it labels several {kind}, and none is {recording.absolute().name}: "
            f"{listed(others)}. Give the recording the name that it has there, or export its "
            "labels alone"
        )
    chosen = {names for names in groups if own.intersection(names)}
    folders = {name: "/".join(path_parts(name)[:-1]) for name in own}
    if len({max(folders.get(name, "") for name in names) for names in chosen} - {""}) > 1:
        raise InputError(
            f"{path}: {listed(sorted(own))} could each be {recording.absolute().name}; put the "
            "recording in a folder of the name that it has there, or export its labels alone"
        )
    return chosen


def own_rows(
    table: Table,
    recording: Path,
    naming: Callable[[Rows], list[Names]],
    kind: str = "recordings",
    is_label: Callable[[Sequence[str]], bool] | None = None,
) -> list[Rows]:
    """The recording's rows, given what each row names. The others are not interpreted."""
    every = limited_chunks(table)
    labels = (only(rows, list(map(is_label, rows.cells))) for rows in every) if is_label else every
    chunks = [(rows, naming(rows)) for rows in labels]
    named = dict.fromkeys(names for _, column in chunks for names in column)
    chosen, kept = choose(table.path, recording, named, kind), []
    for rows, column in chunks:
        for line, names in zip(rows.lines, column, strict=True):
            if not any(names) and names not in chosen:
                raise InputError(
                    f"{table.path}:{line}: this row names no recording, and the others name "
                    "several; fill in its name"
                )
        if own := only(rows, [names in chosen for names in column]):
            kept.append(own)
    return kept


def only(rows: Rows, wanted: list[bool]) -> Rows:
    if all(wanted):
        return rows
    lines, cells = compress(rows.lines, wanted), compress(rows.cells, wanted)
    return Rows(rows.path, rows.header, list(lines), list(cells))


def by_columns(table: Table, recording: Path) -> Callable[[Rows], list[Names]]:
    """A `naming` for `own_rows`, from the columns that name a file, a video or the like."""
    columns = list(_naming_columns(table, recording))
    return lambda rows: cells_in(rows, columns)


def cells_in(rows: Rows, columns: Iterable[int]) -> list[Names]:
    cells = [map(str.strip, rows.column(column)) for column in columns]
    return list(zip(*cells, strict=True)) if cells else [()] * len(rows)


def _naming_columns(table: Table, recording: Path) -> Iterator[int]:
    for column, key in enumerate(map(fold, table.header)):
        if _NAMING_COLUMN.fullmatch(key):
            yield column
        elif _DOUBTFUL_COLUMN.fullmatch(key):
            cells = {cell.strip() for rows in limited_chunks(table) for cell in rows.column(column)}
            words = (cell for cell in cells if not cell.isdecimal())
            if matching(recording, words) or any(map(_is_video_name, cells)):
                yield column


def _is_video_name(name: str) -> bool:
    return (mimetypes.guess_type(path_parts(name)[-1])[0] or "").startswith("video/")


def _warn_if_another(path: Path, recording: Path, names: Names) -> None:
    """A lone name may be that of a video of this recording, or a sign of the wrong file."""
    stems = {_EXTENSION.sub("", path_parts(name)[-1]) for name in names if name}
    for other in recording.absolute().parent.iterdir():
        if _key(other.stem) in stems and other.suffix != ".eaf":
            log.warning(
                "%s: its labels were made on %s, and are taken for %s too. Remove it, unless the "
                "two show the same work from the same moment",
                *(path, other.name, recording.absolute().name),
            )
            return


def _shared_folders(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, reversed(one), reversed(other))))


def _key(name: str) -> str:
    return appearance(normalize("NFC", name)).casefold()
