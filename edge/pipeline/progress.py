"""How far a replay has got through its videos."""

import sys
import time
from collections.abc import Sequence

from engines.progress import progress_bars
from nodes.source import Source
from nodes.transport.board import Board

REFRESH_INTERVAL_S = 0.2


class ReplayProgress:
    """One bar for all the sources that know their length, where standard error is a terminal."""

    def __init__(self, board: Board, sources: Sequence[Source], model_rate: float) -> None:
        watched = sources if sys.stderr.isatty() else ()
        lengths = {one.name: one.for_model(model_rate).expected_frames() for one in watched}
        self._parts = [(board.captures[name], frames) for name, frames in lengths.items() if frames]
        self._bars = progress_bars() if self._parts else None
        if self._bars:
            total = sum(frames for _, frames in self._parts)
            self._task = self._bars.add_task("replaying", total=total)
        self._due = 0.0

    def show(self) -> None:
        """Draws the bar. Call it only once the nodes are forked, or they would inherit the bar."""
        if self._bars and time.monotonic() >= self._due:
            self._due = time.monotonic() + REFRESH_INTERVAL_S
            done = (n if stats.ended else min(stats.frames, n) for stats, n in self._parts)
            self._bars.start()
            self._bars.update(self._task, completed=sum(done), refresh=True)

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
