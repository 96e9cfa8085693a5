"""Sorts the joints, hands and items of a take by the camera in whose picture they are."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from calibration.poses import STANDARD, Hand, Poses
from edge.view.handling import picture_bins
from edge.view.video.overlay import Overlay
from engines.items.item import Item
from engines.processor import Output
from engines.work.site import Site
from nodes.setups import recorded_site
from nodes.storage.recordings.format import read_entries, read_header


class CameraOverlays:
    """An overlay for each camera. It holds a source up to any restart of its timeline."""

    def __init__(self, site: Site | None = None) -> None:
        """The bins are those of `site`, or without one those that a recording was made with."""
        self._site = site
        self.overlays = defaultdict[str, Overlay](Overlay)
        self.sizes: dict[str, tuple[int, int]] = {}  # each picture's width and height
        self._newest = defaultdict[str, float](lambda: -math.inf)  # each source's `t`
        self._restarted: set[str] = set()

    def add_recordings(self, files: Sequence[Path], only: str | None = None) -> None:
        """Takes one camera on its own clock, or else the sources and stations on theirs."""
        for file in files:
            header = read_header(file)
            site = self._site or recorded_site(header, file)
            for entry in read_entries(file, quiet=True, only=only):
                if only or entry.source in header.sources:
                    self._add(entry.source, entry.poses, entry.items, site)

    def add_output(self, output: Output) -> None:
        for packet in output.packets:
            self._add(packet.source, packet.poses, packet.items, self._site)

    def passing(self, outputs: Iterable[Output]) -> Iterator[Poses]:
        """Takes each output, and passes its joints on."""
        for output in outputs:
            self.add_output(output)
            yield from (packet.poses for packet in output.packets if packet.poses)

    def _add(
        self, source: str, poses: Poses | None, items: Sequence[Item] | None, site: Site | None
    ) -> None:
        if poses and (poses.image_size or poses.cameras):
            for t, rows in groupby(range(len(poses)), poses.t.tolist().__getitem__):
                if t < self._newest[source]:
                    self._restarted.add(source)
                if source in self._restarted:
                    return
                self._newest[source], (first, *others) = t, rows
                self._add_frame(source, t, poses[first : first + 1 + len(others)], site)
        for item in () if source in self._restarted else items or ():
            for camera, pixel in item.pixels.items():
                self.overlays[camera].add_item(item.t, item.change, pixel)

    def _add_frame(self, source: str, t: float, frame: Poses, site: Site | None) -> None:
        if frame.pixels is not None:
            self.overlays[source].add_joints(t, frame.person, frame.pixels[:, : len(STANDARD)])
        hands = defaultdict[str, list[Hand]](list)
        for shown in (shown for row in frame.in_pictures(source) for shown in row):
            self.sizes.setdefault(shown.camera, shown.size)
            hands[shown.camera] += shown.hands
        for camera, own in hands.items():
            self.overlays[camera].add_hands(t, own)
            self.overlays[camera].set_bins(t, picture_bins(site, camera))
