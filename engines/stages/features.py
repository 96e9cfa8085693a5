"""From joints to the action model's input, in whichever node first knows a source's joints."""

from collections.abc import Iterable

from engines.dest.card import Card
from engines.dest.features.clock_jumps import BridgingFeaturizer
from engines.dest.features.featurizer import Featurizer
from engines.stages.packet import NOTES, RESTART, Packet
from engines.stages.setups import Setups
from engines.stages.spec import SourceSpec


class FeatureStage:
    """Adds the model's input to one source's packets."""

    def __init__(self, card: Card, source: SourceSpec) -> None:
        self._lost_after = source.lost_after
        self.use(card, 0)
        # A gap in a file is a cut between two takes. Only a live clock jumps within one.
        self._kind = BridgingFeaturizer if source.dated else Featurizer

    def use(self, card: Card, model_number: int) -> None:
        """Switches to that model at the next frame."""
        self._card, self._wanted = card, model_number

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


class Features:
    """The feature stages of some sources, each of which follows reloads."""

    def __init__(self, sources: Iterable[SourceSpec], setups: Setups) -> None:
        self._setups, self._known = setups, -1  # the number of the last setup that was applied
        self._stages = {one.name: FeatureStage(setups.current.card, one) for one in sources}

    def __call__(self, packet: Packet) -> None:
        """Leaves any other source's packet as it is."""
        if not (stage := self._stages.get(packet.source)):
            return
        if self._known != self._setups.newest:
            setup = self._setups.current
            self._known = setup.number
            for each in self._stages.values():
                each.use(setup.card, setup.model_number)
        if cued := self._setups.cued_by(packet):
            stage.use(cued.card, cued.model_number)
        stage(packet)
