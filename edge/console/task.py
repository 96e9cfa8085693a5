"""A job's process. It reads one call from standard input, and reports on it in lines of JSON.

It runs at the lowest priority, so that the pipeline always goes first, and ends with the console.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from edge.signals import exit_when_stopped
from engines.disk.private import UMASK
from engines.errors import InputError, PipelineError

PROGRESS_INTERVAL_S = 0.2


class Task(logging.Handler):
    """A job function's first argument. It sends progress and logged warnings to the page."""

    def __init__(self, out: TextIO, scratch: Path) -> None:
        super().__init__(logging.WARNING)
        self.scratch = scratch  # on the console's disk, and deleted however the job ends
        self._out, self._last_progress = out, ("", 0.0)

    def progress(self, text: str, share: float | None = None) -> None:
        """Shows what the job is doing, and the share of it that is done if that is known."""
        last_text, sent_at = self._last_progress
        if text != last_text or time.monotonic() - sent_at > PROGRESS_INTERVAL_S:
            self._last_progress = text, time.monotonic()
            self.send(text=text, progress=share and min(max(share, 0), 1))

    def send(self, **fields: Any) -> None:
        """Sets these attributes of the console's Job."""
        print(json.dumps(fields), file=self._out, flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        from edge.logs import without_passwords

        if record.name != "py.warnings":
            self.send(note=without_passwords(record.getMessage()))


def _exit_with_console() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)


def main() -> None:
    os.setpgid(0, 0)  # not a session, which the scheduler would weigh alone whatever its niceness
    os.nice(19)
    os.umask(UMASK)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    exit_when_stopped(owes_result=True)
    out = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if not (line := sys.stdin.readline()):
        return
    call = json.loads(line)
    threading.Thread(target=_exit_with_console, daemon=True).start()
    from edge.logs import log_to, without_passwords

    log_to(task := Task(out, Path(call.pop("scratch"))))
    module, function = call.pop("function").split(":")
    try:
        task.send(result=getattr(import_module(module), function)(task, **call))
    except (InputError, PipelineError, OSError) as error:
        task.send(error=without_passwords(str(error)))
        sys.exit(1)


if __name__ == "__main__":
    main()
