"""Finds the takes on the disk, and keeps what belongs to one file from passing to the next."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from edge.console.files import read_json, write_json
from edge.console.review.content import Content, read_contents
from edge.console.review.labels import ORIGINAL, labels_files, labels_path, was_saved_here
from edge.console.review.take import INFO, INPUTS, OUTLINES, VIDEO, Take, take_id
from edge.console.workspace import Workspace
from engines.errors import InputError
from nodes.files.labels.timeline import SUFFIXES


class Catalog:
    """Lists uploads, the config's files, the pipeline's recordings, and labelled deleted files.

    Earlier releases made a take's id of its path alone. Such an id is kept, since studies and
    models name it, but it is bound to the content that was found there.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._known: dict[str, Take] = {}
        self._bound_path = workspace.folder / "earlier-takes.json"
        self._bound = {key: Content(*one) for key, one in read_json(self._bound_path, {}).items()}
        if not self._bound_path.exists():
            with suppress(InputError):  # the list of takes will say what is damaged
                there = (*(replace(take, salt="") for take in self._found()), *self._cached())
                self._bind([take for take in there if take.info or not take.folder.exists()])

    def takes(self) -> list[Take]:
        """Lists the takes as they are on the disk now, the newest first."""
        with self._lock:
            self._bind([take for take in self._cached() if _is_as_read(take)])
            listed = {take.id: take for take in self._found()}
            takes = _with_replayed([*listed.values(), *self._prune_cache(listed)])
            self._known = {take.id: take for take in takes}
        return sorted(takes, key=lambda take: -take.started)

    def find(self, name: str) -> Take | None:
        """Returns the take with this id, unless it has been deleted or replaced."""
        if (take := self._known.get(name)) and name in self._ids_at(take):
            return take
        return next((take for take in self.takes() if take.id == name), None)

    def fingerprint_of(self, earlier_id: str) -> str:
        return self._bound.get(earlier_id, Content()).fingerprint

    def _found(self) -> Iterator[Take]:
        for path, kind in {path.absolute(): kind for path, kind in self._files()}.items():
            yield from self._takes_in(path, kind)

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
            (started, sources), cache = read_contents(path), self._workspace.cache
            for name, content in sources.items():
                prefix = f"{name}/" * (len(sources) > 1)
                is_bound = self.fingerprint_of(take_id(path, name)) == content.fingerprint
                salt = "" if is_bound else content.fingerprint
                yield Take(path, name, prefix, kind, started, cache, salt, content)

    def _ids_at(self, take: Take) -> set[str]:
        """The ids of the takes in the file that now has this take's path."""
        return {one.id for one in self._takes_in(take.path, take.kind)}

    def _cached(self) -> Iterator[Take]:
        """Yields the takes at the paths that an earlier release read, under the earlier ids."""
        for folder in self._workspace.cache.iterdir():
            is_new = folder.name not in self._known and folder.name not in self._bound
            if is_new and (info := read_json(folder / INFO)) and "salt" not in info:
                takes = self._takes_in(Path(info["path"]), info["kind"])
                yield from (replace(one, salt="") for one in takes if one.source == info["source"])

    def _bind(self, takes: Sequence[Take]) -> None:
        bound = {take.id: take.content for take in takes} | self._bound
        if bound != self._bound or not self._bound_path.exists():
            self._bound = bound
            with suppress(OSError):  # on a full disk, the list is needed to delete something
                write_json(self._bound_path, bound)

    def _prune_cache(self, listed: dict[str, Take]) -> Iterator[Take]:
        """Deletes the cache of files that are gone. It keeps and yields labelled joints."""
        kept, replaced = list[Take](), defaultdict[Path, list[Take]](list)
        for folder in self._workspace.cache.iterdir():
            if folder.name not in listed and (info := read_json(folder / INFO)):
                take = Take.from_info(info, self._workspace.cache)
                take = replace(take, content=self._bound.get(take.id, take.content))
                if take.id != folder.name or not labels_path(take.path).exists():
                    shutil.rmtree(folder, ignore_errors=True)
                elif (ids := self._ids_at(take)) and take.id not in ids:
                    replaced[take.path].append(take)
                else:
                    kept.append(take)
        for take in (*kept, *(one for takes in replaced.values() for one in _set_aside(takes))):
            for name in (INPUTS, VIDEO, OUTLINES) if not take.path.exists() else ():
                (take.folder / name).unlink(missing_ok=True)
            yield take


def _is_as_read(take: Take) -> bool:
    """Whether the take's file is the one that its cache was made of. A recording may have grown."""
    return bool((info := take.info) and (take.source or not take.is_behind(info)))


def _set_aside(takes: Sequence[Take]) -> Iterator[Take]:
    """Renames the labelled takes of a file that another has replaced, as if it had been deleted.

    Labels that were brought from elsewhere may have come with the new file, so they stay.
    """
    old = takes[0].path
    if not any(take.kind == "shift" or was_saved_here(take) for take in takes):
        for take in takes:
            shutil.rmtree(take.folder, ignore_errors=True)
        return
    paths = (old.with_stem(f"{old.stem} (replaced {number})") for number in count(1))
    new = next(path for path in paths if not any(map(Path.exists, (path, *labels_files(path)))))
    for before, after in zip(labels_files(old), labels_files(new), strict=True):
        with suppress(FileNotFoundError):
            before.rename(after)
    for take in takes:
        renamed = replace(take, path=new, aliases=(*take.aliases, take.id))
        write_json(take.folder / INFO, read_json(take.folder / INFO) | renamed.as_info())
        take.folder.rename(renamed.folder)
        yield renamed


def _with_replayed(takes: Sequence[Take]) -> list[Take]:
    """Has each recording of a replay stand for the takes that were played, too."""
    by_path = defaultdict[Path, list[Take]](list)
    for take in takes:
        by_path[take.path].append(take)
    return [_as_replay(take, by_path) if take.content.played else take for take in takes]


def _as_replay(take: Take, by_path: dict[Path, list[Take]]) -> Take:
    played = [
        one
        for path in take.content.played
        for one in by_path.get(Path(path), ())
        if one.source in ("", take.source) and one.started < take.started
    ]
    if take.info:  # which knows them as they were when it was read, even if they are gone
        played.append(Take.from_info(take.info, take.cache))
    content = take.content._replace(simulated=any(one.content.simulated for one in (take, *played)))
    aliases = {*take.aliases, *(key for one in played for key in one.identities)}
    return replace(take, content=content, aliases=tuple(sorted(aliases)))
