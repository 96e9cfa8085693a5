"""The inference node: features become scores, for all waiting sources at once."""

from collections.abc import Sequence
from pathlib import Path

from engines.stages.inference.scorers import Scorers
from engines.stages.inference.stage import InferenceStage
from engines.stages.setups import Setups
from engines.stages.spec import SourceSpec
from nodes.empty_takes import EmptyTakes
from nodes.inference.backgrounds import BackgroundFiles
from nodes.transport.node import Node


def run_inference(
    node: Node, sources: Sequence[SourceSpec], setups: Setups, runtime: str, state_dir: Path
) -> None:
    pipeline = node.board.pipeline

    def announce(chosen: str) -> None:
        pipeline.runtime = chosen.encode()

    stage = InferenceStage(
        sources,
        runtime,
        Scorers(setups, runtime, watchdog=node, on_runtime=announce),
        watchdog=node,
        backgrounds=BackgroundFiles(state_dir),
        generation=lambda: pipeline.generation,
    )
    empty = EmptyTakes([one.name for one in sources if one.camera and one.origin == "replay"])
    node.send_to("sink")
    for batch in node.batches():
        for packet in stage(list(batch)):
            empty.watch(packet)
            node.send(packet)
