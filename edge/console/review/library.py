"""The recordings that the console may open: uploads, the config's files, and the pipeline's own."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.console.errors import HttpError
from edge.console.files import read_json, write_json
from edge.console.jobs import Job, Jobs
from edge.console.review.catalog import Catalog
from edge.console.review.labels import DELETED, LabelStore, Lanes
from edge.console.review.prepare import prepare
from edge.console.review.sample import AccuracySample
from edge.console.review.take import INPUTS, ITEMS, VIDEO, Guesses, Take
from edge.console.teach.models import learned_from
from edge.console.workspace import Workspace
from edge.view.palette import OTHERS, colours
from engines.errors import InputError
from nodes.files.hints import Hints


class Library:
    """Lists the takes, and has each made ready when it is first opened."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace, self._jobs, self._catalog = workspace, jobs, Catalog(workspace)
        self.labels = LabelStore(self._hints_of)
        self.sample = AccuracySample(workspace.folder / "sample.json")

    def takes(self) -> list[Take]:
        return self._catalog.takes()

    def get(self, name: str) -> Take:
        if take := self._catalog.find(name):
            return take
        raise HttpError(404, DELETED)

    def learned(self) -> set[str]:
        """Returns the identities of the takes that the model in use has learned from here."""
        named = learned_from(self._workspace.loaded.model)
        return {*named, *map(self._catalog.fingerprint_of, named)} - {""}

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
        paths = {"config": str(self._workspace.path), "folder": str(take.folder)}
        read = take.as_info() if self._needs_reading(take, anew) else None
        return self._jobs.start(queue, take.id, prepare, **paths, read=read)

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
            "simulated": take.content.simulated,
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
        takes = {one.id: one for one in self.takes() if one.path == take.path}
        for one in takes.values():
            self._jobs.cancel(one.id)
            shutil.rmtree(one.folder, ignore_errors=True)
        self.labels.delete(take.path)
        take.path.unlink(missing_ok=True)
        self.sample.forget(takes.keys())
        workers = read_json(self._workspace.workers, {})
        if workers.keys() & takes.keys():
            write_json(self._workspace.workers, {k: workers[k] for k in workers.keys() - takes})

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
