"""Assembles the console's routes and background threads into one web application."""

import mimetypes
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from edge.console.errors import FieldError
from edge.console.floor.live import LiveFeed
from edge.console.floor.report import report_routes
from edge.console.floor.routes import floor_routes
from edge.console.floor.work_log import WorkLog
from edge.console.jobs import Jobs
from edge.console.review.library import Library
from edge.console.review.routes import label_routes, library_routes, queue_routes, take_routes
from edge.console.runner import Runner
from edge.console.setup.config_file import ConfigFile
from edge.console.setup.routes import config_routes, setup_job_routes
from edge.console.study.routes import result_routes, study_routes
from edge.console.study.studies import Studies
from edge.console.teach.models import Models
from edge.console.teach.routes import model_routes, training_routes
from edge.console.web.access import Access
from edge.console.web.guard import RequestGuard
from edge.console.web.session_routes import session_routes
from edge.console.web.sessions import Sessions
from edge.console.workspace import Workspace
from edge.logs import without_passwords
from engines.errors import InputError, PipelineError

STATIC = Path(__file__).with_name("static")


@contextmanager
def open_console(
    workspace: Workspace,
    access: Access,
    sessions: Sessions,
    runner: Runner,
    key: Path | None,
    max_upload_bytes: int,
) -> Iterator[ASGIApp]:
    """Yields the application. `key` is the CURVE key with which it listens to the pipeline."""
    with ExitStack() as stack:
        jobs = stack.enter_context(closing(Jobs(workspace.scratch)))
        live = stack.enter_context(closing(LiveFeed(workspace, key)))
        work_log = stack.enter_context(closing(WorkLog(workspace)))
        library, config_file = Library(workspace, jobs), ConfigFile(workspace, runner)
        models, studies = Models(workspace, config_file), Studies(workspace, library, jobs)

        app = FastAPI(openapi_url=None, redirect_slashes=False)
        for router in (
            session_routes(workspace, access, sessions, STATIC / "index.html"),
            floor_routes(workspace, live, work_log, runner),
            report_routes(workspace, jobs),
            library_routes(workspace, library, max_upload_bytes, studies.check_unused),
            take_routes(workspace, library, jobs),
            label_routes(library),
            queue_routes(workspace, library, jobs),
            config_routes(workspace, config_file, library),
            setup_job_routes(workspace, config_file, library, jobs),
            training_routes(workspace, models, library, jobs),
            model_routes(models),
            study_routes(workspace, studies, library, config_file),
            result_routes(studies, library),
        ):
            app.include_router(router)
        mimetypes.add_type("text/javascript", ".js")  # a browser runs no module of another type
        app.mount("/static", StaticFiles(directory=STATIC))
        for kind in (InputError, PipelineError, OSError, HTTPException, RequestValidationError):
            app.add_exception_handler(kind, _error_response)
        yield RequestGuard(app, access, sessions)


def _error_response(_: Request, error: Exception) -> Response:
    status, text = getattr(error, "status", 400), str(error)
    if isinstance(error, RequestValidationError):
        detail = error.errors()[0]
        place = ".".join(map(str, detail["loc"][1:]))
        text = f"{place}: {detail['msg'].removeprefix('Value error, ')}"
    elif isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, OSError | PipelineError):
        status = 503
    body: dict[str, object] = {"error": _printable(text)}
    if isinstance(error, FieldError):
        body |= {
            "field": [_printable(str(key)) for key in error.field],
            "why": _printable(error.why),
        }
    return JSONResponse(body, status)


def _printable(text: str) -> str:
    return without_passwords(text).encode(errors="replace").decode()
