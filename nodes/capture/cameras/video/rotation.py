"""Finds whether a video, or a folder of images, was filmed by a camera that was turned."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engines.errors import InputError
from engines.pose.blazepose.networks import Image, Networks
from engines.pose.rotation.survey import find_rotation
from nodes.capture.cameras.video.images import ImageFolder
from nodes.capture.cameras.video.pictures import FrameSampler

if TYPE_CHECKING:
    from nodes.capture.cameras.video.file import VideoFile

LONGEST_SIDE_PX = 640
UNKNOWN_LENGTH_S = 30.0  # that is looked at, of a bare stream

Opener = Callable[[], AbstractContextManager["ImageFolder | VideoFile"]]


def rotation_of(opened: Opener, blazepose_files: Path | None) -> int:
    """The degrees clockwise that turn its pictures upright, or 0 if that cannot be told."""

    def pictures(count: int) -> Iterator[Image]:
        with opened() as video:
            keys, times = video.key_times(), video.times()
            times = keys if len(keys) >= count else times  # a key frame needs no other decoded
            times = times if len(times) else np.linspace(0, UNKNOWN_LENGTH_S, count)
            due = list(np.unique(times[np.linspace(0, len(times) - 1, count).astype(int)]))
            for frame in video.frames(
                FrameSampler(None), LONGEST_SIDE_PX, lambda _: due[0] if due else math.inf
            ):
                assert frame.colour is not None
                yield frame.colour
                if not (due := [t for t in due[1:] if t > frame.t]):
                    return

    try:
        # On one thread of the CPU, since the nodes are forked afterwards.
        return find_rotation(Networks("onnxruntime", blazepose_files), pictures)
    except InputError:  # a damaged file or a missing network is reported where it is needed
        return 0
