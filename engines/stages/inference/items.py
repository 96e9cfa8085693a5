"""From a camera's views and hands to the items in its packets."""

from collections.abc import Iterable, Sequence
from typing import Any

from engines.items.change import ItemChange
from engines.items.item import Item
from engines.pose.finder import Opener
from engines.stages.packet import RESTART, SILENCE, STOP, Packet


class ItemStage:
    """Runs one camera's detector, and fills in `Packet.items`."""

    def __init__(self, camera: str, runtime: str, opener: Opener) -> None:
        from engines.items.detector import ItemDetector  # it loads OpenCV

        self._camera, self._detector = camera, ItemDetector(runtime, opener)
        self._is_misplaced = False  # in its newest frame

    def __call__(self, packet: Packet) -> None:
        """Takes each of the camera's packets, once its joints and hands have been found."""
        poses, estimate = packet.poses, packet.estimate
        if poses and estimate and poses.hands is not None:
            self._is_misplaced = poses.misplaced is not None
            packet.items = self._items(self._detector.update(estimate.view, poses))
        elif estimate or packet.kind in (SILENCE, STOP):  # it is blind, or sends no more colour
            packet.items = self._items(self._detector.finish()) or None
        elif packet.kind == RESTART:
            self._detector.forget()

    def _items(self, changes: Iterable[ItemChange]) -> Sequence[Item]:
        return tuple(map(self._item, changes))

    def _item(self, found: ItemChange) -> Item:
        """The change in plain floats, which the wire and a recording keep exactly."""
        is_placed = found.position is not None and not self._is_misplaced
        return Item(
            found.change,
            float(found.t),
            float(found.seen),
            found.hand,
            found.person,
            {self._camera: _plain(found.pixel)},
            _plain(found.position) if is_placed else None,
            round(float(found.confidence), 4),
        )


def _plain(point: Any) -> Any:
    return tuple(round(float(axis), 4) for axis in point)
