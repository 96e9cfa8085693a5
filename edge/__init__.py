"""Action events from people at work. These names are the whole of the Python interface."""

from edge.client import CatchUpError, Subscription, subscribe
from engines.records import Event
from engines.work.records import WorkRecord

__all__ = ["CatchUpError", "Event", "Subscription", "WorkRecord", "subscribe"]
