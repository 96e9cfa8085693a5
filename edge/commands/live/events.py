"""`edge events`."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any, Literal, cast

from typer import Option

from edge.client import CatchUpError, Subscription, subscribe
from edge.commands.flags.common import Json, Stream, StreamName
from edge.display import Display
from edge.view.feed import Endpoint, Key, ServerKey
from engines.errors import InputError
from engines.records import Event, EventMessage, Record, WorkRecord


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
    """Subscribe to a pipeline and print each event once, in order.

    With neither --json nor --since, items are shown among the actions.
    """
    display = Display(as_json)

    def follow(stream: Literal["action", "work"]) -> Subscription[Any]:
        return subscribe(
            endpoint,
            since,
            stream=stream,
            journal=journal,
            epoch=epoch,
            key=key,
            server_key=server_key,
        )

    try:
        with follow(stream.value) as subscription, suppress(BrokenPipeError):
            if stream == StreamName.action and since is None and not as_json:
                with follow("work") as work:
                    asyncio.run(_show_with_items(subscription, work, display))
            while True:
                message = cast("EventMessage | Record", subscription.next_message())
                display.offer([message], wait=True)
    except (CatchUpError, ValueError) as error:
        raise InputError(str(error)) from error


async def _show_with_items(
    actions: Subscription[Event], work: Subscription[WorkRecord], display: Display
) -> None:
    async def show_events() -> None:
        async for event in actions:
            display.offer([event.to_message()], wait=True)

    async def show_items() -> None:
        async for record in work:
            if record["type"] == "item":
                display.offer([cast(Record, record)], wait=True)

    await asyncio.gather(show_events(), show_items())
