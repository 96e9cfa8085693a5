"""The Floor page's requests."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from edge.console.errors import Refusal
from edge.console.floor.history import Kind, read_history
from edge.console.floor.live import Live
from edge.console.floor.work_log import WorkLog
from edge.console.runner import Runner
from edge.console.workspace import Workspace
from edge.pipeline.control import NotRunning, send_mark
from edge.view.palette import colours
from engines.settings import Settings
from engines.work.marks.keys import ACK

MOST_PEOPLE, MOST_ALERTS = 12, 6  # that are sent for one station

UnixTime = Annotated[float | None, Query(ge=0, le=1e11)]


class Acknowledgement(Settings):
    """Of a source's alerts from one seq to another."""

    source: str
    first: int
    last: int


def floor_routes(workspace: Workspace, live: Live, work_log: WorkLog, runner: Runner) -> APIRouter:
    router = APIRouter()

    def station(name: str, health: dict[str, Any], drawn: bool) -> dict[str, Any]:
        people, alerts = live.people(name, MOST_PEOPLE) if drawn else [], work_log.alerts(name)
        can_see = health.get("state") in ("ok", "degraded")
        return {
            "name": name,
            "state": health.get("state", "offline"),
            "why": health.get("why"),
            "origin": health.get("origin"),
            "count": health.get("people", 0),
            "people": people if can_see else [],
            "alerts": alerts[:MOST_ALERTS],
            "alert_count": len(alerts),
            "unacknowledged": sum(not alert["acknowledged"] for alert in alerts),
            "cycles": work_log.cycles(name),
        }

    @router.get("/api/floor")
    def floor(people: bool = True) -> Response:
        (config, model, _), status = workspace.loaded, live.status
        sources = status["sources"] if status else config.emitters
        health = status["sources"] if status and status["ready"] else {}
        sensors = {name for one in config.stations for name in one.sources}
        running = status["model"] if status else {"name": model.card.name, "actions": []}
        faults = [workspace.fault, status and status.get("journal_error")]
        faults.append(status and (status.get("recording") or {}).get("why"))
        return JSONResponse(
            {
                "state": ("live" if status["ready"] else "starting") if status else "down",
                "runner": runner.describe(),
                "model": running["name"],
                "colours": colours([*model.card.outcomes, *running["actions"]]),
                "faults": [fault for fault in faults if fault],
                "stations": [
                    station(name, health.get(name, {}), people)
                    for name in sources
                    if name not in sensors
                ],
            }
        )

    @router.post("/api/acknowledge")
    def acknowledge(given: Acknowledgement) -> None:
        waiting = (one["seq"] for one in work_log.alerts(given.source) if not one["acknowledged"])
        try:
            for seq in sorted(seq for seq in waiting if given.first <= seq <= given.last):
                send_mark(workspace.config, given.source, ACK, seq)
        except NotRunning as error:
            raise Refusal(409, "the pipeline keeps acknowledgements, so start it first") from error

    @router.post("/api/pipeline/{order}")
    def pipeline(order: Literal["start", "stop"]) -> None:
        (runner.start if order == "start" else runner.stop)()

    @router.get("/api/history/{kind}")
    def history(
        kind: Kind,
        source: str | None = None,
        before: Annotated[int | None, Query(ge=1)] = None,
        until: UnixTime = None,
    ) -> Response:
        return JSONResponse(read_history(workspace.config.state_dir, kind, source, before, until))

    return router
