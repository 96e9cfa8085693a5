"""The preprocess node: joints become features at the model's rate, and images become views."""

from collections.abc import Callable, Collection, Mapping

from engines.dest.card import Card
from engines.pose.finder import SIZE
from engines.stages.packet import Packet
from nodes.features import FeatureStage
from nodes.setups import Setups
from nodes.source import Source
from nodes.transport.node import Node

COMPILES_WITHIN = 120.0  # seconds, the first time that a kind of image is seen


def run_preprocess(
    node: Node,
    setups: Setups,
    sources: Mapping[str, Source],
    record_images: bool,
    fused: Collection[str] = (),
) -> None:
    """The joints of those that are `fused` into a station pass as they are."""
    stages = {
        name: _stage(node, setups.current.card, source, record_images)
        for name, source in sources.items()
        if source.camera or name not in fused
    }
    node.send_to("inference")
    for batch in node.batches():
        for packet in batch:
            if setup := setups.news():
                for features in (s for s in stages.values() if isinstance(s, FeatureStage)):
                    features.use(setup.card, setup.model_number)
            if stage := stages.get(packet.source):
                if isinstance(stage, FeatureStage) and (cued := setups.cued_by(packet)):
                    stage.use(cued.card, cued.model_number)
                stage(packet)
            node.send(packet)


def _stage(node: Node, card: Card, source: Source, keep: bool) -> Callable[[Packet], None]:
    if not source.camera:
        return FeatureStage(card, source)
    from engines.pose.preprocessing import Preprocessor

    preprocessor = Preprocessor(SIZE, source.camera.mounting)

    def view(packet: Packet) -> None:
        if packet.frame:
            with node.taking_up_to(COMPILES_WITHIN):
                packet.view = preprocessor.view(packet.frame)
            packet.frame = packet.frame if keep else None

    return view
