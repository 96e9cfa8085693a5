"""Runs slow jobs in processes of their own, so that the page stays quick and can cancel them."""

import json
import logging
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

log = logging.getLogger(__name__)

# How many jobs each queue runs at once.
QUEUES = {"review": 2, "background": 1, "setup": 2, "report": 1, "teach": 1, "study": 2}
MAX_FINISHED_JOBS = 200  # that are remembered
MAX_NOTES = 20
KILL_AFTER_S = 5.0  # between SIGTERM and SIGKILL


class Job:
    """One call of a function in a child process, whose side of it is edge/console/task.py."""

    def __init__(self, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self._call = {"function": f"{function.__module__}:{function.__name__}", **arguments}
        self.state, self.text = "waiting", "Waiting for its turn"
        self.progress: float | None = None
        self.error: str | None = None
        self.result: Any = None
        self.notes: list[str] = []
        self.finished, self.finished_at = threading.Event(), math.inf  # monotonic
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def describe(self) -> dict[str, Any]:
        """Returns the job's state as the page shows it."""
        names = ("state", "text", "progress", "error", "result", "notes")
        with self._lock:
            fields = {name: getattr(self, name) for name in names}
            stopping = self.state == "cancelled" and not self.finished.is_set()
        return fields | {"state": "running", "text": "Stopping"} if stopping else fields

    def run(self, scratch: Path) -> None:
        with self._lock:
            if self.state != "waiting":
                return
            self.state, self.text = "running", "Starting"
        status = None
        try:
            with TemporaryDirectory(prefix="edge-", dir=scratch) as own:
                status = self._run_process(own)
        except OSError as error:
            self.error = str(error)
        with self._lock:
            if self.state == "running" and status == 0:
                self.state = "done"
            elif self.state == "running":
                self.error = self.error or f"it ended with status {status}; see the console's log"
                self.state = "failed"
                log.warning("%s", self.error)
            self.finished_at = time.monotonic()
            self.finished.set()

    def cancel(self) -> None:
        """Stops the job's whole process group, and waits for that."""
        with self._lock:
            if self.state == "waiting":
                self.finished.set()
            if self.state in ("waiting", "running"):
                self.state = "cancelled"
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self._process and not self.finished.is_set():
                try:
                    os.killpg(self._process.pid, number)
                except ProcessLookupError:  # it has yet to make its group
                    self._process.send_signal(number)
            self.finished.wait(KILL_AFTER_S)

    def _run_process(self, scratch: str) -> int:
        command, pipe = [sys.executable, "-m", "edge.console.task"], subprocess.PIPE
        with self._lock:
            if self.state != "running":
                return 1
            self._process = process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        with suppress(BrokenPipeError), process:
            assert process.stdin and process.stdout
            print(json.dumps(self._call | {"scratch": scratch}), file=process.stdin, flush=True)
            for line in process.stdout:
                fields = json.loads(line)
                if (note := fields.pop("note", None)) and note not in self.notes:
                    self.notes = [*self.notes, note][:MAX_NOTES]
                vars(self).update(fields)
            process.wait()
        return process.wait()


class Jobs:
    """Queues jobs, and finds them by key. A key has one job under way at a time."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._queues = {name: ThreadPoolExecutor(size, name) for name, size in QUEUES.items()}

    def start(self, queue: str, key: str, function: Callable[..., Any], **arguments: Any) -> Job:
        """Queues a job. One that waits under this key joins this queue too, and runs only once."""
        with self._lock:
            job = self._jobs.pop(key, None)
            if not job or job.finished.is_set():
                job = Job(function, arguments)
            finished = [name for name, one in self._jobs.items() if one.finished.is_set()]
            for old in finished[:-MAX_FINISHED_JOBS]:
                del self._jobs[old]
            self._jobs[key] = job
        self._queues[queue].submit(job.run, self._scratch)
        return job

    def get(self, key: str) -> Job | None:
        return self._jobs.get(key)

    def describe(self, key: str) -> dict[str, Any] | None:
        return job.describe() if (job := self.get(key)) else None

    def cancel(self, key: str) -> None:
        if job := self.get(key):
            job.cancel()

    def forget(self, job: Job) -> None:
        """Drops a job at once, to free the memory of a large result."""
        with self._lock:
            self._jobs = {key: one for key, one in self._jobs.items() if one is not job}

    def close(self) -> None:
        for job in sorted(self._jobs.values(), key=lambda job: job.state != "waiting"):
            job.cancel()
        for queue in self._queues.values():
            queue.shutdown()
