"""The preprocess node: joints become features at the model's rate, and images become views."""

from collections.abc import Sequence

from engines.stages.preprocess import PreprocessStage
from engines.stages.setups import Setups
from engines.stages.spec import SourceSpec
from nodes.transport.node import Node


def run_preprocess(
    node: Node, sources: Sequence[SourceSpec], setups: Setups, record_images: bool
) -> None:
    stage = PreprocessStage(sources, setups, keep_frames=record_images, watchdog=node)
    node.send_to("inference")
    for batch in node.batches():
        for packet in batch:
            stage(packet)
            node.send(packet)
