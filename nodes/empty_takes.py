"""Warns of a camera's recording in which nobody was found."""

import logging
from collections.abc import Collection

import numpy as np

from engines.stages.packet import STOP, Packet

log = logging.getLogger(__name__)

ONLY_HANDS = "no person was ever seen, only hands, which give items but no actions"
NOBODY = "nobody was ever seen: people must be in good light, and large enough to show their arms"


class EmptyTakes:
    """Follows the packets of some cameras, once their joints have been found."""

    def __init__(self, cameras: Collection[str]) -> None:
        self._cameras = set(cameras)  # those that have shown nobody yet
        self._shows_hands: dict[str, bool] = {}  # for each that has given a frame

    def watch(self, packet: Packet) -> None:
        name, poses = packet.source, packet.poses
        if name not in self._cameras:
            return
        if poses and np.isfinite(poses.xyz).any():
            self._cameras.remove(name)
        elif poses or packet.items:
            hands = (hand for row in (poses.hands if poses else None) or () for hand in row)
            is_handled = bool(packet.items) or any(hand.is_measured for hand in hands)
            self._shows_hands[name] = self._shows_hands.get(name, False) or is_handled
        if packet.kind == STOP and name in self._shows_hands:
            log.warning("%s: %s", name, ONLY_HANDS if self._shows_hands.pop(name) else NOBODY)
