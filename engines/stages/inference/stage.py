"""Views become joints and items, a station's are fused, and features become scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from engines.stages.features import FeatureStage
from engines.stages.inference.scorers import MAX_BUILD_S, Scorers
from engines.stages.packet import RESTART, Packet
from engines.stages.spec import SourceSpec, event_sources
from engines.stages.watchdog import UNWATCHED, Watchdog
from engines.work.site import Site

if TYPE_CHECKING:
    from engines.stages.inference.anchors import Backgrounds
    from engines.stages.inference.cameras import Cameras
    from engines.stages.inference.stations import Stations

MAX_POSE_BATCH_S = 30.0  # for all the waiting images, of which the first may compile kernels


class InferenceStage:
    """Runs the models on a batch of packets, for all of its sources at once."""

    def __init__(
        self,
        sources: Sequence[SourceSpec],
        runtime: str,
        scorers: Scorers | None,
        *,
        site: Site | None = None,
        watchdog: Watchdog = UNWATCHED,
        backgrounds: Backgrounds | None = None,
        generation: Callable[[], int] = lambda: 0,
    ) -> None:
        """With no `scorers`, and so no setups, it stops at the joints, and uses the given `site`.

        `generation` rises when a node that all sources share dies.
        """
        self._scorers, self._watchdog = scorers, watchdog
        self._setup_number: int | None = None
        found_here = (one for one in event_sources(sources) if one.camera or one.station)
        self._features = {s.name: FeatureStage(s, scorers.setups) for s in found_here if scorers}
        self._cameras: Cameras | None = None
        self._stations: Stations | None = None
        with watchdog.taking_up_to(MAX_BUILD_S):  # these modules are slow to load
            if any(source.camera for source in sources):
                from engines.stages.inference import cameras

                self._cameras = cameras.Cameras(sources, runtime, backgrounds)
            if any(source.station for source in sources):
                from engines.stages.inference import stations

                self._stations = stations.Stations(sources, generation)
        if self._cameras and not scorers:
            self._cameras.configure(site or Site())
        self._follow_reload()

    def __call__(self, batch: Sequence[Packet]) -> Iterator[Packet]:
        """Yields the packets in order, with those of the stations among them.

        A recorded sensor's packets are held back while it is ahead of its station's others.
        """
        self._follow_reload()
        if self._cameras:
            with self._watchdog.taking_up_to(MAX_POSE_BATCH_S):
                self._cameras.estimate(batch)
        if self._stations:
            batch = self._stations.fuse(batch)
        for is_restart, run in groupby(batch, lambda packet: packet.kind == RESTART):
            packets = list(run)
            if self._scorers:
                for packet in packets:
                    if features := self._features.get(packet.source):
                        features(packet)
                    if is_restart:
                        self._scorers.forget(packet.source)
                self._scorers.score(packets)
            yield from packets

    def _follow_reload(self) -> None:
        if self._scorers and self._setup_number != self._scorers.setups.newest:
            setup = self._scorers.setups.current
            self._setup_number = setup.number
            self._scorers.load(setup.model_number)
            if self._cameras:
                self._cameras.configure(setup.site)
