"""Starts, watches and stops the nodes. It touches no data.

Nodes are forked, so that one is back within milliseconds of dying, with its imports and compiled
code in place. That is safe as long as this process starts no thread, ZeroMQ context or CUDA.
"""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from edge.pipeline.systemd import Notifier
from engines.errors import InputError, PipelineError
from nodes.transport.board import CORE_NODES, Board, NodeStats
from nodes.transport.node import Node

log = logging.getLogger(__name__)

WATCH_INTERVAL_S = 0.05
MAX_START_S = 120.0  # unless the node asks for more
MAX_STOP_S = 5.0  # for sources to end, and as long again for nodes to exit
MIN_BACK_OFF_S, MAX_BACK_OFF_S = 0.05, 10.0  # it doubles from one death to the next
RESET_BACK_OFF_AFTER_S = 10.0  # of a node's life
MAX_FAULT_BYTES = 4000  # of a message that another process passes on
PR_SET_PDEATHSIG = 1


@dataclass
class Child:
    """One node's process, and its record of restarts."""

    name: str
    main: Callable[[Node], None]
    stats: NodeStats
    process: BaseProcess | None = None
    start_at: float = 0.0  # when it was, or is to be, started
    back_off: float = MIN_BACK_OFF_S
    was_up: bool = False
    reported: bytes = b""


