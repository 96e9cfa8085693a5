"""The journal: every event and work record, committed to SQLite before anyone hears of it."""

from nodes.sink.journal.epochs import ACTIONS, OUTAGES, WORK
from nodes.sink.journal.files import FILE, RESERVE, free_bytes
from nodes.sink.journal.reader import JournalReader
from nodes.sink.journal.retention import Retention
from nodes.sink.journal.spans import Degradation, Outage, Replay, Watch
from nodes.sink.journal.tail import Tail, announce
from nodes.sink.journal.writer import Journal, JournalReplaced, interrupted_end

__all__ = [
    "ACTIONS",
    "FILE",
    "OUTAGES",
    "RESERVE",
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
    "interrupted_end",
]
