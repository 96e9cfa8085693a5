"""The Teach page's requests."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from edge.console.errors import Refusal
from edge.console.files import read_json, write_json
from edge.console.jobs import Jobs
from edge.console.review.library import Library
from edge.console.setup.config_file import ConfigFile
from edge.console.teach.lesson import Checked, teach
from edge.console.teach.models import Models, learned_from
from edge.console.workspace import Workspace
from edge.view.palette import colours
from engines.errors import InputError
from engines.settings import Settings
from engines.work.settings import Name

JOB = "teach"
ENOUGH = 4  # examples of a new action


class Lesson(Settings):
    """The takes to learn from and those to hold out, each with who is in it."""

    learn: Annotated[dict[str, Name], Field(min_length=1)]
    held: dict[str, Name] = Field(default_factory=dict)
    steps: int | None = Field(default=None, ge=1, le=100_000)


def teach_routes(
    workspace: Workspace, config_file: ConfigFile, library: Library, jobs: Jobs
) -> APIRouter:
    router, models = APIRouter(prefix="/api"), Models(workspace, config_file)

    def checked_takes() -> Iterator[Checked]:
        workers = read_json(workspace.workers, {})
        for take in (take for take in library.takes() if take.about):
            with suppress(InputError):  # Review says what is wrong with its labels
                if lanes := library.labels.checked(take):
                    told = {"id": take.id, "title": take.title, "folder": str(take.folder)}
                    yield told | {"worker": workers.get(take.id), "lanes": lanes}

    @router.get("/teach")
    def overview() -> Any:
        model, takes = workspace.loaded.model, list[dict[str, Any]]()
        for take in checked_takes():
            labels = [label for lane in take["lanes"].values() for label in lane]
            takes.append(
                {key: take[key] for key in ("id", "title", "worker")}
                | {"seconds": sum(label.end - label.start for label in labels)}
                | {"examples": Counter(label.action for label in labels)}
            )
        earlier = models.earlier
        return {
            "model": model.card.name,
            "bundled": model.bundled,
            "actions": model.card.outcomes,
            "colours": colours([*model.card.outcomes, *(a for t in takes for a in t["examples"])]),
            "learned": learned_from(model),
            "earlier": Path(earlier[-1]).name if earlier else None,
            "takes": takes,
            "enough": ENOUGH,
            "can_train": bool(find_spec("torch")),
            "job": jobs.describe(JOB),
            "models": models.taught(),
        }

    @router.get("/teach/job")
    def job() -> Any:
        return jobs.describe(JOB)

    @router.post("/teach")
    def start(given: Lesson) -> Any:
        if (job := jobs.get(JOB)) and not job.over.is_set():
            raise Refusal(409, "a training is under way already")
        takes = {take["id"]: take for take in checked_takes()}
        if (
            not {*given.learn, *given.held} <= takes.keys()
            or given.learn.keys() & given.held.keys()
        ):
            raise Refusal(409, "the checked recordings have changed: load this page again")
        learners = {name.casefold() for name in given.learn.values()}
        for name in given.held.values():
            if name.casefold() in learners:
                raise InputError(
                    f"{name} is both learned from and held out, which would flatter the new model: "
                    "choose one for all their recordings"
                )
        write_json(workspace.workers, read_json(workspace.workers, {}) | given.learn | given.held)
        learn, held = (
            [takes[name] | {"worker": worker} for name, worker in chosen.items()]
            for chosen in (given.learn, given.held)
        )
        places = {"base": str(workspace.loaded.model.folder), "out": str(models.next_folder())}
        job = jobs.start(JOB, JOB, teach, **places, learn=learn, held=held, steps=given.steps)
        return job.describe()

    @router.delete("/teach/job")
    def cancel() -> None:
        jobs.cancel(JOB)

    @router.post("/models/{name}/use")
    def use(name: str) -> Any:
        return models.use(name)

    @router.post("/models/back")
    def go_back() -> Any:
        return models.go_back()

    @router.delete("/models/{name}")
    def delete(name: str) -> None:
        models.delete(name)

    return router
