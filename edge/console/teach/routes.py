"""The Teach page's requests."""

from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from edge.console.errors import HttpError
from edge.console.files import read_json, write_json
from edge.console.jobs import Jobs
from edge.console.review.library import Library
from edge.console.teach.models import Models
from edge.console.teach.training_job import CheckedTake, train_and_compare
from edge.console.workspace import Workspace
from edge.view.palette import colours
from engines.errors import InputError
from engines.settings import Name, Settings

JOB = "teach"
MIN_EXAMPLES = 4  # of a new action, below which the page warns


class TrainingRequest(Settings):
    """The takes to learn from and those to hold out, each with who is in it."""

    learn: Annotated[dict[str, Name], Field(min_length=1)]
    held: dict[str, Name] = Field(default_factory=dict)
    steps: int | None = Field(default=None, ge=1, le=100_000)

    def check(self, takes: dict[str, CheckedTake]) -> None:
        """Refuses takes that are not among these, and work or a worker on both sides."""
        if not {*self.learn, *self.held} <= takes.keys() or self.learn.keys() & self.held.keys():
            raise HttpError(409, "the checked recordings have changed: load this page again")
        learners = {name.casefold() for name in self.learn.values()}
        for name in (name for name in self.held.values() if name.casefold() in learners):
            raise InputError(
                f"{name} is both learned from and held out, which would flatter the new model: "
                "choose one for all their recordings"
            )
        learned = {key: takes[name] for name in self.learn for key in takes[name]["identities"]}
        for held in (takes[name] for name in self.held):
            if held["simulated"]:
                raise InputError(f"{held['title']} is simulated: hold out a recording of real work")
            for same in (learned[key] for key in held["identities"] if key in learned):
                raise InputError(
                    f"{held['title']} shows the same work as {same['title']}, so holding it out "
                    "would flatter the new model: learn from both, or leave one out"
                )


def training_routes(
    workspace: Workspace, models: Models, library: Library, jobs: Jobs
) -> APIRouter:
    """Showing what was checked, and starting, following and cancelling a training."""
    router = APIRouter(prefix="/api")

    @router.get("/teach")
    def overview() -> Any:
        model, earlier = workspace.loaded.model, models.earlier
        checked = _checked_takes(workspace, library).values()
        takes: list[dict[str, Any]] = [
            {"id": take["id"], "title": take["title"], "worker": take["worker"] or None}
            | {"simulated": take["simulated"], "identities": take["identities"]}
            | {"seconds": sum(span.end - span.start for span in take["spans"])}
            | {"examples": Counter(span.action for span in take["spans"])}
            for take in checked
        ]
        return {
            "model": model.card.name,
            "bundled": model.bundled,
            "actions": model.card.outcomes,
            "colours": colours([*model.card.outcomes, *(a for t in takes for a in t["examples"])]),
            "learned": [take["id"] for take in checked if take["is_learned"]],
            "earlier": Path(earlier[-1]).name if earlier else None,
            "takes": takes,
            "enough": MIN_EXAMPLES,
            "can_train": bool(find_spec("torch")),
            "job": jobs.describe(JOB),
            "models": models.taught(),
        }

    @router.get("/teach/job")
    def job() -> Any:
        return jobs.describe(JOB)

    @router.post("/teach")
    def start(body: TrainingRequest) -> Any:
        if (job := jobs.get(JOB)) and not job.finished.is_set():
            raise HttpError(409, "a training is under way already")
        body.check(takes := _checked_takes(workspace, library))
        write_json(workspace.workers, read_json(workspace.workers, {}) | body.learn | body.held)
        arguments = {
            "base": str(workspace.loaded.model.folder),
            "out": str(models.next_folder()),
            "learn": [takes[name] for name in body.learn],
            "held": [takes[name] | {"worker": worker} for name, worker in body.held.items()],
        }
        return jobs.start(JOB, JOB, train_and_compare, **arguments, steps=body.steps).describe()

    @router.delete("/teach/job")
    def cancel() -> None:
        jobs.cancel(JOB)

    return router


def model_routes(models: Models) -> APIRouter:
    """Choosing the model that runs, and deleting one."""
    router = APIRouter(prefix="/api/models")
    router.post("/{name}/use")(models.use)
    router.post("/back")(models.go_back)
    router.delete("/{name}")(models.delete)
    return router


def _checked_takes(workspace: Workspace, library: Library) -> dict[str, CheckedTake]:
    """Returns the takes that have checked spans, by their ids."""
    workers, learned = read_json(workspace.workers, {}), library.learned()
    return {
        take.id: CheckedTake(
            id=take.id,
            identities=sorted(take.identities),
            is_learned=not learned.isdisjoint(take.identities),
            simulated=take.content.simulated,
            title=take.title,
            worker=next((workers[key] for key in (take.id, *take.aliases) if key in workers), ""),
            folder=str(take.folder),
            spans=[span._replace(person=name) for name, lane in lanes.items() for span in lane],
        )
        for take, lanes in library.checked()
        if lanes
    }
