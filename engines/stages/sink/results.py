"""The events and work records that the sink stage has made, until they are numbered."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from engines.records import EventMessage, Record
from engines.work.findings import Saved

if TYPE_CHECKING:  # it loads Numba, which the journal's readers do without
    from engines.work.monitor import WorkMonitor


class Results:
    """Events and work records, and the work state that must be committed with those records."""

    def __init__(self) -> None:
        self.events: list[EventMessage] = []
        self.records: list[Record] = []
        self.saved: dict[tuple[str, str], Saved | None] = {}  # by source and key; None deletes

    def __len__(self) -> int:
        return len(self.events) + len(self.records)

    def add(
        self, source: str, records: Iterable[Record], saved: Mapping[str, Saved | None]
    ) -> None:
        self.records += records
        self.saved |= {(source, key): state for key, state in saved.items()}

    def collect(self, source: str, monitor: "WorkMonitor") -> bool:
        """Takes the monitor's records with the state behind them. Returns whether it had any."""
        if records := monitor.drain():
            self.add(source, records, monitor.unsaved())
        return bool(records)


def numbered(
    messages: Iterable[Mapping[str, Any]], journal: str, epoch: str, first_seq: int
) -> list[dict[str, Any]]:
    """Copies of one stream's messages, each with its identity."""
    # A salvage knows a work record among a damaged journal's bytes by these first keys.
    leading = {"type": None, "v": 1, "journal": "", "seq": 0}
    return [
        {**(leading if "type" in message else {}), **message}
        | {"v": 1, "journal": journal, "seq": seq, "epoch": epoch}
        for seq, message in enumerate(messages, first_seq)
    ]
