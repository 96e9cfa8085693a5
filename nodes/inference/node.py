"""The inference node: features become scores, for all waiting sources at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from engines.dest.card import Card
from engines.runtimes.selection import choose_runtime
from engines.stages.packet import RESTART
from nodes.inference.scorers import BUILDS_WITHIN, Scorers
from nodes.setups import Setups
from nodes.source import Source
from nodes.station import Station
from nodes.transport.node import Node

if TYPE_CHECKING:
    from nodes.inference.camera import Cameras
    from nodes.inference.stations import Stations

FINDS_WITHIN = 30.0  # seconds for the waiting images: the first may compile kernels


def run_inference(
    node: Node,
    setups: Setups,
    runtime: str,
    sources: Mapping[str, Source],
    stations: Sequence[Station] = (),
    state_dir: Path | None = None,
) -> None:
    scorers, first = Scorers(node, setups, runtime), setups.current
    scorers.load(first.model_number)
    with node.taking_up_to(BUILDS_WITHIN):
        cameras = _cameras(first.card, runtime, sources, stations, state_dir)
        fusion = _stations(node, first.card, stations)
    node.send_to("sink")
    for batch in map(list, node.batches()):
        if setup := setups.news():
            scorers.load(setup.model_number)
            for stage in (s for part in (cameras, fusion) if part for s in part.features):
                stage.use(setup.card, setup.model_number)
            if cameras:
                cameras.configure(setup.site)
        if cameras:
            with node.taking_up_to(FINDS_WITHIN):
                cameras.estimate(batch)
        for restart, run in groupby(
            fusion.fuse(batch) if fusion else batch, lambda packet: packet.mark == RESTART
        ):
            packets = list(run)
            if restart:
                for packet in packets:
                    scorers.forget(packet.source)
            else:
                scorers.score(packets)
            for packet in packets:
                node.send(packet)


def _cameras(
    card: Card,
    runtime: str,
    sources: Mapping[str, Source],
    stations: Sequence[Station],
    state_dir: Path | None,
) -> Cameras | None:
    if not any(source.camera for source in sources.values()):
        return None
    from nodes.inference.camera import Cameras

    return Cameras(card, sources, choose_runtime(runtime)[0], stations, state_dir)


def _stations(node: Node, card: Card, stations: Sequence[Station]) -> Stations | None:
    if not stations:
        return None
    from nodes.inference.stations import Stations

    return Stations(card, stations, lambda: node.board.notices.generation)
