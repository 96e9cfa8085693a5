"""The Review page's requests."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, JSONResponse, Response

from edge.console.errors import HttpError
from edge.console.files import file_stamp
from edge.console.jobs import Jobs
from edge.console.review import uploads
from edge.console.review.handling import hand_frames
from edge.console.review.labels import labels_path
from edge.console.review.library import Library
from edge.console.review.queue import AccuracySample, OpenedTake, most_uncertain
from edge.console.review.take import BODIES, OUTLINES, VIDEO, Take, joint_frames
from edge.console.teach.models import learned_from
from edge.console.web.guard import UPLOADS
from edge.console.workspace import Workspace
from engines.errors import InputError
from engines.settings import Settings
from engines.spans import Span

PAGE_SIZE = 60  # takes
MAX_FRAMES_S = 60.0  # in one response

Seconds = Annotated[float, Query(allow_inf_nan=False)]
SpanLists = Annotated[list[tuple[float, float, str, bool]], Field(max_length=20_000)]


class Edit(Settings):
    """A request to replace some of one person's spans. Each is start, end, action and checked."""

    person: str
    old: SpanLists
    new: SpanLists


def frames_response(folder: Path, start: float, end: float) -> Response:
    """What the player draws of the take whose files are in `folder`."""
    end = min(end, start + MAX_FRAMES_S)
    bodies, outlines = (joint_frames(folder / kind, start, end) for kind in (BODIES, OUTLINES))
    hands = hand_frames(folder, start, end)
    return JSONResponse({"bodies": bodies, "outlines": outlines, "hands": hands})


def library_routes(
    workspace: Workspace,
    library: Library,
    max_upload_bytes: int,
    check_unused: Callable[[Take], None],
) -> APIRouter:
    """Listing, uploading, finding and deleting takes. `check_unused` can refuse a deletion."""
    router = APIRouter()

    @router.get("/api/takes")
    def takes(source: str | None = None, most: Annotated[int, Query(ge=1)] = PAGE_SIZE) -> Response:
        chosen = [t for t in library.takes() if t.kind != "shift" or source in (None, t.source)]
        chosen.sort(key=lambda take: take.kind == "shift")
        return JSONResponse(
            {
                "takes": [library.summary(take) for take in chosen[:most]],
                "more": len(chosen[most:]),
                "sources": sorted({*workspace.config.event_sources}),
                "records": bool(workspace.config.record),
                "suffixes": uploads.SUFFIXES,
                "largest": max_upload_bytes,
            }
        )

    @router.put(UPLOADS)
    async def upload(name: str, request: Request) -> Any:
        length, body = int(request.headers.get("content-length", 0)), request.stream()
        try:
            path = await uploads.receive(workspace, name, length, max_upload_bytes, body)
        except ClientDisconnect as error:
            raise InputError("the upload was broken off") from error
        found = await run_in_threadpool(library.takes)
        return {"id": next(take.id for take in found if take.path == path)}

    @router.get("/api/moment")
    def moment(source: str, time: Seconds) -> Any:
        return {"id": library.at(source, time).id}

    @router.delete("/api/takes/{name}")
    def delete(name: str) -> None:
        check_unused(take := library.get(name))
        library.delete(take)

    return router


def take_routes(workspace: Workspace, library: Library, jobs: Jobs) -> APIRouter:
    """Preparing one take, and what the player shows of it."""
    router = APIRouter(prefix="/api/takes/{name}")

    @router.post("/prepare")
    def prepare(request: Request, name: str, anew: bool = False) -> Any:
        take = library.get(name)
        may_renumber = anew and (info := take.info) and info["people"] and take.lacks_hands(info)
        if may_renumber and request.state.role != "edit":
            raise HttpError(403, "reading this video again needs the password for editing")
        if anew or not library.is_ready(take):
            library.prepare(take, anew=anew)
        return library.summary(take)

    @router.get("/state")
    def state(name: str) -> Any:
        return library.summary(library.get(name))

    @router.post("/cancel")
    def cancel(name: str) -> None:
        jobs.cancel(library.get(name).id)

    @router.get("")
    def details(name: str) -> Response:
        return JSONResponse(library.details(library.get(name)))

    @router.get("/frames")
    def frames(name: str, start: Seconds, end: Seconds) -> Response:
        return frames_response(library.get(name).folder, start, end)

    @router.get("/scores")
    def scores(name: str, person: int, start: Seconds, end: Seconds) -> Response:
        return JSONResponse(library.get(name).scores(workspace.loaded.sha256, person, start, end))

    @router.get("/video")
    def video(name: str) -> Response:
        if not (path := library.get(name).folder / VIDEO).exists():
            raise HttpError(404, "this recording has no pictures")
        return FileResponse(path, media_type="video/mp4")

    return router


def label_routes(library: Library) -> APIRouter:
    """Reading, editing and downloading one take's labels."""
    router = APIRouter(prefix="/api/takes/{name}")

    @router.get("/labels")
    def labels(name: str, unless: str | None = None) -> Response:
        """Leaves the lanes out if the page has this revision of them already."""
        guesses = library.guesses(take := library.get(name))
        revision = "/".join([file_stamp(labels_path(take.path)), guesses.model, guesses.stamp])
        if revision == unless:
            return JSONResponse({"revision": revision, "lanes": None})
        lanes = library.labels.lanes(take, guesses).items()
        lists = {person: [[*span[:3], span.checked] for span in lane] for person, lane in lanes}
        return JSONResponse({"revision": revision, "lanes": lists})

    @router.patch("/labels")
    def edit(name: str, body: Edit) -> None:
        take = library.get(name)
        old, new = (
            [Span(round(a, 6), round(b, 6), action, checked=c) for a, b, action, c in spans]
            for spans in (body.old, body.new)
        )
        library.labels.edit(take, library.guesses(take), body.person, old, new)

    @router.get("/labels.csv")
    def labels_file(name: str) -> Response:
        if not (path := labels_path(library.get(name).path)).is_file():
            raise HttpError(404, "nothing has been checked in this recording yet")
        return FileResponse(path, filename=path.name)

    return router


def queue_routes(workspace: Workspace, library: Library, jobs: Jobs) -> APIRouter:
    """The moments that are worth checking, and the sample that measures accuracy."""
    router, sample = APIRouter(), AccuracySample(workspace.folder / "sample.json")

    def opened_takes() -> tuple[list[OpenedTake], int]:
        """Returns the takes that have this model's guesses, and how many more wait for them."""
        opened, waiting = list[OpenedTake](), 0
        for take, checked in library.checked():
            job = jobs.get(take.id)
            if guesses := take.guesses(workspace.loaded.sha256):
                opened.append(OpenedTake(take, guesses, checked))
            elif not job or job.state == "done":
                waiting += bool(library.prepare(take, "background"))
            else:
                waiting += not job.finished.is_set()
        return opened, waiting

    @router.get("/api/queue")
    def queue() -> Response:
        (opened, waiting), model = opened_takes(), workspace.loaded.model
        measured = sample.describe(opened, learned_from(model))
        counts = {"model": model.card.name, "takes": len(opened), "waiting": waiting}
        return JSONResponse(counts | {"doubtful": most_uncertain(opened), "sample": measured})

    @router.post("/api/sample")
    def draw() -> None:
        sample.draw(opened_takes()[0], learned_from(workspace.loaded.model))

    router.delete("/api/sample/{number}")(sample.skip)
    return router
