"""The `edge` command."""

import errno
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated

import typer

from edge.signals import exit_when_stopped
from engines.errors import InputError, PipelineError
from engines.progress import enable_progress_bars

# Only the command that is asked for is imported, so that each starts quickly.
COMMANDS = {
    "run": "live.run:run",
    "console": "live.console:console",
    "replay": "files.replay:replay",
    "events": "live.events:events",
    "reload": "live.reload:reload",
    "backup": "live.backup:backup",
    "capture": "live.capture:capture",
    "convert": "files.convert:convert",
    "train dest": "models.train_dest:train_dest",
    "train ddskel": "models.train_ddskel:train_ddskel",
    "eval": "models.eval:evaluate",
    "calibrate": "setup.calibrate:calibrate",
    "build": "models.build:build",
    "reproduce": "models.reproduce:reproduce",
    "init": "setup.init:init",
    "doctor": "setup.doctor:doctor",
    "top": "live.top:top",
    "view": "files.view:view",
    "report": "files.report:report",
    "study": "files.study:study",
    "bench": "setup.bench:bench",
    "soak": "setup.soak:soak",
    "keys": "setup.keys:keys",
}
SINGLE_THREADED = ("run", "replay", "capture", "bench", "soak")  # a node needs only one core
RUN_UNTIL_STOPPED = ("run", "events", "capture", "top", "view", "console")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edge {version('edge')}")
        sys.exit()


def _edge(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watches people work, and tells when each action starts and ends."""


def application(asked: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_edge)
    train = typer.Typer(no_args_is_help=True, help="Train a model.")
    app.add_typer(train, name="train")
    wanted = [name for name in COMMANDS if name.split()[0] == asked]
    for name in wanted or COMMANDS:
        module, function = COMMANDS[name].split(":")
        command = getattr(import_module(f"edge.commands.{module}"), function)
        (train if " " in name else app).command(name.split()[-1])(command)
    return app


@contextmanager
def _reporting_full_disk() -> Iterator[None]:
    """Turn output that a full disk has cut short into a PipelineError."""
    try:
        try:
            yield
        finally:
            if sys.stdout:
                with suppress(BrokenPipeError):
                    sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try once more as it exits
        what = error.filename or "the output"
        raise PipelineError(f"{what} cannot be written ({error.strerror}): make room") from error


def main() -> None:
    asked = sys.argv[1] if len(sys.argv) > 1 else ""
    _print_version(asked == "--version")  # before any command, or NumPy, is imported
    if asked in SINGLE_THREADED:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks must stop nothing
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr:  # unbuffered, so that a line which a full disk refuses fails no later flush
        raw = io.FileIO(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            raw, sys.stderr.encoding, "backslashreplace", write_through=True
        )
    saves = any(word.partition("=")[0] == "--save" for word in sys.argv)
    exit_when_stopped(owes_result=saves or asked not in RUN_UNTIL_STOPPED)
    from edge.logs import start_logging  # which loads NumPy, so its threads must be settled by now

    try:
        start_logging()
        enable_progress_bars()
        with _reporting_full_disk():
            application(asked)(prog_name="edge")
    except (InputError, PipelineError) as error:
        logging.getLogger(__name__).error("%s", error, extra={"multiline": True})
        sys.exit(2 if isinstance(error, InputError) else 1)
