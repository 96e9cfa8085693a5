"""The Set-up page's requests."""

import secrets
from typing import Any

from fastapi import APIRouter

from calibration.angles import ANGLES
from edge.config import Config
from edge.console.errors import Refusal
from edge.console.jobs import Jobs
from edge.console.review.library import Library
from edge.console.setup.config_file import ConfigFile, revision_of
from edge.console.setup.draft import Draft, NewSource, apply, entries, recording
from edge.console.setup.first_config import shifts_path
from edge.console.setup.snapshot import snapshot
from edge.console.setup.sources import describe_sources, source_entry
from edge.console.setup.trial import try_out
from edge.console.workspace import Workspace
from edge.view.palette import colours
from engines.settings import Settings
from engines.work.site import Site
from nodes.capture.cameras.source import CameraSource


class Trial(Settings):
    """A draft, and the take that stands for one of its sources."""

    draft: Draft
    take: str
    source: str


def setup_routes(
    workspace: Workspace, config_file: ConfigFile, library: Library, jobs: Jobs
) -> APIRouter:
    router = APIRouter(prefix="/api/setup")

    def edited(draft: Draft, config: Config, text: str) -> str:
        added = [
            source_entry(s, workspace, library) for s in draft.sources if isinstance(s, NewSource)
        ]
        return apply(
            draft, config, text, added, workspace.as_in_config(shifts_path(workspace.folder))
        )

    def start(function: Any, **arguments: Any) -> Any:
        """Only whoever started such a job knows its key."""
        jobs.start("setup", key := f"setup-{secrets.token_hex(16)}", function, **arguments)
        return {"job": key}

    @router.get("")
    def setup() -> Any:
        (config, text), card = config_file.read(), workspace.loaded.model.card
        emitters = config.emitters
        return entries(config, text) | {
            "revision": revision_of(text),
            "sources": describe_sources(text),
            "stations": list(emitters),
            "cameras": [name for name, one in emitters.items() if isinstance(one, CameraSource)],
            "record": recording(config),
            "actions": card.actions,
            "colours": colours(card.outcomes),
            "angles": ANGLES,
            "has_previous": config_file.previous.exists(),
        }

    @router.put("")
    def save(draft: Draft) -> Any:
        return config_file.change(draft.revision, lambda *now: edited(draft, *now))

    @router.post("/restore")
    def restore(revision: str | None = None) -> Any:
        return config_file.restore(revision)

    @router.post("/trial")
    def trial(given: Trial) -> Any:
        take, (config, text) = library.get(given.take), config_file.read(given.draft.revision)
        if not take.about:
            raise Refusal(409, "this recording has not been read yet")
        quiet = [
            one.model_copy(update={"password": ""}) if isinstance(one, NewSource) else one
            for one in given.draft.sources
        ]
        draft = config_file.check(
            edited(given.draft.model_copy(update={"sources": quiet}), config, text)
        )
        setups = {
            name: one.model_dump(mode="json", include={*Site.model_fields}, exclude_defaults=True)
            for name, one in (("saved", config), ("draft", draft))
        }
        places = {"config": str(workspace.path), "folder": str(take.folder)}
        return start(try_out, **places, source=given.source, setups=setups)

    @router.post("/picture")
    def picture(source: str) -> Any:
        return start(snapshot, config=str(workspace.path), source=source)

    @router.get("/jobs/{key}")
    def job(key: str) -> Any:
        if not key.startswith("setup-") or not (found := jobs.get(key)):
            raise Refusal(404, "the console has restarted since this began: try again")
        told = found.describe()
        if told["state"] not in ("waiting", "running"):
            jobs.forget(found)
        return told

    return router
