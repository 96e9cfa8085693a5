"""The pipeline that `edge console --run` starts beside itself."""

import logging
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from edge.console.errors import HttpError
from edge.console.workspace import Workspace
from edge.pipeline.state_dir import is_locked

log = logging.getLogger(__name__)

STOP_TIMEOUT_S = 20.0
MAX_LOG_LINES = 6  # that the page shows of a pipeline that has failed


class Runner:
    """Starts and stops `edge run`, if it is `allowed` to."""

    def __init__(self, workspace: Workspace, allowed: bool) -> None:
        self._workspace, self.allowed = workspace, allowed
        self._process: subprocess.Popen[str] | None = None
        self._log: deque[str] = deque()
        self._lock, self._stopped = threading.RLock(), False

    @property
    def is_running(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    def describe(self) -> dict[str, Any] | None:
        if not self.allowed:
            return None
        if self.is_running:
            return {"state": "running"}
        if not self._process or self._stopped:
            return {"state": "stopped"}
        failed = self._process.returncode != 0
        return {"state": "failed", "log": list(self._log)} if failed else {"state": "ended"}

    def start(self) -> None:
        self._check_allowed()
        with self._lock:
            if self.is_running:
                return
            if is_locked(self._workspace.config.state_dir):
                raise HttpError(409, "this config's pipeline is running already, started elsewhere")
            self._log, self._stopped = deque(maxlen=MAX_LOG_LINES), False
            self._process = subprocess.Popen(
                [sys.executable, "-m", "edge", "run", "--config", self._workspace.path, "--json"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                errors="replace",
            )
            threading.Thread(target=_tee, args=(self._process, self._log), daemon=True).start()

    def stop(self) -> None:
        self._check_allowed()
        with self._lock:
            if self._process and self.is_running:
                self._stopped = True
                self._process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(STOP_TIMEOUT_S)
                self._process.kill()
                self._process.wait()

    def restart(self) -> None:
        with self._lock:
            self.stop()
            self.start()

    def _check_allowed(self) -> None:
        if not self.allowed:
            raise HttpError(409, "this console does not run the pipeline: start it with --run")


def _tee(process: subprocess.Popen[str], tail: deque[str]) -> None:
    """Copies the pipeline's log to the console's, and its last lines to `tail`."""
    for line in process.stderr or ():
        tail.append(line.rstrip())
        with suppress(OSError):
            sys.stderr.write(line)
