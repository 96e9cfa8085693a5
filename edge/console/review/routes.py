"""The Review page's requests."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, JSONResponse, Response

from edge.console.errors import HttpError
from edge.console.files import file_stamp
from edge.console.jobs import Jobs
from edge.console.review import uploads
from edge.console.review.handling import hand_frames
from edge.console.review.labels import LabelEdit, labels_path
from edge.console.review.library import Library
from edge.console.review.queue import OpenedTake, most_uncertain
from edge.console.review.take import BODIES, OUTLINES, VIDEO, Take, joint_frames
from edge.console.web.guard import UPLOADS
from edge.console.workspace import Workspace
from engines.errors import InputError
from engines.settings import Settings

PAGE_SIZE = 60  # takes
MAX_FRAMES_S = 60.0  # in one response

Seconds = Annotated[float, Query(allow_inf_nan=False)]


class Answer(Settings):
    """What is done at a moment of the sample, or None if nobody can tell."""

    action: str | None
    old: str | None = None  # the answer that its sender saw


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
    def edit(name: str, body: LabelEdit) -> None:
        library.labels.edit(take := library.get(name), library.guesses(take), body)

    @router.get("/labels.csv")
    def labels_file(name: str) -> Response:
        if not (path := labels_path(library.get(name).path)).is_file():
            raise HttpError(404, "nothing has been checked in this recording yet")
        return FileResponse(path, filename=path.name)

    return router


def queue_routes(workspace: Workspace, library: Library, jobs: Jobs) -> APIRouter:
    """The moments that are worth checking, and the sample that measures accuracy."""
    router, sample = APIRouter(), library.sample

    def opened_takes() -> tuple[list[OpenedTake], list[str]]:
        """Returns the takes that have this model's guesses, and the ids of those awaiting them."""
        opened, waiting = list[OpenedTake](), list[str]()
        for take, checked in library.checked():
            job = jobs.get(take.id)
            if guesses := take.guesses(workspace.loaded.sha256):
                opened.append(OpenedTake(take, guesses, checked))
            elif not job or job.state == "done":
                library.prepare(take, "background")
                waiting.append(take.id)
            elif not job.finished.is_set():
                waiting.append(take.id)
        return opened, waiting

    def unseen(opened: list[OpenedTake]) -> list[OpenedTake]:
        """Keeps the takes of real work that the model has not learned from."""
        learned, real = library.learned(), (o for o in opened if not o.take.content.simulated)
        return [one for one in real if learned.isdisjoint(one.take.identities)]

    @router.get("/api/queue")
    def queue() -> Response:
        (opened, waiting), model = opened_takes(), workspace.loaded.model
        measured = sample.describe(unseen(opened), waiting)
        counts = {"model": model.card.name, "takes": len(opened), "waiting": len(waiting)}
        return JSONResponse(counts | {"doubtful": most_uncertain(opened), "sample": measured})

    @router.post("/api/sample")
    def draw(narrow: bool = False) -> None:
        opened, waiting = opened_takes()
        sample.draw(unseen(opened), waiting, narrow)

    @router.get("/api/sample/{number}")
    def question(number: int) -> Any:
        return sample.moment(number).model_dump() | {"answers": sample.answers()}

    @router.put("/api/sample/{number}")
    def answer(number: int, body: Answer) -> None:
        library.get(sample.moment(number).take)  # which refuses one that has been deleted
        sample.answer(number, body.action, body.old)

    return router
