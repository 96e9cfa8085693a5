"""The files of a recording as a series: their names, their order, and which are missing."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from nodes.storage.recordings.format import Header, is_empty_file, is_recording, read_header

log = logging.getLogger(__name__)


def numbered(first: Path, number: int) -> Path:
    """The path of a series' file by its number: shift.mcap, shift.0001.mcap, and so on."""
    return first.with_suffix(f".{number:04}{first.suffix}") if number else first


def number_in(first: Path, path: Path) -> int | None:
    """The file's number in the series that begins with `first`, or None if it is not of it."""
    name = re.fullmatch(rf"{re.escape(first.stem)}(?:\.(\d{{4,}}))?{first.suffix}", path.name)
    return int(name[1] or 0) if name else None


def first_name(header: Header) -> str:
    """The name of its series' first file. Its own name cannot tell, as .0302 may be a date."""
    return Path((header.config.get("record") or {}).get("path", "")).name


def without_empty_files(paths: Sequence[Path]) -> list[Path]:
    """Leaves out recordings that were cut off before they began, unless there is nothing else."""
    stubs = [path for path in paths if is_recording(path) and is_empty_file(path)]
    if len(stubs) == len(paths):
        return list(paths)
    for stub in stubs:
        log.warning("%s is empty, as after a kill while it was being opened; it is left out", stub)
    return [path for path in paths if path not in stubs]


def in_order(paths: Sequence[Path], *, quiet: bool = False) -> dict[Path, Header]:
    """Each file's header, oldest first, with a warning wherever a file is missing between two.

    A file comes straight after the one that it continues. Otherwise names decide and dates do
    not, since the box that recorded may have had the wrong one.
    """
    headers = {path: read_header(path) for path in sorted(paths, key=_natural_sort_key)}
    known = {header.id for header in headers.values()}
    continuation = {h.follows: path for path, h in headers.items() if h.follows in known}
    continuing, ordered = set(continuation.values()), dict[Path, Header]()
    for beginning in sorted(headers, key=continuing.__contains__):
        path: Path | None = beginning
        while path and path not in ordered:
            ordered[path] = headers[path]
            path = continuation.get(headers[path].id)
    for earlier, later in pairwise(ordered):
        if not quiet and _is_file_missing_between(earlier, later, headers):
            log.warning(
                "a file is missing between %s and %s, with all that it held", earlier, later
            )
    return ordered


def runs_of(paths: Sequence[Path]) -> list[dict[Path, Header]]:
    """Splits files that are in order into runs, within which no frame is missing."""
    runs, previous = list[dict[Path, Header]](), None
    for path in paths:
        header = read_header(path)
        if header.follows != previous:
            runs.append({})
        runs[-1][path], previous = header, header.id
    return runs


def _natural_sort_key(path: Path) -> tuple[tuple[str, ...], list[str | int]]:
    parts = re.split(r"(\d+)", path.stem)
    return path.absolute().parent.parts, [int(p) if n % 2 else p for n, p in enumerate(parts)]


def _is_file_missing_between(earlier: Path, later: Path, headers: Mapping[Path, Header]) -> bool:
    before, after = headers[earlier], headers[later]
    if after.follows == before.id or first_name(before) != first_name(after):
        return False
    first = Path(first_name(after))
    one, other = number_in(first, earlier), number_in(first, later)
    if after.follows or one is None or other is None or other <= one + 1:
        return bool(after.follows)
    between = (earlier.with_name(numbered(first, n).name) for n in range(one + 1, other))
    return not all(map(is_empty_file, between))
