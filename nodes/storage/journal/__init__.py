"""The journal: every event and work record, committed to SQLite before it is published."""

from nodes.storage.journal.epochs import ACTIONS, OUTAGES, WORK
from nodes.storage.journal.files import FILE, RESERVE_BYTES, free_bytes
from nodes.storage.journal.reader import JournalReader
from nodes.storage.journal.retention import Retention
from nodes.storage.journal.schema import LONG_S
from nodes.storage.journal.spans import Degradation, Outage, Replay, Watch
from nodes.storage.journal.tail import Tail, announce
from nodes.storage.journal.writer import Journal, JournalReplaced

__all__ = [
    "ACTIONS",
    "FILE",
    "LONG_S",
    "OUTAGES",
    "RESERVE_BYTES",
    "WORK",
    "Degradation",
    "Journal",
    "JournalReader",
    "JournalReplaced",
    "Outage",
    "Replay",
    "Retention",
    "Tail",
    "Watch",
    "announce",
    "free_bytes",
]
