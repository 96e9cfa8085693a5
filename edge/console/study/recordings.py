"""A study's own copy of its takes' joints, which outlasts the recordings. Pictures are not kept."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edge.console.errors import HttpError
from edge.console.files import read_json
from edge.console.review.library import Library
from edge.console.review.take import (
    BODIES,
    HANDS,
    INFO,
    INPUTS,
    ITEMS,
    JOINTS,
    OUTLINES,
    VIDEO,
    Take,
)
from edge.console.study.saved import RECORDINGS, StudiedRecording

KEPT = (INFO, BODIES, OUTLINES, HANDS, ITEMS)
MAX_SOURCE_LENGTH = 100


def name_recordings(takes: Sequence[Take]) -> list[StudiedRecording]:
    """Names each take as a source: by its station if no other has that, and else by its file."""
    named, stations = list[StudiedRecording](), [take.source for take in takes]
    for take in takes:
        by_file = "".join(filter(str.isprintable, f"{take.source} {take.path.stem}"))
        by_file = by_file.strip()[:MAX_SOURCE_LENGTH] or "recording"
        stem = take.source if take.source and stations.count(take.source) == 1 else by_file
        names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
        source = next(name for name in names if all(name != one.source for one in named))
        named.append(
            StudiedRecording(take=take.id, title=take.title, station=take.source, source=source)
        )
    return named


def kept_folder(folder: Path, index: int) -> Path:
    return folder / RECORDINGS / str(index)


def keep_recordings(takes: Sequence[Take], folder: Path, scratch: Path) -> None:
    """Keeps all of the takes, or none. The cache never changes a file in place, so links serve."""
    with TemporaryDirectory(prefix="edge-", dir=scratch) as drafts:
        for index, take in enumerate(takes):
            (kept := kept_folder(Path(drafts), index)).mkdir(parents=True)
            joints = INPUTS if (take.folder / INPUTS).exists() else JOINTS
            _link(take.folder / joints, kept / INPUTS)
            for name in (name for name in KEPT if (take.folder / name).exists()):
                _link(take.folder / name, kept / name)
        Path(drafts, RECORDINGS).rename(folder / RECORDINGS)


def filmed_take(library: Library, recording: StudiedRecording, kept: Path) -> Take | None:
    """Returns the take, if it still has the pictures that go with the kept joints."""
    with suppress(HttpError):  # it has been deleted
        take, then = library.get(recording.take), read_json(kept / INFO)
        now = take.info or {}
        identity = "started" if take.source else "stamp"  # the pipeline's own recordings grow
        is_same = now.get(identity) == then[identity] and now.get("video") == then["video"]
        is_there = take.path.exists() and (take.source or not take.is_behind(then))
        return take if is_same and is_there and (take.folder / VIDEO).exists() else None
    return None


def player_details(kept: Path, has_video: bool) -> dict[str, Any]:
    """Returns what the page's player needs of a kept take."""
    info = read_json(kept / INFO)
    return {key: info[key] for key in ("start", "end")} | {
        "people": [
            {key: one[key] for key in ("name", "index", "start", "end")} for one in info["people"]
        ],
        "video": info["video"] if has_video else None,
        "cameras": info.get("cameras", []),
        "items": read_json(kept / ITEMS),
    }


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copyfile(source, target)
