"""`edge events`."""

from contextlib import suppress
from typing import Annotated, cast

from typer import Option

from edge.client import CatchUpError, subscribe
from edge.commands.flags.common import Json, Stream, StreamName
from edge.display import Display
from edge.view.feed import Endpoint, Key, ServerKey
from engines.errors import InputError
from engines.records import EventMessage, Record


def events(
    endpoint: Endpoint = "tcp://127.0.0.1:5555",
    since: Annotated[
        int | None,
        Option(metavar="SEQ", min=-1, help="Start after this seq; -1 is the oldest kept."),
    ] = None,
    journal: Annotated[str | None, Option(metavar="ID", help="The journal of that seq.")] = None,
    epoch: Annotated[str | None, Option(metavar="ID", help="The epoch of that seq.")] = None,
    key: Key = None,
    server_key: ServerKey = None,
    stream: Stream = StreamName.action,
    as_json: Json = False,
) -> None:
    """Subscribe to a pipeline and print each event once, in order."""
    display = Display(as_json)
    try:
        subscription = subscribe(
            endpoint,
            since,
            stream=stream.value,
            journal=journal,
            epoch=epoch,
            key=key,
            server_key=server_key,
        )
        with subscription, suppress(BrokenPipeError):
            while True:
                message = cast("EventMessage | Record", subscription.next_message())
                display.offer([message], wait=True)
    except (CatchUpError, ValueError) as error:
        raise InputError(str(error)) from error
