"""The tracked joints of a recording of images, found in this process."""

from collections.abc import Iterator
from pathlib import Path

from calibration.poses import Poses
from engines.progress import with_progress
from nodes.capture.cameras.recordings import filmed
from nodes.files.hints import Hints
from nodes.offline import process


def read(path: Path, hints: Hints, model_rate: float | None = None) -> Iterator[Poses]:
    """Checks the file at once, and finds each frame's joints as they are asked for."""
    source = filmed("camera", path, hints, speed=None).model_copy(update={"name": str(path)})
    source = source.for_model(model_rate) if model_rate else source
    outputs = process([source], None, items=False)
    shown = with_progress(outputs, "finding people", source.expected_frames())
    return (packet.poses for output in shown for packet in output.packets if packet.poses)
