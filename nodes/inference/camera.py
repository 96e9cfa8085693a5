"""From cameras' views to their tracked people."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from engines.dest.card import Card
from engines.fusion.detections import Detections
from engines.pose.estimator import Estimate, PoseEstimator
from engines.pose.frame import Outlines
from engines.pose.health.monitor import CameraMonitor
from engines.pose.health.mount import Mount
from engines.runtimes.graph import open_graph
from engines.stages.packet import RESTART, Packet
from engines.work.site import Site
from nodes.features import FeatureStage
from nodes.inference.anchors import Anchor
from nodes.source import Source
from nodes.station import Station, sensor_names


class Cameras:
    """Adds joints and features to the cameras' packets. They share their networks."""

    def __init__(
        self,
        card: Card,
        sources: Mapping[str, Source],
        runtime: str,
        stations: Sequence[Station] = (),
        state_dir: Path | None = None,
    ) -> None:
        """The sensors of `stations` get detections in place of features."""
        shared, fused = cache(open_graph), sensor_names(stations)
        self._cameras = {name: source.camera for name, source in sources.items() if source.camera}
        self._features = {
            name: FeatureStage(card, sources[name]) for name in self._cameras if name not in fused
        }
        self._estimators, self._anchors = dict[str, PoseEstimator](), dict[str, Anchor]()
        for name, camera in self._cameras.items():
            mount = Mount(anchored=camera.mounting.knows_tilt)
            monitor = CameraMonitor(mount, live=sources[name].origin == "live")
            self._estimators[name] = PoseEstimator(
                camera.choice, camera.mounting, runtime, shared, monitor
            )
            self._anchors[name] = Anchor(sources[name], stations, mount, state_dir)

    @property
    def features(self) -> list[FeatureStage]:
        return list(self._features.values())

    def configure(self, site: Site) -> None:
        for anchor in self._anchors.values():
            anchor.configure(site)

    def estimate(self, batch: Sequence[Packet]) -> None:
        """In rounds of one packet from each camera, since each frame is aimed by the one before."""
        queues = [[packet for packet in batch if packet.source == name] for name in self._cameras]
        for turn in zip_longest(*queues):
            packets = [packet for packet in turn if packet]
            PoseEstimator.prefetch({self._estimators[p.source]: p.view for p in packets if p.view})
            for packet in packets:
                self._take(packet, packet.source)

    def _take(self, packet: Packet, name: str) -> None:
        if packet.mark == RESTART:
            self._estimators[name].forget()
        if packet.view:
            estimate, packet.view = self._estimators[name].estimate_view(packet.view), None
            packet.poses, packet.why = estimate.poses, estimate.trouble
            self._anchors[name].save_if_due(estimate.view.t)
            packet.outlines = Outlines(estimate.pixels, estimate.heads) if packet.frame else None
            packet.pictures = {k: picture(k, estimate) for k in self._cameras[name].publish}
            packet.detections = None if name in self._features else Detections.filmed(estimate)
        if name in self._features:
            self._features[name](packet)


def picture(kind: str, estimate: Estimate) -> dict[str, Any]:
    """The thumbnail in millimetres, or the chance of a medial axis in 255ths, row by row."""
    view, axis = estimate.view, estimate.findings.axis
    small = view.small.camera
    depth = (
        view.small.depth if view.has_depth else np.zeros((small.height, small.width), np.float32)
    )
    if kind == "depth":
        data = np.rint(depth * 1000).clip(0, 65535).astype("<u2").tobytes()
    else:
        chances = np.zeros_like(depth) if axis is None else axis
        data = np.rint(chances * 255).astype(np.uint8).tobytes()
    return {
        "seen": view.t,
        **asdict(small),
        "mounting": asdict(view.mounting),
        "data": data,
    }
