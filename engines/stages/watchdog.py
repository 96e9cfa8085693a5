"""How a stage shows a node's supervisor that it has not hung."""

from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class Watchdog(Protocol):
    """A node's heartbeat."""

    def beat(self) -> None:
        """Gives a sign of life."""

    def taking_up_to(self, seconds: float) -> AbstractContextManager[None]:
        """Allows a job to outlast the usual interval between two beats."""
        return nullcontext()


class NoWatchdog(Watchdog):
    """For stages that run in their caller's process."""

    def beat(self) -> None:
        pass


UNWATCHED = NoWatchdog()
