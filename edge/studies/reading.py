"""Reads the recordings of a study."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engines.errors import InputError
from engines.processor import Output
from engines.progress import with_progress
from engines.stages.packet import Packet
from engines.study.tracks import RATE, TrackCollector, WorkTrack
from nodes.capture.takes.labels import read_labels
from nodes.files.hints import Hints
from nodes.offline import process
from nodes.source import Source

log = logging.getLogger(__name__)


def read_tracks(
    sources: Sequence[Source],
    first: Path | None,
    hints: Hints,
    runtime: str,
    *,
    needs_example: bool,
) -> list[WorkTrack]:
    """The sources' tracks. Those of the `first` file come first, and only they keep labels."""
    labels = first and read_labels(first, hints)
    leading = [one for one in sources if first in one.files()] or sources[:1]
    names = list(dict.fromkeys(one.name for one in (*leading, *sources)))
    counts = [one.for_model(RATE).expected_frames() for one in sources]
    total = sum(filter(None, counts)) if all(counts) else None
    tracks = collect_tracks(names, with_progress(read_packets(sources, runtime), "reading", total))
    for name in (one.name for one in sources if not one.camera):  # a camera's has been warned of
        if not any(track.source == name for track in tracks):
            log.warning("%s: nobody was ever seen", name)
    own = [track for track in tracks if track.source in {one.name for one in leading}]
    if needs_example and not own:
        raise InputError(f"`cycle` (--cycle) is a span of {names[0]}, in which nobody is in view")
    for track in tracks[len(own) :]:
        track.labels = None
    if labels and own:
        labelled = list(labels.put_on(track.poses() for track in own))
        for track, poses in zip(own, labelled, strict=True):
            track.labels = poses.action
    return tracks


def read_packets(sources: Sequence[Source], runtime: str = "auto") -> Iterator[Packet]:
    """The sources' joints, hands and items. No action model runs."""
    outputs: Iterable[Output] = process(
        [one.for_model(RATE) for one in sources], None, runtime=runtime
    )
    return (packet for output in outputs for packet in output.packets)


def collect_tracks(names: Sequence[str], packets: Iterable[Packet]) -> list[WorkTrack]:
    """The tracks of the sources with these names, in their order."""
    collectors = {name: TrackCollector(name) for name in names}
    for packet in packets:
        if collector := collectors.get(packet.source):
            if packet.poses:
                collector.clock = collector.clock or packet.unix - float(packet.poses.t[0])
                collector.add(packet.poses)
            collector.add_items(packet.items or ())
    return [track for collector in collectors.values() for track in collector.tracks()]
