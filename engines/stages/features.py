"""From joints to the action model's input, in whichever node first knows a source's joints."""

from engines.dest.features.clock_jumps import BridgingFeaturizer
from engines.dest.features.featurizer import Featurizer
from engines.stages.packet import NOTES, RESTART, Packet
from engines.stages.setups import Setups
from engines.stages.spec import SourceSpec


class FeatureStage:
    """Adds the model's input to one source's packets. It switches models only at a frame."""

    def __init__(self, source: SourceSpec, setups: Setups) -> None:
        self._source, self._setups = source, setups
        self._published = self._wanted = setups.current
        self._begin()

    def __call__(self, packet: Packet) -> None:
        if self._published.number != self._setups.newest:
            self._published = self._wanted = self._setups.current
        if packet.poses is not None:
            if self._model_number != self._wanted.model_number:
                self._begin()
            packet.steps = self._featurizer.push(packet.poses)
        else:
            self._wanted = self._setups.cued_by(packet) or self._wanted
            if packet.kind == RESTART:
                self._begin()
            elif packet.kind not in NOTES:
                packet.steps = self._featurizer.end_everyone()
        packet.model = self._model_number

    def _begin(self) -> None:
        # A gap in a file is a cut between two takes. Only a live clock jumps within one.
        kind = BridgingFeaturizer if self._source.dated else Featurizer
        self._featurizer = kind(self._wanted.card, self._source.lost_after)
        self._model_number: int = self._wanted.model_number
