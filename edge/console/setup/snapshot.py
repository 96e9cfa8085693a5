"""The job that takes one picture from a camera, and finds how the room appears in it."""

import base64
import io
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.camera import Intrinsics, Mounting
from edge.config import Config, load_with_model
from edge.console.task import Task
from engines.errors import InputError
from engines.pose.frame import Frame
from nodes.capture.cameras.source import CameraSource
from nodes.station import Station

if TYPE_CHECKING:
    from engines.pose.finder import View

SETTLING_S = 1.0  # in which a live camera finds its exposure
LEVELLING_FRAMES = 60  # with someone in them, for a camera with no calibration
TIMEOUT_S = 30.0
MAX_SHOWN_DEPTH_M = 6.0


def local_cameras(config: Config, source: str) -> dict[str, CameraSource]:
    """Returns a source's cameras that can be opened from here: itself, or a station's sensors."""
    named = config.event_sources.get(source)
    sensors = named.sensors if isinstance(named, Station) else [named]
    return {one.name: one for one in sensors if isinstance(one, CameraSource)}


def snapshot(task: Task, config: str, source: str, camera: str, find_floor: bool) -> dict[str, Any]:
    """Returns a picture, which is never stored, and the projection of the room onto it.

    A station's camera has no projection. Nor has a colour camera with no calibration, unless
    `find_floor` has it wait for someone from whom the floor can be found.
    """
    settings, model = load_with_model(Path(config))
    if not (chosen := local_cameras(settings, source).get(camera)):
        raise InputError("this source has no picture, so draw on the plan")
    chosen = chosen.for_model(model.card.rate).model_copy(update={"speed": None})
    task.progress("Opening the camera")
    with closing(_frames(chosen)) as frames:
        view, mounting = _levelled(task, chosen, frames) if find_floor else _still(chosen, frames)
    shows_room = camera == source and (view.has_depth or mounting.height)
    return {
        "picture": _data_url(view),
        "has_colour": view.colour is not None,
        "projection": projection(view.camera, mounting) if shows_room else None,
        "rough": not chosen.mounting.height,
    }


def projection(camera: Intrinsics, mounting: Mounting) -> list[list[float]]:
    """Returns the (3, 4) matrix from the room to shares of the picture's width and height."""
    lens = np.array([[camera.fx, 0, camera.cx + 0.5], [0, camera.fy, camera.cy + 0.5], [0, 0, 1]])
    pose = np.c_[mounting.rotation.T, mounting.to_camera(np.zeros(3))]
    return list((lens / [[camera.width], [camera.height], [1]] @ pose).tolist())


def _frames(camera: CameraSource) -> Generator[Frame, None, None]:
    """Yields the camera's frames for up to TIMEOUT_S. Raises InputError if it sends none."""
    deadline, has_sent, why = time.monotonic() + TIMEOUT_S, False, "it sends no picture"
    with closing(camera.stream()) as readings:
        for reading in readings:
            why = getattr(reading, "why", "") or why
            if isinstance(reading, Frame):
                has_sent = True
                yield reading
            if time.monotonic() > deadline:
                break
    if not has_sent:
        raise InputError(f"{why}. A USB camera serves one program, so stop the pipeline for this")


def _still(camera: CameraSource, frames: Iterator[Frame]) -> tuple["View", Mounting]:
    """Returns a file's first view, or a live camera's once it has settled. No network is run."""
    from engines.pose.finder import THUMBNAIL_SIZE
    from engines.pose.preprocessing import Preprocessor

    first = frame = next(frames)
    for frame in () if camera.path else frames:
        if frame.t - first.t >= SETTLING_S:
            break
    return Preprocessor(THUMBNAIL_SIZE, camera.mounting).view(frame), camera.mounting


def _levelled(task: Task, camera: CameraSource, frames: Iterator[Frame]) -> tuple["View", Mounting]:
    """Returns a view with someone in it, and the mounting that was found from the people."""
    from engines.processor import PacketProcessor

    processor = PacketProcessor([camera.spec.without_items()], None, runtime="onnxruntime")
    best, seen = None, 0
    for frame in frames:
        found = processor.feed(camera.name, frame).packets[0].estimate
        if found and np.isfinite(found.poses.xyz).any():
            best, seen = found, seen + 1
        task.progress("Finding the floor from whoever is in view", seen / LEVELLING_FRAMES)
        if seen >= LEVELLING_FRAMES:
            break
    if not best or not best.mounting.height:
        raise InputError("the floor was not found: have someone walk about in view, and try again")
    return best.view, best.mounting


def _data_url(view: "View") -> str:
    """Encodes the colour, or else the depth in grey, as a JPEG."""
    from PIL import Image

    pixels = view.colour
    if pixels is None:
        near = 1 - (view.depth / MAX_SHOWN_DEPTH_M).clip(0, 1)
        pixels = (255 * near * (view.depth > 0)).astype(np.uint8)
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "jpeg", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
