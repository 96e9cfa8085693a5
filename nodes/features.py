"""The first stage of action recognition, for the node that first knows a source's joints."""

from engines.dest.card import Card
from engines.dest.features.clock_jumps import BridgingFeaturizer
from engines.dest.features.featurizer import Featurizer
from engines.stages.packet import NOTES, RESTART, Packet
from nodes.source import Source


class FeatureStage:
    """Adds the model's input to one source's packets."""

    def __init__(self, card: Card, source: Source) -> None:
        self._lost_after = source.lost_after
        self.use(card, 0)
        # A gap in a file is a cut between two takes. Only a live clock jumps within one.
        self._kind = BridgingFeaturizer if source.dated else Featurizer

    def use(self, card: Card, number: int) -> None:
        """From the next frame on."""
        self._card, self._wanted = card, number

    def __call__(self, packet: Packet) -> None:
        if packet.poses is not None:
            if self._number != self._wanted:
                self._begin()
            packet.steps = self._featurizer.push(packet.poses)
        elif packet.mark == RESTART:
            self._begin()
        elif packet.mark not in NOTES:
            packet.steps = self._featurizer.dismiss()
        packet.model = self._number

    def _begin(self) -> None:
        self._featurizer = self._kind(self._card, self._lost_after)
        self._number: int = self._wanted
