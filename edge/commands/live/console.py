"""`edge console`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from engines.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_PORT = 8750


def _remote_option(text: str, metavar: str = "FILE") -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="For other machines")


def console(
    config: Annotated[Path, Option(metavar="FILE", help="The pipeline's config.")],
    port: Annotated[
        int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")
    ] = DEFAULT_PORT,
    run: Annotated[
        bool,
        Option("--run", help="Run the pipeline too, and write a first config if there is none."),
    ] = False,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="For uploads and models. Default: NAME.console, by the config."),
    ] = None,
    max_upload_mb: Annotated[float, Option(metavar="MB", min=0, help="For one file.")] = 4096,
    key: Annotated[
        Path | None, Option(metavar="FILE", help="A NAME.key_secret, if the events use CURVE.")
    ] = None,
    host: Annotated[str, _remote_option("The address to listen on.", "ADDRESS")] = "127.0.0.1",
    tls_cert: Annotated[Path | None, _remote_option("A certificate, as PEM.")] = None,
    tls_key: Annotated[Path | None, _remote_option("Its private key.")] = None,
    proxy: Annotated[
        str | None, _remote_option("Or the address of a proxy with TLS.", "URL")
    ] = None,
    watch_password_file: Annotated[
        Path | None, _remote_option("Holds the password to watch.")
    ] = None,
    edit_password_file: Annotated[
        Path | None, _remote_option("Holds the password to edit.")
    ] = None,
) -> None:
    """Serve the web page on which to watch the floor, set it up, and teach the model."""
    from edge.console.app import open_console
    from edge.console.runner import Runner
    from edge.console.setup.first_config import write_first_config
    from edge.console.web.access import Access
    from edge.console.web.server import WebServer
    from edge.console.web.sessions import Sessions
    from edge.console.workspace import Workspace, default_folder

    access = Access(host, tls_cert, tls_key, proxy, watch_password_file, edit_password_file)
    if config.is_dir():
        raise InputError(f"{config} is a folder: give the path of a config, such as site.yaml")
    server, folder = WebServer(access, port), folder or default_folder(config)
    if not config.exists():
        if not run:
            raise InputError(f"there is no {config}: check the path, or add --run to begin one")
        write_first_config(config, folder)
        log.info("wrote %s, with a simulated worker to begin with", config)
    workspace = Workspace(config, folder)
    sessions, runner = Sessions(access, workspace.folder), Runner(workspace, allowed=run)
    with ExitStack() as stack:
        app = stack.enter_context(
            open_console(workspace, access, sessions, runner, key, int(max_upload_mb * 1e6))
        )
        if run:
            stack.callback(runner.stop)
            runner.start()
        print(f"{server.url}/?token={sessions.token}" if sessions.token else server.url, flush=True)
        log.info("open that address in a browser; Ctrl-C stops the console")
        server.serve(app)