class Supervisor:
    """Runs each node in a process, and restarts any that dies or hangs."""

    def __init__(
        self,
        mains: Mapping[str, Callable[[Node], None]],
        board: Board,
        folder: Path,
        *,
        hang_after: float,
        irreplaceable: frozenset[str],
    ) -> None:
        """An `irreplaceable` node cannot be restarted without leaving a hole in the result."""
        self._children = [Child(name, main, board.nodes[name]) for name, main in mains.items()]
        self._board, self._folder, self._pipeline = board, folder, board.pipeline
        self._hang_after, self._irreplaceable = hang_after, irreplaceable
        self._failure: Exception | None = None
        self._stop_by = float("inf")
        self._watched = self._awake_since = time.monotonic()
        self.stopped_by: int | None = None  # the signal, if one came

    def stop(self) -> None:
        self._pipeline.stopping = True
        self._stop_by = min(self._stop_by, time.monotonic() + MAX_STOP_S)

    def run(self, on_tick: Callable[[], bool]) -> None:
        """Runs until all sources end. `on_tick` returns whether it has more to do at once."""
        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        usual = {n: signal.getsignal(n) for n in stops}
        for number in stops:
            if number != signal.SIGHUP or usual[number] != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        systemd = Notifier()
        try:
            while not self._is_done():
                for child in self._children:
                    self._watch(child, self._now())
                systemd.notify(self._not_started())
                alive = [child.process.sentinel for child in self._children if child.process]
                wait(alive, 0 if on_tick() else WATCH_INTERVAL_S)
        finally:
            systemd.stop()
            self._finish()
            for number, handler in usual.items():
                signal.signal(number, handler)
        if self._failure:
            raise self._failure

    def _on_signal(self, number: int, _frame: object) -> None:
        self.stopped_by = number
        self.stop()

    def _is_done(self) -> bool:
        starting = any(child.name in CORE_NODES and not child.was_up for child in self._children)
        if time.monotonic() > self._stop_by or (self._pipeline.stopping and starting):
            return True
        return all(capture.ended for capture in self._board.captures.values())

    def _not_started(self) -> list[str]:
        """The nodes that have yet to start. A source that fails holds up no other."""
        return [
            child.name
            for child in self._children
            if not child.was_up and (child.name in CORE_NODES or not child.stats.restarts)
        ]

    def _now(self) -> float:
        """The monotonic time. It also notes when the supervisor itself was suspended."""
        now = time.monotonic()
        if now - self._watched > self._hang_after / 2:  # as after Ctrl-Z
            self._awake_since = now
        self._watched = now
        return now

    def _watch(self, child: Child, now: float) -> None:
        child.was_up |= child.stats.up
        self._report_fault(child)
        if child.process is None:
            if now >= child.start_at:
                self._start(child)
        elif child.process.exitcode is not None:
            self._handle_exit(child, child.process.exitcode, now)
        elif (silent := now - max(child.stats.beat, self._awake_since)) > self._hang_after:  # noqa: SIM102
            if silent > child.stats.allowance or _is_stopped(child.process):
                log.error("%s has hung for %.1f s; killing it", child.name, silent)
                child.stats.beat = now
                child.process.kill()

    def _start(self, child: Child) -> None:
        stats = child.stats
        stats.beat, stats.allowance = time.monotonic(), MAX_START_S
        child.process = multiprocessing.get_context("fork").Process(
            target=self._run_child, args=(child, os.getpid()), name=child.name
        )
        child.process.start()
        child.start_at, stats.pid = stats.beat, child.process.pid

    def _run_child(self, child: Child, supervisor: int) -> None:
        # Ctrl-C and systemd signal every process, but only the supervisor knows the order to stop.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        if not die_with_parent(supervisor):
            return
        os.dup2(sys.stderr.fileno(), 1)  # standard output is for results, and SDKs print there
        try:
            child.main(Node(child.name, self._board, self._folder))
        except InputError as error:
            child.stats.fault = str(error).encode(errors="replace")[:MAX_FAULT_BYTES]
            sys.exit(2)
        except Exception:
            log.exception("this node has failed")
            sys.exit(1)

    def _report_fault(self, child: Child) -> None:
        """Logs a node's bad input. Other sources go on, and the command fails at the end."""
        fault = child.stats.fault
        if fault != child.reported and (child.stats.ended or not child.process):
            child.reported, message = fault, fault.decode(errors="replace")
            if child.name not in CORE_NODES or not child.was_up:
                self._failure = self._failure or InputError(message)
            if not self._is_done():
                log.error("%s: %s", child.name, message)

    def _handle_exit(self, child: Child, status: int, now: float) -> None:
        child.process, child.stats.up = None, False
        how = f"signal {-status}" if status < 0 else f"status {status}"
        failed_to_start = child.name in CORE_NODES and not child.was_up and status > 0
        if failed_to_start or (child.name in self._irreplaceable and not child.stats.ended):
            if child.name in CORE_NODES:
                self._stop_by = now
            self._report_fault(child)
            hole = "before it was up" if failed_to_start else "and the result would have a hole"
            self._failure = self._failure or PipelineError(f"{child.name} died ({how}) {hole}")
            child.stats.abandoned = True
        if child.name in CORE_NODES:
            self._pipeline.generation += 1
        if now - child.start_at > RESET_BACK_OFF_AFTER_S:
            child.back_off = MIN_BACK_OFF_S
        if now < self._stop_by:
            log.error("%s died (%s); restarting it in %.2f s", child.name, how, child.back_off)
        child.stats.restarts += 1
        child.start_at, child.back_off = (
            now + child.back_off,
            min(2 * child.back_off, MAX_BACK_OFF_S),
        )

    def _finish(self) -> None:
        self._pipeline.finished = True
        deadline = time.monotonic() + MAX_STOP_S
        for child in self._children:
            if child.process:
                may_wait = child.name == "sink" or (
                    child.stats.up and not _is_stopped(child.process)
                )
                child.process.join(max(deadline - time.monotonic(), 0) if may_wait else 0)
                if child.name == "sink" and child.process.exitcode != 0:
                    self._failure = self._failure or PipelineError("the sink did not end cleanly")
                child.process.kill()
                child.process.join()
            self._report_fault(child)


def die_with_parent(parent: int) -> bool:
    """Has this process killed when its parent ends. Returns False if that has happened already."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    return os.getppid() == parent


def _is_stopped(process: BaseProcess) -> bool:
    try:
        return bool(os.waitid(os.P_PID, process.pid or 0, os.WSTOPPED | os.WNOHANG | os.WNOWAIT))
    except ChildProcessError:
        return False
