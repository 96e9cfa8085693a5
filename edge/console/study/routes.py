"""The Study page's requests."""

import html
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response

from edge.console.errors import HttpError
from edge.console.files import read_json
from edge.console.floor.report import MAX_WAIT_S, NOTICE, POLICY
from edge.console.review.library import Library
from edge.console.review.routes import Seconds, frames_response
from edge.console.review.take import VIDEO
from edge.console.setup.config_file import ConfigFile
from edge.console.study.edits import StudyEdit, steps_by_id
from edge.console.study.procedures import ProcedureRequest, put_to_use, uses_of
from edge.console.study.recordings import filmed_take, kept_folder, player_details
from edge.console.study.saved import (
    FIGURES,
    RECORDINGS,
    CycleSearch,
    Takt,
    result_folder,
    timed_revision,
)
from edge.console.study.studies import ID, Studies
from edge.console.workspace import Workspace
from edge.view.palette import OTHERS
from engines.errors import InputError
from engines.settings import Settings
from engines.work.templates.template import MIN_STEP_FRAMES

MAX_RECORDINGS = 200  # in a study
REPORT = "study.html"


class NewStudy(Settings):
    """The takes to study."""

    id: Annotated[str, Field(pattern=f"^{ID}$")]
    takes: Annotated[list[str], Field(min_length=1, max_length=MAX_RECORDINGS)]
    takt: Takt | None = None


class SearchRequest(CycleSearch):
    """A search, whose steps may replace those of this revision."""

    revision: int


def study_routes(
    workspace: Workspace, studies: Studies, library: Library, config_file: ConfigFile
) -> APIRouter:
    """Listing, making, editing and deleting studies. A change is answered with the study."""
    router = APIRouter(prefix="/api/studies")

    @router.get("")
    def listed() -> Any:
        found = []
        for key in studies.ids():
            try:
                found.append(describe(key))
            except InputError as error:
                found.append({"id": key, "name": key, "made": 0, "damage": str(error)})
        return sorted(found, key=lambda study: -study["made"])

    @router.post("")
    def create(body: NewStudy) -> Any:
        studies.create(body.id, [library.get(one) for one in dict.fromkeys(body.takes)], body.takt)
        return describe(body.id)

    @router.get("/{key}")
    def describe(key: str) -> Any:
        (study, job), folder = studies.advance(key), studies.folder(key)
        template, writing = study.template, studies.writing(key)
        return study.model_dump(exclude={"version", "template", "step_ids", "edit_ids"}) | {
            "id": key,
            "is_read": (folder / RECORDINGS).exists(),
            "job": job and job.describe() | {"result": None},
            "steps": [{"id": one, **step} for one, step in steps_by_id(study).items()],
            "frames": len(template.frames) if template else 0,
            "rate": template and template.rate,
            "least_frames": MIN_STEP_FRAMES,
            "colours": OTHERS,
            "timed_revision": timed_revision(folder),
            "files": list(studies.files(key)),
            "writing": writing and writing.describe(),
            "uses": uses_of(workspace.config, key, study),
        }

    @router.patch("/{key}")
    def edit(key: str, body: StudyEdit) -> Any:
        studies.edit(key, body)
        return describe(key)

    @router.post("/{key}/search")
    def search(key: str, body: SearchRequest) -> Any:
        studies.search(key, body.revision, CycleSearch(marked=body.marked))
        return describe(key)

    @router.post("/{key}/use")
    def use(key: str, body: ProcedureRequest) -> Any:
        return put_to_use(workspace, config_file, key, studies.read(key), body)

    router.post("/{key}/cancel")(studies.cancel)
    router.post("/{key}/retime")(studies.retime)
    router.delete("/{key}")(studies.delete)
    return router


def result_routes(studies: Studies, library: Library) -> APIRouter:
    """A study's figures and files, and what the players show of its recordings."""
    router = APIRouter(prefix="/api/studies/{key}")

    def kept(key: str, index: int) -> Path:
        if not (folder := kept_folder(studies.folder(key), index)).exists():
            raise HttpError(404, "this study has read no such recording")
        return folder

    @router.get("/figures")
    def figures(key: str) -> Response:
        """Gives the newest that there are, which say what revision they are of, or else null."""
        folder = studies.folder(key)
        revision = timed_revision(folder)
        return JSONResponse(revision and read_json(result_folder(folder, revision) / FIGURES))

    @router.post("/files")
    def write(key: str) -> None:
        if not studies.files(key):
            studies.write_files(key)

    @router.get("/files/{name}")
    def file(key: str, name: str) -> Response:
        if not (path := studies.files(key).get(name)):
            raise HttpError(404, "no such file has been written of the study as it now is")
        return FileResponse(path, headers=POLICY)

    @router.get("/report")
    def report(key: str, waiting: bool = False) -> Response:
        """Leads to the report, by way of a page that reloads itself while it is written."""
        if not studies.files(key):
            job = (waiting and studies.writing(key)) or studies.write_files(key)
            if not job.finished.wait(MAX_WAIT_S):
                page = NOTICE.format("Writing the report…", "Its pictures can take a minute.")
                return HTMLResponse(page, 202, {"refresh": "0; url=report?waiting=true"})
            if not studies.files(key):
                why = html.escape(job.error or "It was cancelled, or the study was edited.")
                return HTMLResponse(NOTICE.format("The report was not written", why), 409)
        return RedirectResponse(f"files/{REPORT}")

    @router.get("/recordings/{index}")
    def recording(key: str, index: int) -> Response:
        folder = kept(key, index)
        take = filmed_take(library, studies.read(key).recordings[index], folder)
        return JSONResponse(player_details(folder, has_video=bool(take)))

    @router.get("/recordings/{index}/frames")
    def frames(key: str, index: int, start: Seconds, end: Seconds) -> Response:
        return frames_response(kept(key, index), start, end)

    @router.get("/recordings/{index}/video")
    def video(key: str, index: int) -> Response:
        folder = kept(key, index)
        if not (take := filmed_take(library, studies.read(key).recordings[index], folder)):
            raise HttpError(404, "this recording has no pictures")
        return FileResponse(take.folder / VIDEO, media_type="video/mp4")

    return router
