"""A source's detections, found in this process as the nodes find them."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, cast

import numpy as np

from calibration.poses import Poses
from engines.fusion.detections import Detections
from engines.pose.frame import Frame
from nodes.source import Source


def read_detections(
    source: Source, runtime: str = "auto", arrived: Callable[[float], None] | None = None
) -> Generator[Detections | None, None, None]:
    """None stands for a reading that is no frame, so that the caller gets to look up.

    `arrived` is given each frame's time as it comes, before its people are looked for.
    """
    if camera := source.camera:
        from engines.pose.estimator import PoseEstimator
        from engines.runtimes.selection import choose_runtime

        estimator = PoseEstimator(camera.choice, camera.mounting, choose_runtime(runtime)[0])
        estimator.monitor.mount.anchored = True  # by the station's calibration
    with closing(cast(Any, source.stream())) as readings:
        for reading in readings:
            frames = isinstance(reading, Frame) or (isinstance(reading, Poses) and len(reading))
            if frames and arrived:
                arrived(float(np.max(reading.t)))
            if isinstance(reading, Frame):
                yield Detections.filmed(estimator.estimate(reading))
            else:
                yield Detections.of(reading) if frames else None
