"""The Review page's requests."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, JSONResponse, Response

from edge.console.errors import Refusal
from edge.console.files import stamp
from edge.console.jobs import Jobs
from edge.console.review import uploads
from edge.console.review.labels import Label, labels_path
from edge.console.review.library import Library
from edge.console.review.queue import AccuracySample, Known, doubtful
from edge.console.review.take import BODIES, OUTLINES, VIDEO, Take
from edge.console.teach.models import learned_from
from edge.console.web.guard import UPLOADS
from edge.console.workspace import Workspace
from edge.view.palette import OTHERS, colours
from engines.errors import InputError
from engines.settings import Settings

PAGE = 60  # takes
LONGEST_READ = 60.0  # seconds of frames in one answer

Seconds = Annotated[float, Query(allow_inf_nan=False)]
Spans = Annotated[list[tuple[float, float, str, bool]], Field(max_length=20_000)]


class Edit(Settings):
    """Some of one person's spans, and those that take their place."""

    person: str
    old: Spans
    new: Spans


def review_routes(
    workspace: Workspace, library: Library, jobs: Jobs, largest_upload: int
) -> APIRouter:
    router, sample = APIRouter(), AccuracySample(workspace.folder / "sample.json")

    def summary(take: Take) -> dict[str, Any]:
        about = take.about
        try:
            lanes = library.labels.checked(take) if about else {}
        except InputError:  # opening it says what is wrong
            lanes = {}
        return {
            "id": take.id,
            "title": take.title,
            "kind": take.kind,
            "source": take.source,
            "started": take.started,
            "ready": library.is_ready(take),
            "job": jobs.describe(take.id),
            "seconds": about and about["end"] - about["start"],
            "checked": sum(label.end - label.start for lane in lanes.values() for label in lane),
        }

    def guesses_for(take: Take) -> dict[str, Any]:
        if guesses := take.guesses(workspace.loaded.sha256):
            return guesses
        raise Refusal(409, "the model has changed since this recording was opened")

    def known() -> tuple[list[Known], int]:
        """The takes that have been opened, and how many more wait for the new model's guesses."""
        found, waiting = list[Known](), 0
        for take in (take for take in library.takes() if take.about):
            job = jobs.get(take.id)
            if guesses := take.guesses(workspace.loaded.sha256):
                try:
                    found.append((take, guesses, library.labels.checked(take)))
                except InputError:
                    continue
            elif not job or job.state == "done":
                waiting += bool(library.prepare(take, "background"))
            else:
                waiting += not job.over.is_set()
        return found, waiting

    def checked_elsewhere() -> Iterator[Label]:
        """So that a new action is offered in every recording, and spelt one way."""
        for take in (take for take in library.takes() if take.about):
            with suppress(InputError):
                yield from chain.from_iterable(library.labels.checked(take).values())

    @router.get("/api/takes")
    def takes(source: str | None = None, most: Annotated[int, Query(ge=1)] = PAGE) -> Response:
        everything = library.takes()
        chosen = [
            take for take in everything if take.kind != "shift" or source in (None, take.source)
        ]
        chosen.sort(key=lambda take: take.kind == "shift")
        return JSONResponse(
            {
                "takes": [summary(take) for take in chosen[:most]],
                "more": len(chosen[most:]),
                "sources": sorted({*workspace.config.emitters}),
                "records": bool(workspace.config.record),
                "suffixes": uploads.SUFFIXES,
                "largest": largest_upload,
            }
        )

    @router.put(UPLOADS)
    async def upload(name: str, request: Request) -> Any:
        length = int(request.headers.get("content-length", 0))
        try:
            path = await uploads.receive(workspace, name, length, largest_upload, request.stream())
        except ClientDisconnect as error:
            raise InputError("the upload was broken off") from error
        found = await run_in_threadpool(library.takes)
        return {"id": next(take.id for take in found if take.path == path)}

    @router.get("/api/moment")
    def moment(source: str, time: Seconds) -> Any:
        return {"id": library.at(source, time).id}

    @router.post("/api/takes/{name}/prepare")
    def prepare(name: str, anew: bool = False) -> Any:
        take = library.get(name)
        if anew or not library.is_ready(take):
            library.prepare(take, anew=anew)
        return summary(take)

    @router.get("/api/takes/{name}/state")
    def state(name: str) -> Any:
        return summary(library.get(name))

    @router.post("/api/takes/{name}/cancel")
    def cancel(name: str) -> None:
        jobs.cancel(library.get(name).id)

    @router.delete("/api/takes/{name}")
    def delete(name: str) -> None:
        library.delete(library.get(name))

    @router.get("/api/takes/{name}")
    def opened(name: str) -> Response:
        take = library.get(name)
        guesses, about = guesses_for(take), take.about or {}
        told = {key: about[key] for key in ("start", "end", "offset", "notes")}
        return JSONResponse(
            summary(take)
            | told
            | {
                "people": [one | {"labels": None} for one in about["people"]],
                "video": about["video"] if (take.folder / VIDEO).exists() else None,
                "behind": take.is_behind(about),
                "model": workspace.loaded.model.card.name,
                "actions": guesses["actions"],
                "added": sorted({label.action for label in checked_elsewhere()}),
                "colours": colours(guesses["actions"]),
                "spare_colours": OTHERS,
                "guesses": guesses["people"],
            }
        )

    @router.get("/api/takes/{name}/labels")
    def labels(name: str, unless: str | None = None) -> Response:
        """The lanes are left out if the page has this revision of them already."""
        take = library.get(name)
        guesses = guesses_for(take)
        revision = "/".join([stamp(labels_path(take.path)), guesses["model"], guesses["stamp"]])
        lanes = None if revision == unless else library.labels.lanes(take, guesses)
        return JSONResponse({"revision": revision, "lanes": lanes})

    @router.patch("/api/takes/{name}/labels")
    def edit(name: str, given: Edit) -> None:
        take = library.get(name)
        old, new = (
            [Label(round(start, 6), round(end, 6), *rest) for start, end, *rest in spans]  # type: ignore[arg-type]
            for spans in (given.old, given.new)
        )
        library.labels.edit(take, guesses_for(take), given.person, old, new)

    @router.get("/api/takes/{name}/labels.csv")
    def labels_file(name: str) -> Response:
        if not (path := labels_path(library.get(name).path)).is_file():
            raise Refusal(404, "nothing has been checked in this recording yet")
        return FileResponse(path, media_type="text/csv", filename=path.name)

    @router.get("/api/takes/{name}/frames")
    def frames(name: str, start: Seconds, end: Seconds) -> Response:
        take, end = library.get(name), min(end, start + LONGEST_READ)
        bodies, outlines = (take.frames(kind, start, end) for kind in (BODIES, OUTLINES))
        return JSONResponse({"bodies": bodies, "outlines": outlines})

    @router.get("/api/takes/{name}/scores")
    def scores(name: str, person: int, start: Seconds, end: Seconds) -> Response:
        return JSONResponse(library.get(name).scores(workspace.loaded.sha256, person, start, end))

    @router.get("/api/takes/{name}/video")
    def video(name: str) -> Response:
        if not (path := library.get(name).folder / VIDEO).exists():
            raise Refusal(404, "this recording has no pictures")
        return FileResponse(path, media_type="video/mp4")

    @router.get("/api/queue")
    def queue() -> Response:
        (found, waiting), model = known(), workspace.loaded.model
        measured = sample.describe(found, learned_from(model))
        told = {"model": model.card.name, "takes": len(found), "waiting": waiting}
        return JSONResponse(told | {"doubtful": doubtful(found), "sample": measured})

    @router.post("/api/sample")
    def draw() -> None:
        sample.draw(known()[0], learned_from(workspace.loaded.model))

    @router.delete("/api/sample/{number}")
    def skip(number: int) -> None:
        sample.skip(number)

    return router
