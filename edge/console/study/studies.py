"""The console's studies. Each goes from reading its takes, through a search, to its figures."""

import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.console.errors import HttpError
from edge.console.jobs import Job, Jobs
from edge.console.review.library import Library
from edge.console.review.take import Take
from edge.console.study.edits import StudyEdit, apply_edit
from edge.console.study.recordings import (
    filmed_take,
    keep_recordings,
    kept_folder,
    name_recordings,
)
from edge.console.study.saved import (
    FILES,
    RECORDINGS,
    STUDY,
    CycleSearch,
    SavedStudy,
    result_folder,
    timed_revision,
)
from edge.console.study.study_jobs import SITE_KEYS, find_cycle, time_cycles, write_files
from edge.console.workspace import Workspace
from engines.errors import InputError
from engines.stages.packet import unix_now
from engines.work.templates.template import Template

QUEUE = "study"
ID = r"[0-9a-f]{16}"
NOTHING_REPEATS = "the search found nothing that repeats"
CANCELLED = "it was cancelled"


class Studies:
    """Makes one change at a time. Jobs write only results, so no job can undo an edit.

    A study moves on to its next job whenever it is looked at, and so also after a restart.
    """

    def __init__(self, workspace: Workspace, library: Library, jobs: Jobs) -> None:
        self._workspace, self._library, self._jobs = workspace, library, jobs
        self._lock = threading.RLock()

    def ids(self) -> list[str]:
        found = (path.parent.name for path in self._workspace.studies.glob(f"*/{STUDY}"))
        return [name for name in found if re.fullmatch(ID, name)]

    def folder(self, key: str) -> Path:
        if not re.fullmatch(ID, key) or not (self._workspace.studies / key / STUDY).exists():
            raise HttpError(404, "there is no such study; it may have been deleted")
        return self._workspace.studies / key

    def read(self, key: str) -> SavedStudy:
        with self._lock:
            return SavedStudy.read(self.folder(key))

    def create(self, key: str, takes: Sequence[Take], takt: float | None) -> None:
        """The page chooses the `key`, so that a request which is sent twice makes one study."""
        with self._lock:
            if key in self.ids():
                return
            recordings = tuple(name_recordings(takes))
            (folder := self._workspace.studies / key).mkdir(exist_ok=True)
            name = recordings[0].source
            SavedStudy(name=name, made=unix_now(), recordings=recordings, takt=takt).write(folder)
            self._start_reading(takes)

    def advance(self, key: str) -> tuple[SavedStudy, Job | None]:
        """Takes up a finished job, and starts the next. Returns the study, and the job it needs."""
        with self._lock:
            folder, study = self.folder(key), self.read(key)
            if study.pending:
                try:
                    job = self._reading(folder, study) or self._search(folder)
                    if not job.finished.is_set():
                        return study, job
                    study = _after_search(study, job)
                    if job is self._jobs.get(_search_key(key)):
                        self._jobs.forget(job)
                except HttpError as error:
                    study = study.model_copy(update={"pending": None, "fault": str(error)})
                study.write(folder)
            if not study.template or timed_revision(folder) == study.revision:
                return study, None
            timing = self._jobs.get(_timing_key(key))
            return study, timing or self._start(_timing_key(key), time_cycles, folder)

    def writing(self, key: str) -> Job | None:
        """Returns the job that writes the study's files, if they have been asked for."""
        return self._jobs.get(_files_key(key))

    def write_files(self, key: str) -> Job:
        """Starts that job. No edit does, since it finds heads in the pictures, which is slow."""
        with self._lock:
            folder, study = self.folder(key), self.advance(key)[0]
            if study.pending or not study.template:
                raise HttpError(409, "this study has no cycle yet")
            if (job := self.writing(key)) and (not job.finished.is_set() or self.files(key)):
                return job
            videos = {
                recording.source: str(take.path)
                for index, recording in enumerate(study.recordings)
                if recording.can_give_pictures
                and (take := filmed_take(self._library, recording, kept_folder(folder, index)))
            }
            return self._start(_files_key(key), write_files, folder, videos=videos)

    def files(self, key: str) -> dict[str, Path]:
        """Returns the files that were written of the study as it now is, by their names."""
        result = result_folder(self.folder(key), self.read(key).revision)
        return {path.name: path for path in sorted(result.glob(f"{FILES}/*"))}

    def edit(self, key: str, edit: StudyEdit) -> None:
        with self._lock:
            study = self.advance(key)[0]
            if (edited := apply_edit(study, edit)) is not study:
                self._drop_jobs(key)
                edited.write(self.folder(key))

    def search(self, key: str, revision: int, search: CycleSearch) -> None:
        """Finds the cycle again. Its steps replace those of `revision`, and no later edits."""
        with self._lock:
            study = self.advance(key)[0]
            if study.pending:
                raise HttpError(409, "the cycle is being found already: wait for that, or cancel")
            if study.revision != revision:
                raise HttpError(409, "someone else has just changed this study: look at it again")
            if search.marked and search.marked.recording >= len(study.recordings):
                raise HttpError(404, "this study has no such recording")
            if not (self.folder(key) / RECORDINGS).exists():
                self._start_reading(self._takes(study))
            self._drop_jobs(key)
            study.model_copy(update={"pending": search, "fault": None}).write(self.folder(key))

    def cancel(self, key: str) -> None:
        with self._lock:
            study, job = self.advance(key)
            if study.pending and not (self.folder(key) / RECORDINGS).exists():
                for recording in study.recordings:
                    self._jobs.cancel(recording.take)
            for one in filter(None, (job, self.writing(key))):
                one.cancel()

    def retime(self, key: str) -> None:
        """Lets a timing that was cancelled, or has failed, start again."""
        with self._lock:
            if (job := self._jobs.get(_timing_key(key))) and job.finished.is_set():
                self._jobs.forget(job)

    def delete(self, key: str) -> None:
        with self._lock:
            folder = self.folder(key)
            self._drop_jobs(key)
            (folder / STUDY).unlink()
            shutil.rmtree(folder)

    def check_unused(self, take: Take) -> None:
        """Refuses a take whose file a study has joints and pictures of."""
        same_file = {one.id for one in self._library.takes() if one.path == take.path}
        for study in self._readable():
            if same_file & {one.take for one in study.recordings}:
                raise HttpError(409, f"the study {study.name!r} is of this file: delete that first")

    def _readable(self) -> Iterator[SavedStudy]:
        for key in self.ids():
            with suppress(InputError):  # its page says what is wrong
                yield self.read(key)

    def _takes(self, study: SavedStudy) -> list[Take]:
        listed = {take.id: take for take in self._library.takes()}
        for gone in (one for one in study.recordings if one.take not in listed):
            raise HttpError(404, f"{gone.title} was deleted before it had been read")
        return [listed[one.take] for one in study.recordings]

    def _start_reading(self, takes: Sequence[Take]) -> None:
        """Also rereads a recording that has grown, and a video that lacks hands and labels."""
        for take in takes:
            summary = self._library.summary(take)
            anew = take.kind == "shift" or (summary["lacks_hands"] and not summary["checked"])
            if anew or not summary["ready"]:
                self._library.prepare(take, anew=anew)

    def _reading(self, folder: Path, study: SavedStudy) -> Job | None:
        """Returns the job of a take that is not ready. Once all are, it keeps their joints."""
        if (folder / RECORDINGS).exists():
            return None
        for take in (takes := self._takes(study)):
            if (job := self._jobs.get(take.id)) and not job.finished.is_set():
                return job
            if not self._library.is_ready(take):
                return job if job and job.state != "done" else self._library.prepare(take)
        keep_recordings(takes, folder, self._workspace.scratch)
        return None

    def _search(self, folder: Path) -> Job:
        key = _search_key(folder.name)
        return self._jobs.get(key) or self._jobs.start(QUEUE, key, find_cycle, folder=str(folder))

    def _start(self, name: str, function: Callable[..., None], folder: Path, **more: Any) -> Job:
        site = self._workspace.config.model_dump(mode="json", include=SITE_KEYS)
        return self._jobs.start(QUEUE, name, function, folder=str(folder), site=site, **more)

    def _drop_jobs(self, key: str) -> None:
        """Stops a study's jobs before it changes, since they read it."""
        for name in (_search_key(key), _timing_key(key), _files_key(key)):
            if job := self._jobs.get(name):
                job.cancel()
                self._jobs.forget(job)


def _search_key(key: str) -> str:
    return f"study {key} search"


def _timing_key(key: str) -> str:
    return f"study {key} timing"


def _files_key(key: str) -> str:
    return f"study {key} files"


def _after_search(study: SavedStudy, job: Job) -> SavedStudy:
    """A search that fails, or finds nothing, leaves the steps that the study has."""
    assert study.pending
    changes: dict[str, Any] = {"pending": None}
    if job.state != "done":
        changes["fault"] = job.error or CANCELLED
    elif not job.result and study.template:
        changes["fault"] = NOTHING_REPEATS
    else:
        template = Template.model_validate(job.result) if job.result else None
        changes |= {"template": template, "marked": study.pending.marked}
        changes |= {"searches": study.searches + 1, "revision": study.revision + 1}
        changes["step_ids"] = tuple(
            secrets.token_hex(4) for _ in (template.steps if template else ())
        )
    return study.model_copy(update=changes)
