"""What one of a station's sensors sees, for finding where the sensors stand."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from calibration.poses import Poses
from engines.fusion.detections import Detections
from engines.pose.frame import Frame
from engines.processor import PacketProcessor
from nodes.source import Source


def read_detections(
    source: Source, runtime: str = "auto", arrived: Callable[[float], None] = lambda _: None
) -> Generator[Detections | None, None, None]:
    """Yields each frame's detections, and None for any other reading, so that no wait is long.

    `arrived` is given each frame's time as it comes, before its people are looked for.
    """
    spec = source.spec
    if spec.camera:  # it must stay in its place, as in a calibrated station
        spec = replace(spec, camera=replace(spec.camera, calibration_version="to come"))
    processor = PacketProcessor([spec], None, runtime=runtime)
    with source.opened() as readings:
        for reading in readings:
            if not (isinstance(reading, Frame | Poses) and reading):
                yield None
                continue
            arrived(float(np.max(reading.t)))
            if isinstance(reading, Poses):
                yield Detections.of(reading)
            elif estimate := processor.feed(source.name, reading).packets[0].estimate:
                yield Detections.from_estimate(estimate)
