"""The Set-up page's requests."""

import os
import secrets
from functools import partial
from typing import Any

from fastapi import APIRouter

from calibration.angles import ANGLES
from edge.config import Config, cameras_of
from edge.console.errors import HttpError
from edge.console.jobs import Jobs
from edge.console.review.library import Library
from edge.console.setup.config_file import ConfigFile, revision_of
from edge.console.setup.draft import Draft, apply_draft, entries, recording_mode
from edge.console.setup.first_config import shifts_path
from edge.console.setup.snapshot import local_cameras, snapshot
from edge.console.setup.sources import SourceEditor, describe_sources
from edge.console.setup.trial import run_trial
from edge.console.workspace import Workspace
from edge.logs import without_passwords
from edge.view.palette import colours
from engines.settings import Settings
from engines.work.site import Site


class Trial(Settings):
    """A draft, and the take that stands for one of its sources."""

    draft: Draft
    take: str
    source: str
    saved_source: str | None = None  # its name in the file, if the draft renames it


def config_routes(workspace: Workspace, config_file: ConfigFile, library: Library) -> APIRouter:
    """Reading, saving, applying and restoring the config."""
    router = APIRouter(prefix="/api/setup")

    @router.get("")
    def setup() -> Any:
        (config, text), card = config_file.read(), workspace.loaded.model.card
        event_sources = config.event_sources
        return entries(config) | {
            "revision": revision_of(text),
            "site": revision_of(os.fsencode(workspace.path)),
            "sources": describe_sources(config, text),
            "stations": list(event_sources),
            "cameras": {name: list(local_cameras(config, name)) for name in event_sources},
            "item_sources": [
                name for name, one in event_sources.items() if cameras_of(one, for_items=True) != []
            ],
            "record": recording_mode(config),
            "actions": card.actions,
            "colours": colours(card.outcomes),
            "angles": ANGLES,
            "studied_steps": {
                one.study: [step.label for _, step in one.staged]
                for one in config.procedures
                if one.study
            },
            "has_previous": config_file.previous.exists(),
        }

    @router.get("/state")
    def state() -> Any:
        pipeline, error = config_file.pipeline.describe(), workspace.error
        return {
            "revision": config_file.revision,
            "error": error and without_passwords(error),
            "pipeline": pipeline,
        }

    @router.put("")
    def save(draft: Draft) -> Any:
        return config_file.change(draft.revision, partial(_edited, workspace, library, draft))

    router.post("/apply")(config_file.apply)
    router.post("/restore")(config_file.restore)
    return router


def setup_job_routes(
    workspace: Workspace, config_file: ConfigFile, library: Library, jobs: Jobs
) -> APIRouter:
    """Trying a draft on a recording, and taking a camera's picture."""
    router = APIRouter(prefix="/api/setup")

    def start(function: Any, **arguments: Any) -> Any:
        """Starts a job under a random key, which only the page that asked for it learns."""
        key = f"setup-{secrets.token_hex(16)}"
        jobs.start("setup", key, function, config=str(workspace.path), **arguments)
        return {"job": key}

    @router.post("/trial")
    def trial(body: Trial) -> Any:
        if not (take := library.get(body.take)).info:
            raise HttpError(409, "this recording has not been read yet")
        sources = [  # a trial stores no password
            one.model_copy(update={"password": "unused"}) if one.password else one
            for one in body.draft.sources
        ]
        draft = body.draft.model_copy(update={"sources": sources})
        saved, tried = config_file.try_out(
            draft.revision, partial(_edited, workspace, library, draft)
        )
        sites = {
            "saved": (body.saved_source or body.source, _site_of(saved)),
            "draft": (body.source, _site_of(tried)),
        }
        return start(run_trial, folder=str(take.folder), sites=sites)

    @router.post("/picture")
    def picture(source: str, camera: str, find_floor: bool = False) -> Any:
        return start(snapshot, source=source, camera=camera, find_floor=find_floor)

    @router.get("/jobs/{key}")
    def job(key: str) -> Any:
        if not key.startswith("setup-") or not (found := jobs.get(key)):
            raise HttpError(404, "the console has restarted since this began: try again")
        state = found.describe()
        if state["state"] not in ("waiting", "running"):
            jobs.forget(found)
        return state

    return router


def _edited(workspace: Workspace, library: Library, draft: Draft, config: Config, text: str) -> str:
    """Returns the config's text with the draft applied."""
    shifts = workspace.as_in_config(shifts_path(workspace.folder))
    return apply_draft(draft, config, text, SourceEditor(workspace, library), shifts)


def _site_of(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", include={*Site.model_fields}, exclude_defaults=True)
