"""The tracked joints of a recording of images, found in this process as the nodes find them."""

import logging
from collections.abc import Iterator
from pathlib import Path

from calibration.poses import Poses
from engines.pose.frame import Frame
from engines.progress import with_progress
from nodes.capture.cameras.recordings import filmed
from nodes.files.hints import Hints

log = logging.getLogger(__name__)


def read(path: Path, hints: Hints, model_rate: float | None = None) -> Iterator[Poses]:
    from engines.pose.estimator import PoseEstimator
    from engines.runtimes.selection import choose_runtime

    source = filmed("camera", path, hints, speed=None)
    source = source.for_model(model_rate) if model_rate else source
    source.check()

    def tracked() -> Iterator[Poses]:
        estimator = PoseEstimator(source.choice, source.mounting, choose_runtime("auto")[0])
        shown = with_progress(source.stream(), "finding people", source.expected_frames())
        told = {""}
        for frame in (reading for reading in shown if isinstance(reading, Frame)):
            estimate = estimator.estimate(frame)
            if estimate.trouble not in told:
                told.add(estimate.trouble)
                log.warning("%s at %.1f s: %s", path, frame.t, estimate.trouble)
            yield estimate.poses

    return tracked()
