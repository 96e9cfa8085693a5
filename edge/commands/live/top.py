"""`edge top`."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from rich.console import Console
from rich.live import Live
from rich.text import Text
from typer import Option

from edge.commands.flags.common import Json
from edge.display import printable
from edge.signals import exit_when_stopped
from edge.view.dashboard import Dashboard, Snapshot, draw
from edge.view.feed import Endpoint, Feed, Key, ServerKey
from engines.errors import PipelineError

log = logging.getLogger(__name__)

STATUS_TIMEOUT_S = 5.0


def top(
    endpoint: Endpoint = "tcp://127.0.0.1:5555",
    once: Annotated[bool, Option("--once", help="Show it once, and exit.")] = False,
    key: Key = None,
    server_key: ServerKey = None,
    as_json: Json = False,
) -> None:
    """Show each node's rate, latency, drops and restarts, and what each person is doing."""
    exit_when_stopped(owes_result=once)
    feed, console = Feed(endpoint, ("status", "state/", "action/"), key, server_key), Console()
    if console.is_terminal and not (once or as_json):
        waiting = Text(printable(f"waiting for {endpoint}"))
        with Live(waiting, console=console, screen=True, auto_refresh=False) as screen:
            screen.refresh()
            for snapshot in _snapshots(feed):
                shown = draw(snapshot) if snapshot else Text(printable(feed.silence), "red")
                screen.update(shown, refresh=True)
    with suppress(BrokenPipeError):
        for snapshot in _snapshots(feed):
            if not snapshot:
                if once:
                    raise PipelineError(feed.silence)
                log.warning(feed.silence)
            elif as_json:
                print(json.dumps(snapshot), flush=True)
            else:
                console.print(draw(snapshot), "")
            if once:
                return


def _snapshots(feed: Feed) -> Iterator[Snapshot | None]:
    """Yield a snapshot for each status, and None when the pipeline has fallen silent."""
    dashboard, due = Dashboard(), time.monotonic() + STATUS_TIMEOUT_S
    for batch in feed:
        now = time.monotonic()
        for family, message in batch:
            dashboard.take(family, message, now)
        if any(family == "status" for family, _ in batch):
            due = now + STATUS_TIMEOUT_S
            if snapshot := dashboard.snapshot():
                yield snapshot
        elif now > due:
            due = float("inf")
            dashboard.forget()
            yield None
