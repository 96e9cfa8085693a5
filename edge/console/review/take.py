"""A take is one source in one recording. This reads and writes what the cache holds of it."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD
from edge.console.files import file_stamp, read_json, write_json
from edge.console.review.content import Content
from engines.spans import Span

# The files in a take's folder. INFO is written last, so its presence says that all are whole.
INFO = "about.json"
INPUTS = "inputs.mcap"  # all that a replay uses: joints, their times, silences, restarts and marks
JOINTS = "joints.mcap"  # the joints that can be labelled: those before the clock is first set back
BODIES, OUTLINES, VIDEO = "bodies.npy", "outlines.npy", "video.mp4"  # what the page draws
HANDS, ITEMS = "hands.npy", "items.json"  # absent if an earlier release read the take
GUESSES, SCORES = "guesses-{:.12}.json", "scores-{:.12}.npy"  # by the model's SHA-256
TAKE_FIELDS = ("source", "prefix", "kind", "started", "salt", "content", "aliases")  # in INFO too
MAX_DRAWN_RATE = 20  # frames a second
MAX_SCORE_COLUMNS = 1200  # in one response


class PersonInfo(TypedDict):
    """One person in a take."""

    name: str
    index: int
    start: float
    end: float
    labels: list[list[Any]]  # start, end and action, from a joints file's own `action` column


class Guesses(NamedTuple):
    """What one model made of a take."""

    stamp: str  # of the take's file, when it was read
    model: str  # the start of its SHA-256
    actions: list[str]
    people: dict[str, list[Span]]

    @staticmethod
    def read(path: Path) -> "Guesses | None":
        if not (stored := read_json(path)):
            return None
        for spans in stored["people"].values():
            spans[:] = (Span(a, b, name, checked=False, confidence=c) for a, b, name, c in spans)
        return Guesses(**stored)

    def write(self, path: Path) -> None:
        write_json(path, self._asdict() | {"people": self.as_lists()})

    def as_lists(self) -> dict[str, list[list[Any]]]:
        """Returns each person's spans as they are stored and sent to the page."""
        return {name: [[*s[:3], s.confidence] for s in own] for name, own in self.people.items()}


def row_dtype(*shape: int) -> np.dtype[Any]:
    """The type of a table that is in order of time. `person` is a PersonInfo's `index`."""
    return np.dtype([("t", "<f8"), ("person", "<i4"), ("values", "<f4", shape)])


BODY_ROWS = row_dtype(len(STANDARD), 3)  # metres
OUTLINE_ROWS = row_dtype(len(STANDARD), 2)  # shares of the picture's width and height


def take_id(path: Path, source: str, salt: str = "") -> str:
    key = os.fsencode(path.absolute()) + f"\0{source}{salt}".encode()
    return hashlib.sha256(key).hexdigest()[:16]


