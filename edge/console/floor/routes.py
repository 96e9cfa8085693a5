"""The Floor page's requests."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from edge.console.errors import HttpError
from edge.console.floor.history import Kind, read_history
from edge.console.floor.live import LiveFeed
from edge.console.floor.work_log import WorkLog
from edge.console.runner import Runner
from edge.console.workspace import Workspace
from edge.pipeline.control import NotRunning, send_mark
from edge.view.palette import colours
from edge.view.words import as_words
from engines.settings import Settings
from engines.work.marks.keys import ACK

MAX_PEOPLE, MAX_ALERTS = 12, 6  # that are sent for one station

UnixTime = Annotated[float | None, Query(ge=0, le=1e11)]


class Acknowledgement(Settings):
    """A request to acknowledge a source's alerts from one seq to another."""

    source: str
    first: int
    last: int


def floor_routes(
    workspace: Workspace, live: LiveFeed, work_log: WorkLog, runner: Runner
) -> APIRouter:
    router = APIRouter()

    @router.get("/api/floor")
    def floor(people: bool = True) -> Response:
        state = _describe_floor(workspace, live, work_log, people)
        return JSONResponse(state | {"runner": runner.describe()})

    @router.post("/api/acknowledge")
    def acknowledge(body: Acknowledgement) -> None:
        waiting = (one["seq"] for one in work_log.alerts(body.source) if not one["acknowledged"])
        try:
            for seq in sorted(seq for seq in waiting if body.first <= seq <= body.last):
                send_mark(workspace.config, body.source, ACK, seq)
        except NotRunning as error:
            raise HttpError(
                409, "the pipeline keeps acknowledgements, so start it first"
            ) from error

    @router.post("/api/pipeline/{command}")
    def pipeline(command: Literal["start", "stop"]) -> None:
        (runner.start if command == "start" else runner.stop)()

    @router.get("/api/history/{kind}")
    def history(
        kind: Kind,
        source: str | None = None,
        before: Annotated[int | None, Query(ge=1)] = None,
        until: UnixTime = None,
    ) -> Response:
        return JSONResponse(read_history(workspace.config.state_dir, kind, source, before, until))

    return router


def _describe_floor(
    workspace: Workspace, live: LiveFeed, work_log: WorkLog, with_people: bool
) -> dict[str, Any]:
    """Returns the pipeline's state and a tile for each station."""

    def station(name: str, health: Mapping[str, Any]) -> dict[str, Any]:
        people, alerts = live.people(name, MAX_PEOPLE) if with_people else [], work_log.alerts(name)
        is_seeing = health.get("state") in ("ok", "degraded")
        return (live.hands(name) if with_people and is_seeing else {"hands": [], "arms": None}) | {
            "name": name,
            "state": health.get("state", "offline"),
            "why": health.get("why"),
            "since": health.get("since") if health else last_watched.get(name),
            "blind_sensors": [one for one, of in blind_sensors.items() if of == name],
            "origin": health.get("origin"),
            "count": health.get("people", 0),
            "people": people if is_seeing else [],
            "alerts": alerts[:MAX_ALERTS],
            "alert_count": len(alerts),
            "unacknowledged": sum(not alert["acknowledged"] for alert in alerts),
            "cycles": work_log.cycles(name),
            "items": work_log.items(name),
        }

    (config, model, _), status = workspace.loaded, live.status
    sources = status["sources"] if status else config.event_sources
    health = status["sources"] if status and status["ready"] else {}
    sensors = {name for one in config.stations for name in one.sources}
    blind_sensors = {n: s.get("station") for n, s in health.items() if s["state"] == "no_signal"}
    timed = (name for name, one in config.event_sources.items() if one.origin != "replay")
    last_watched = {} if health else {name: work_log.last_frame(name) for name in timed}
    actions = [*model.card.outcomes, *(status["model"]["actions"] if status else ())]
    recording = status["recording"] if status else None
    faults = workspace.error, status and status["journal_error"], recording and recording["why"]
    return {
        "state": ("live" if status["ready"] else "starting") if status else "down",
        "since": max(filter(None, last_watched.values()), default=None),
        "model": status["model"]["name"] if status else model.card.name,
        "colours": colours(actions),
        "words": {action: as_words(action) for action in actions},
        "faults": list(filter(None, faults)),
        "stations": [station(s, health.get(s, {})) for s in sources if s not in sensors],
    }
