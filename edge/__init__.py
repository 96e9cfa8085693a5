"""Action events from people at work. These names are the whole of the Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge.client import CatchUpError, Subscription, subscribe
from engines.errors import InputError
from engines.records import Event
from engines.work.records import WorkRecord

# These load NumPy and the models, so each is imported from edge.api when it is first used.
_LAZY = {
    "sample_joints": "samples",
}

if TYPE_CHECKING:
    from edge.api.samples import sample_joints
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'edge' has no attribute {name!r}")
        return getattr(import_module(f"edge.api.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "CatchUpError",
    "Event",
    "InputError",
    "Subscription",
    "WorkRecord",
    "sample_joints",
    "subscribe",
]
