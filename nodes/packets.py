"""From a source's readings to packets, for the capture node and the offline driver alike."""

import time
from collections.abc import Sequence

from calibration.poses import STANDARD, Poses
from engines.dest.card import Card
from engines.items.item import Item
from engines.pose.frame import Frame
from engines.stages.packet import Packet, unix_now
from nodes.source import Cue, Reading

MAX_PACKET_ROWS = 256  # of joints in one packet, at most
MAX_BATCH_SKEW_S = 1.0  # between the clocks of a source and the wall, within one packet


class Packetizer:
    """Dates one source's readings, and cuts long runs of joints into several packets."""

    def __init__(self, source: str, card: Card | None) -> None:
        self._source = source
        self._card = card if card and set(card.joints) - set(STANDARD) else None
        self._cued: float | None = None  # the Unix time that a recording last gave
        self._items: Sequence[Item] | None = None  # that it gave for the next frame

    def packets(self, reading: Reading) -> list[Packet]:
        """The reading's packets, if any. Raises InputError if it lacks joints of the card's."""
        name, came = self._source, (time.monotonic(),)
        if isinstance(reading, Poses):
            if self._card:
                self._card.check_joints(reading, f"source {name}")
            rows, unix = len(reading), self._unix()
            if 0 < rows <= MAX_PACKET_ROWS:  # as every live frame is
                return [Packet(name, 0, unix, stamps=came, poses=reading, items=self._next_items())]
            parts = (reading[i : i + MAX_PACKET_ROWS] for i in range(0, rows, MAX_PACKET_ROWS))
            return [
                Packet(name, 0, unix, stamps=came, poses=part, items=self._next_items())
                for part in parts
            ]
        if isinstance(reading, Frame):
            return [Packet(name, 0, self._unix(), stamps=came, frame=reading)]
        if isinstance(reading, Cue):
            self._cued = reading.unix
            if reading.kind:
                kind, text = reading.kind, reading.text
                return [Packet(name, 0, reading.unix, kind, text, items=reading.items)]
            self._items = reading.items
        return []

    def signal(self, kind: str, why: str = "") -> Packet:
        """A packet with no frames, such as a SILENCE or a STOP."""
        return Packet(self._source, 0, self._unix(), kind, why)

    def _next_items(self) -> Sequence[Item] | None:
        """The cued items, once. The frames after theirs were looked at too, and have none."""
        items, self._items = self._items, self._items and ()
        return items

    def _unix(self) -> float:
        return self._cued or unix_now()
