"""What one of a station's sensors sees, for finding where the sensors stand."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import numpy as np

from calibration.poses import Poses
from engines.fusion.detections import Detections
from engines.pose.frame import Frame
from engines.processor import PacketProcessor
from engines.stages.packet import Packet
from nodes.packets import Packetizer
from nodes.source import Source


def read_detections(
    source: Source, runtime: str = "auto", arrived: Callable[[float], None] = lambda _: None
) -> Generator[Detections | None, None, None]:
    """Yields each frame's detections, and None for any other reading, so that no wait is long.

    `arrived` is given each frame's time as it comes, before its people are looked for.
    """
    with closing(read_sensor(source, runtime, arrived, items=False)) as packets:
        yield from (packet.sensed() if packet else None for packet in packets)


def read_sensor(
    source: Source,
    runtime: str = "auto",
    arrived: Callable[[float], None] = lambda _: None,
    *,
    items: bool = True,
) -> Generator[Packet | None, None, None]:
    """The same as packets, with the source's signals among them, since those may have items."""
    spec, packetizer = source.spec, Packetizer(source.name, None)
    if spec.camera:  # it must stay in its place, as in a calibrated station
        spec = replace(spec, camera=replace(spec.camera, calibration_version="to come"))
    processor = PacketProcessor([spec if items else spec.without_items()], None, runtime=runtime)
    with source.opened() as readings:
        for reading in readings:
            if isinstance(reading, Frame | Poses) and reading:
                arrived(float(np.max(reading.t)))
            packets = processor.push(packetizer.packets(reading)).packets
            yield from packets if packets else [None]
    yield from processor.close().packets