@dataclass(frozen=True)
class Take:
    """One source in one recording, which is what Review opens."""

    path: Path
    source: str  # empty unless the file is a recording of edge's own
    prefix: str  # before a person's name in its labels file, where several sources share that
    kind: str  # "upload", "source" (a file that the config plays) or "shift"
    started: float  # Unix time
    cache: Path  # the folder that holds every take's folder
    salt: str = ""  # in its id: its fingerprint, unless an earlier release gave it the id
    content: Content = field(default_factory=Content)
    aliases: Sequence[str] = ()  # the ids and fingerprints of other takes that show the same work

    @staticmethod
    def from_info(info: dict[str, Any], cache: Path) -> "Take":
        fields = {key: info[key] for key in TAKE_FIELDS if key in info}
        fields["content"] = Content(*fields.get("content", ()))
        return Take(Path(info["path"]), cache=cache, **fields)

    def as_info(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in TAKE_FIELDS} | {"path": str(self.path)}

    @cached_property
    def id(self) -> str:
        """Requests name a take by this, and never by a path. Another file there has another id."""
        return take_id(self.path, self.source, self.salt)

    @property
    def identities(self) -> set[str]:
        """Two takes that share one of these show the same work."""
        return {self.id, self.content.fingerprint, *self.aliases} - {""}

    @property
    def folder(self) -> Path:
        return self.cache / self.id

    @property
    def title(self) -> str:
        return f"{self.path.name}, {self.source}" if self.prefix else self.path.name

    @property
    def info(self) -> dict[str, Any] | None:
        """What INFO holds. None until the take is read, or if another file has taken its name."""
        info = _cached(read_json, self.folder / INFO, file_stamp(self.folder / INFO))
        return None if info and self.source and info["started"] != self.started else info

    def is_behind(self, info: dict[str, Any]) -> bool:
        """Whether the file has grown or changed since it was read."""
        return file_stamp(self.path) not in ("", info["stamp"])

    def lacks_hands(self, info: dict[str, Any]) -> bool:
        """Whether it is a video that was read before hands and items were looked for."""
        is_video = bool(info["video"]) and not self.source
        return is_video and self.path.exists() and not (self.folder / ITEMS).exists()

    def guesses(self, sha256: str) -> Guesses | None:
        """Returns that model's guesses, if they were made of the take as it was last read."""
        path, info = self.folder / GUESSES.format(sha256), self.info
        guesses = _cached(Guesses.read, path, file_stamp(path))
        return guesses if guesses and info and guesses.stamp == info["stamp"] else None

    def scores(self, sha256: str, person: int, start: float, end: float) -> dict[str, Any]:
        """Returns each action's chance in percent, averaged where steps outnumber columns."""
        rows = rows_between(self.folder / SCORES.format(sha256), start, end)
        rows = rows[rows["person"] == person]
        if not len(rows):
            return {"t": [], "chances": []}
        firsts = np.arange(0, len(rows), -(-len(rows) // MAX_SCORE_COLUMNS))
        sums = np.add.reduceat(rows["values"], firsts)
        chances = np.rint(100 * sums / sums.sum(axis=1, keepdims=True)).astype(int)
        return {"t": rows["t"][firsts].tolist(), "chances": chances.tolist()}


@lru_cache(512)
def _cached(read: Callable[[Path], Any], path: Path, _stamp: str) -> Any:
    return read(path)


def joint_frames(path: Path, start: float, end: float) -> list[list[Any]]:
    """Returns rows of BODIES or OUTLINES: time, person, and joints in thousandths or None."""
    rows = rows_between(path, start, end)
    columns = rows["t"].tolist(), rows["person"].tolist(), in_thousandths(rows["values"])
    return [list(row) for row in zip(*columns, strict=True)]


def in_thousandths(points: NDArray[Any]) -> list[list[list[int] | None]]:
    """Returns (rows, points, axes) as whole numbers, with None for a point that was not seen."""
    milli = np.rint(np.nan_to_num(points).clip(-1e6, 1e6) * 1000).astype(int).tolist()
    return [
        [point if is_seen else None for point, is_seen in zip(row, seen, strict=True)]
        for row, seen in zip(milli, np.isfinite(points).all(axis=2).tolist(), strict=True)
    ]


def rows_between(
    path: Path, start: float, end: float, dtype: np.dtype[Any] = BODY_ROWS
) -> NDArray[Any]:
    """Returns a table's rows in that time. With no such file there are none, of the `dtype`."""
    if not path.exists():
        return np.zeros(0, dtype)
    rows = np.load(path, mmap_mode="r")
    first, last = rows["t"].searchsorted([start, end])
    return np.array(rows[first:last])


def save_rows(path: Path, parts: list[NDArray[Any]], dtype: np.dtype[Any]) -> None:
    rows = np.concatenate([np.zeros(0, dtype), *parts])
    np.save(path, rows[rows["t"].argsort(kind="stable")])


def make_rows(dtype: np.dtype[Any], t: Any, people: Any, values: Any) -> NDArray[Any]:
    rows = np.zeros(len(values), dtype)
    rows["t"], rows["person"], rows["values"] = t, people, values
    return rows
