"""The recordings that the console may open: uploads, the config's files, and the pipeline's own."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from edge.console.errors import Refusal
from edge.console.files import read_json
from edge.console.jobs import Job, Jobs
from edge.console.review.labels import LabelStore, labels_path
from edge.console.review.prepare import prepare
from edge.console.review.take import ABOUT, OUTLINES, VIDEO, Take
from edge.console.workspace import Workspace
from engines.errors import InputError
from nodes.files.labels.timeline import SUFFIXES, labels_paths
from nodes.storage.recordings.format import is_recording, read_header

ORIGINAL = ".original"


class Library:
    """Lists the takes, and has each made ready when it is first opened."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace, self._jobs, self._lock = workspace, jobs, threading.Lock()
        self._known: dict[str, Take] = {}
        self.labels = LabelStore()

    def takes(self) -> list[Take]:
        """The newest first."""
        with self._lock:
            files = {path.absolute(): kind for path, kind in self._files()}
            found = {t.id: t for path, kind in files.items() for t in self._takes_in(path, kind)}
            self._known = found | {take.id: take for take in self._left_over(found)}
        return sorted(self._known.values(), key=lambda take: -take.started)

    def get(self, name: str) -> Take:
        if name not in self._known:
            self.takes()
        if take := self._known.get(name):
            return take
        raise Refusal(404, "there is no such recording; it may have been deleted")

    def at(self, source: str, time: float) -> Take:
        """The take that shows a source at a Unix time."""
        takes = self.takes()
        played = getattr(self._workspace.config.emitters.get(source), "path", None)
        for take in (take for take in takes if played and take.path == played.absolute()):
            return take
        for take in takes:
            begun = take.kind == "shift" and take.source == source and take.started <= time + 1
            if begun and (not take.path.exists() or take.path.stat().st_mtime >= time - 1):
                return take
        if not self._workspace.config.record:
            raise Refusal(404, "the pipeline does not record. Turn recording on under Set-up")
        raise Refusal(404, "no recording holds that moment: it was deleted, or never made")

    def prepare(self, take: Take, queue: str = "review", anew: bool = False) -> Job:
        """A recording that is still being written is read `anew` only when that is asked for."""
        about = take.about
        stale = not about or (take.is_behind(about) and (anew or take.kind != "shift"))
        return self._jobs.start(
            queue,
            take.id,
            prepare,
            config=str(self._workspace.path),
            folder=str(take.folder),
            read={"path": str(take.path), "source": take.source, "prefix": take.prefix}
            | {"kind": take.kind, "started": take.started}
            if stale
            else None,
        )

    def is_ready(self, take: Take) -> bool:
        about = take.about
        current = about and (take.kind == "shift" or not take.is_behind(about))
        return bool(current and take.guesses(self._workspace.loaded.sha256))

    def delete(self, take: Take) -> None:
        if take.kind != "upload":
            raise Refusal(409, "only what was uploaded can be deleted here")
        if any(getattr(one, "path", None) == take.path for one in self._workspace.config.sources):
            raise Refusal(409, "a source plays this file: remove that under Set-up first")
        for one in self.takes():
            if one.path == take.path:
                self._jobs.cancel(one.id)
                shutil.rmtree(one.folder, ignore_errors=True)
        for path in labels_paths(take.path):
            path.unlink(missing_ok=True)
            path.with_name(path.name + ORIGINAL).unlink(missing_ok=True)
        take.path.unlink(missing_ok=True)
        self.takes()

    def _files(self) -> Iterator[tuple[Path, str]]:
        config = self._workspace.config
        for source in config.sources:
            for path in getattr(source, "paths", None) or [getattr(source, "path", None)]:
                if path and path.exists():
                    yield path, "source"
        if config.record and config.record.path.parent.is_dir():
            yield from ((path, "shift") for path in config.record.files().values())
        for path in self._workspace.uploads.iterdir():
            hidden = path.name.startswith(".") or path.name.endswith((*SUFFIXES, ORIGINAL))
            if not hidden and not path.is_symlink():
                yield path, "upload"

    def _takes_in(self, path: Path, kind: str) -> Iterator[Take]:
        with suppress(InputError, OSError):  # it is being opened, or has just been deleted
            found, cache = path.stat(), self._workspace.cache
            if not is_recording(path):
                yield Take(path, "", "", kind, found.st_mtime, cache)
                return
            started, sources = _header(path, found.st_ino, found.st_mtime)
            for name in sources:
                yield Take(path, name, f"{name}/" * (len(sources) > 1), kind, started, cache)

    def _left_over(self, listed: dict[str, Take]) -> Iterator[Take]:
        """What the cache holds of a file that is gone is deleted, but for joints with labels."""
        for folder in self._workspace.cache.iterdir():
            if folder.name not in listed and (about := read_json(folder / ABOUT)):
                told = {key: about[key] for key in ("source", "prefix", "kind", "started")}
                take = Take(Path(about["path"]), cache=self._workspace.cache, **told)
                if take.id != folder.name or not labels_path(take.path).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    continue
                for name in (VIDEO, OUTLINES) if not take.path.exists() else ():
                    (folder / name).unlink(missing_ok=True)
                yield take


@lru_cache(4096)
def _header(path: Path, *_version: float) -> tuple[float, list[str]]:
    header = read_header(path)
    return header.started, list(header.sources)
