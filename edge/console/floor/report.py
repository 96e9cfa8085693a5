"""Serves the report for a period, as a page of its own."""

import html
import time
from pathlib import Path

from fastapi import APIRouter
from starlette.responses import HTMLResponse, Response

from edge.console.floor.routes import UnixTime
from edge.console.jobs import Jobs
from edge.console.task import Task
from edge.console.workspace import Workspace

MAX_WAIT_S = 2.0  # after which the browser gets a page that reloads itself
KEEP_RESULT_S = 5.0  # for which a finished report waits to be fetched
POLICY = {"content-security-policy": "frame-ancestors 'none'"}  # the report adds its own
NOTICE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Report</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="/static/icon.svg">
<link rel="stylesheet" href="/static/css/base.css"><script src="/static/theme.js"></script>
<main class="empty"><h2>{}</h2><p>{}</p><a href="/">Back to the floor</a></main>"""


def make_report(task: Task, config: str, since: float | None, until: float | None) -> str:
    """The job that returns the report's HTML. The period may be open at either end."""
    from edge.report.page import render
    from edge.report.period import read_figures
    from edge.report.summary import Summary

    return render(Summary(read_figures([Path(config)], since, until)), Path(config).stem)


def report_routes(workspace: Workspace, jobs: Jobs) -> APIRouter:
    router = APIRouter()

    @router.get("/report")
    def report(since: UnixTime = None, until: UnixTime = None) -> Response:
        job = jobs.get(key := f"report {since} {until}")
        if not job or time.monotonic() - job.finished_at > KEEP_RESULT_S:
            period = {"since": since, "until": until}
            job = jobs.start("report", key, make_report, config=str(workspace.path), **period)
        if not job.finished.wait(MAX_WAIT_S):
            page = NOTICE.format("Making the report…", "A long period can take a minute.")
            return HTMLResponse(page, 202, {"refresh": "0"})
        jobs.forget(job)
        if job.result:
            return HTMLResponse(job.result, headers=POLICY)
        why = (job.error or "it was stopped").replace(str(workspace.path), "The journal")
        page = NOTICE.format("There is no report for that period", html.escape(why))
        return HTMLResponse(page, 404)

    return router
