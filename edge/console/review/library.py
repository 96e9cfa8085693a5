"""The recordings that the console may open: uploads, the config's files, and the pipeline's own."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from edge.console.errors import HttpError
from edge.console.files import read_json
from edge.console.jobs import Job, Jobs
from edge.console.review.labels import ORIGINAL, LabelStore, Lanes, labels_path
from edge.console.review.prepare import prepare
from edge.console.review.take import INFO, INPUTS, ITEMS, OUTLINES, VIDEO, Guesses, Take
from edge.console.workspace import Workspace
from edge.view.palette import OTHERS, colours
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.labels.timeline import SUFFIXES, labels_paths
from nodes.storage.recordings.format import is_recording, read_header

IDENTITY = ("source", "prefix", "kind", "started")  # the fields of a Take that INFO also holds


class Library:
    """Lists the takes, and has each made ready when it is first opened."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace, self._jobs, self._lock = workspace, jobs, threading.Lock()
        self._known: dict[str, Take] = {}
        self.labels = LabelStore(self._hints_of)

    def takes(self) -> list[Take]:
        """Lists the takes as they are on the disk now, the newest first."""
        with self._lock:
            files = {path.absolute(): kind for path, kind in self._files()}
            found = {t.id: t for path, kind in files.items() for t in self._takes_in(path, kind)}
            self._known = found | {take.id: take for take in self._prune_cache(found)}
        return sorted(self._known.values(), key=lambda take: -take.started)

    def get(self, name: str) -> Take:
        if name not in self._known:
            self.takes()
        if take := self._known.get(name):
            return take
        raise HttpError(404, "there is no such recording; it may have been deleted")

    def at(self, source: str, time: float) -> Take:
        """Finds the take that shows a source at a Unix time."""
        takes = self.takes()
        played = getattr(self._workspace.config.event_sources.get(source), "path", None)
        for take in (take for take in takes if played and take.path == played.absolute()):
            return take
        for take in takes:
            begun = take.kind == "shift" and take.source == source and take.started <= time + 1
            if begun and (not take.path.exists() or take.path.stat().st_mtime >= time - 1):
                return take
        if not self._workspace.config.record:
            raise HttpError(404, "the pipeline does not record. Turn recording on under Set-up")
        raise HttpError(404, "no recording holds that moment: it was deleted, or never made")

    def prepare(self, take: Take, queue: str = "review", anew: bool = False) -> Job:
        """Starts the job that makes a take ready.

        Only `anew` rereads a recording that grows, or a video that lacks its hands and items.
        """
        read = {key: getattr(take, key) for key in IDENTITY} | {"path": str(take.path)}
        paths = {"config": str(self._workspace.path), "folder": str(take.folder)}
        stale = self._needs_reading(take, anew)
        return self._jobs.start(queue, take.id, prepare, **paths, read=read if stale else None)

    def is_ready(self, take: Take) -> bool:
        return not self._needs_reading(take) and bool(take.guesses(self._workspace.loaded.sha256))

    def guesses(self, take: Take) -> Guesses:
        if guesses := take.guesses(self._workspace.loaded.sha256):
            return guesses
        raise HttpError(409, "the model has changed since this recording was opened")

    def checked(self) -> Iterator[tuple[Take, Lanes]]:
        """Yields each take that has been read, with its checked spans."""
        for take in (take for take in self.takes() if take.info):
            with suppress(InputError):  # opening it says what is wrong with its labels
                yield take, self.labels.checked(take)

    def summary(self, take: Take) -> dict[str, Any]:
        """Returns a take's entry in the page's list."""
        info, lanes = take.info, Lanes()
        with suppress(InputError):  # as in `checked`
            lanes = self.labels.checked(take) if info else lanes
        return {key: getattr(take, key) for key in ("id", "title", "kind", "source", "started")} | {
            "ready": self.is_ready(take),
            "job": self._jobs.describe(take.id),
            "lacks_hands": bool(info and take.lacks_hands(info)),
            "seconds": info and info["end"] - info["start"],
            "checked": sum(span.end - span.start for lane in lanes.values() for span in lane),
        }

    def details(self, take: Take) -> dict[str, Any]:
        """Returns all that the editor needs to open a take."""
        guesses, info = self.guesses(take), take.info or {}
        lanes = (lane for _, checked in self.checked() for lane in checked.values())
        return self.summary(take) | {
            **{key: info[key] for key in ("start", "end", "offset", "notes")},
            "people": [person | {"labels": None} for person in info["people"]],
            "video": info["video"] if (take.folder / VIDEO).exists() else None,
            "cameras": info.get("cameras", []),
            "items": read_json(take.folder / ITEMS),
            "behind": take.is_behind(info),
            "model": self._workspace.loaded.model.card.name,
            "actions": guesses.actions,
            # Those of every take, so that a new action is offered in all and spelt one way.
            "added": sorted({span.action for lane in lanes for span in lane}),
            "colours": colours(guesses.actions),
            "spare_colours": OTHERS,
            "guesses": guesses.as_lists(),
        }

    def delete(self, take: Take) -> None:
        if take.kind != "upload":
            raise HttpError(409, "only what was uploaded can be deleted here")
        if self._workspace.config.source_playing(take.path):
            raise HttpError(409, "a source plays this file: remove that under Set-up first")
        for one in self.takes():
            if one.path == take.path:
                self._jobs.cancel(one.id)
                shutil.rmtree(one.folder, ignore_errors=True)
        for path in labels_paths(take.path):
            path.unlink(missing_ok=True)
            path.with_name(path.name + ORIGINAL).unlink(missing_ok=True)
        take.path.unlink(missing_ok=True)
        self.takes()

    def _hints_of(self, path: Path) -> Hints:
        """Those of the source that plays the file, if the config has one."""
        if source := self._workspace.config.source_playing(path):
            return Hints.model_construct(**source.model_dump(include=set(Hints.model_fields)))
        return Hints()

    def _needs_reading(self, take: Take, anew: bool = False) -> bool:
        """Whether the cache lacks something that a replay of the take's file would use."""
        if not (info := take.info) or (take.is_behind(info) and (anew or take.kind != "shift")):
            return True
        if anew and take.lacks_hands(info):  # not unasked, since its people may get other numbers
            return True
        # An earlier release cached no INPUTS. A video's frames are thinned to the model's rate.
        lacks_inputs = (take.source or info["notes"]) and not (take.folder / INPUTS).exists()
        rates = None, self._workspace.loaded.model.card.rate
        return take.path.exists() and bool(lacks_inputs or info.get("model_rate") not in rates)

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

    def _prune_cache(self, listed: dict[str, Take]) -> Iterator[Take]:
        """Deletes the cache of files that are gone. It keeps and yields labelled joints."""
        for folder in self._workspace.cache.iterdir():
            if folder.name not in listed and (info := read_json(folder / INFO)):
                fields = {key: info[key] for key in IDENTITY}
                take = Take(Path(info["path"]), cache=self._workspace.cache, **fields)
                if take.id != folder.name or not labels_path(take.path).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    continue
                for name in (INPUTS, VIDEO, OUTLINES) if not take.path.exists() else ():
                    (folder / name).unlink(missing_ok=True)
                yield take


@lru_cache(4096)
def _header(path: Path, *_version: float) -> tuple[float, list[str]]:
    header = read_header(path)
    return header.started, list(header.sources)
