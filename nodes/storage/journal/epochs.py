"""Epochs, which tell what start of the sink wrote each record.

A journal that goes back in time, as a restored backup does, keeps its id and uses its numbers
again. Each start has a random epoch, so a number with its epoch still names just one record, and
all that came before it. Records from a release without epochs have the epoch "".
"""

import sqlite3
from collections.abc import Mapping

# Each stream counts by itself: events and work records by their seq, and outages by their revision.
ACTIONS, WORK, OUTAGES = "action", "work", "outage"


class Epochs:
    """The span of one stream's numbers that each epoch wrote."""

    def __init__(self, db: sqlite3.Connection, stream: str) -> None:
        self._db, self._stream = db, stream

    @property
    def newest(self) -> int:
        """The last number that any epoch wrote, which outlasts the pruning of its record."""
        return self._span_at(2**63 - 1)[1]

    def of(self, number: int) -> str:
        """The epoch that wrote this number, or "" if none is known."""
        _, last, epoch = self._span_at(number)
        return epoch if number <= last else ""

    def shared(self, reached: Mapping[str, int], newest: int) -> int:
        """The last number that this stream, which ends at `newest`, shares with a reader's copy.

        `reached` has that reader's last number in some epochs. Gives 0 if none of them is known.
        """
        spans = self._db.execute(
            "SELECT first, last, epoch FROM epochs WHERE stream = ? ORDER BY first", (self._stream,)
        ).fetchall()
        ends = {epoch: last for _, last, epoch in spans}
        ends[""] = spans[0][0] - 1 if spans else newest
        return max((min(n, ends.get(epoch, 0)) for epoch, n in reached.items()), default=0)

    def extend(self, epoch: str, first: int, last: int) -> None:
        """Notes that `epoch` has written these numbers, within the caller's transaction."""
        begun, _, latest = self._span_at(first)
        row = self._stream, begun if latest == epoch else first, last, epoch
        self._db.execute("REPLACE INTO epochs VALUES (?, ?, ?, ?)", row)

    def forget_before(self, number: int) -> None:
        self._db.execute(
            "DELETE FROM epochs WHERE stream = ? AND first < ? AND last < ?",
            (self._stream, number, number),
        )

    def _span_at(self, number: int) -> tuple[int, int, str]:
        return self._db.execute(
            "SELECT first, last, epoch FROM epochs WHERE stream = ? AND first <= ? "
            "ORDER BY first DESC LIMIT 1",
            (self._stream, number),
        ).fetchone() or (0, 0, "")
