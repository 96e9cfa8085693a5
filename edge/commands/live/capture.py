"""`edge capture`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from edge.config import load_config
from edge.pipeline.supervisor import Supervisor
from engines.dest.model import Model
from engines.errors import InputError
from nodes.capture.node import run_capture
from nodes.capture.remote.source import RemoteSource
from nodes.capture.remote.uplink import Uplink
from nodes.transport.board import Board
from nodes.transport.curve import client_keys
from nodes.transport.node import Node
from nodes.transport.security import is_loopback

_ADDRESS = re.compile(r"tcp://(?!0\.0\.0\.0:|\[::\])(?P<host>\w[\w.-]*|\[[\da-fA-F:]+\]):\d{1,5}")


def capture(
    config: Annotated[Path, Option(metavar="FILE", help="A copy of the pipeline's config.")],
    source: Annotated[
        str | None, Option(metavar="NAME", help="Needed where several sources are remote.")
    ] = None,
    endpoint: Annotated[str | None, Option(help="Default: the source's remote.endpoint.")] = None,
    key: Annotated[Path | None, Option(help="This host's NAME.key_secret.")] = None,
    server_key: Annotated[Path | None, Option(help="The pipeline's NAME.key.")] = None,
) -> None:
    """Run a remote source's capture node on this host, and feed the pipeline on another."""
    settings = load_config(config)
    remotes = {s.name: s for s in settings.sources if isinstance(s, RemoteSource)}
    if not remotes:
        raise InputError(f"{config} has no source with `remote:`; add that to the one on this host")
    chosen = remotes.get(source or ("" if len(remotes) > 1 else next(iter(remotes))))
    if not chosen:
        raise InputError(f"--source: give one of {', '.join(remotes)}")
    address = endpoint or chosen.remote.endpoint
    if not (parts := _ADDRESS.fullmatch(address)):
        raise InputError(f"{address} is no host to connect to; give --endpoint tcp://HOST:PORT")
    unencrypted = not chosen.remote.key and (chosen.remote.insecure or is_loopback(parts["host"]))
    if bool(key) != bool(server_key) or not (key or unencrypted):
        raise InputError("give this host's --key and the pipeline's --server-key; see `edge keys`")
    keys = client_keys(key, server_key) if key and server_key else None
    far = chosen.far
    far.check()
    with suppress(InputError):  # a model that is only on the pipeline's host
        far = far.for_model(Model.open(settings.model).card.rate)

    def main(node: Node) -> None:
        run_capture(Uplink(node, address, keys), far)

    name = f"capture/{chosen.name}"
    Supervisor(
        {name: main},
        Board([chosen.name], core=()),
        Path(),  # there is no other node to meet
        hang_after=settings.hang_after,
        irreplaceable=frozenset([name] if chosen.origin == "replay" else []),
    ).run(lambda: False)
