"""The job that takes one picture from a camera, and finds how the room appears in it."""

import base64
import io
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from calibration.camera import Intrinsics, Mounting
from edge.console.task import Task
from engines.errors import InputError

LEVELLING_FRAMES = 60  # with someone in them, for a camera with no calibration
TIMEOUT_S = 30.0
MAX_SHOWN_DEPTH_M = 6.0


def snapshot(task: Task, config: str, source: str) -> dict[str, Any]:
    """Returns a picture, which is never stored, and the projection of the room onto it."""
    from PIL import Image

    from edge.config import load_with_model
    from engines.pose.frame import Frame
    from engines.processor import PacketProcessor
    from nodes.capture.cameras.source import CameraSource

    settings, model = load_with_model(Path(config))
    camera = (named := settings.event_sources.get(source)) and named.for_model(model.card.rate)
    if not isinstance(camera, CameraSource):
        raise InputError("this source has no picture, so draw on the plan")
    camera = camera.model_copy(update={"speed": None})
    processor, calibrated = (
        PacketProcessor([camera.spec], None, runtime="onnxruntime"),
        camera.mounting.height,
    )
    best, seen, why = None, 0, "it sends no picture"
    task.progress("Opening the camera")
    deadline = time.monotonic() + TIMEOUT_S
    with closing(camera.stream()) as readings:
        for frame in readings:
            why = getattr(frame, "why", "") or why
            if isinstance(frame, Frame):
                found = processor.feed(source, frame).packets[0].estimate
                assert found
                seen += (someone := bool(np.isfinite(found.poses.xyz).any()))
                best = (frame, found) if someone or not seen else best
                task.progress("Finding the floor from whoever is in view", seen / LEVELLING_FRAMES)
            if (best and (calibrated or best[0].depth is not None)) or seen >= LEVELLING_FRAMES:
                break
            if time.monotonic() > deadline:
                break
    if not best:
        raise InputError(f"{why}. A USB camera serves one program, so stop the pipeline for this")
    frame, found = best
    if frame.depth is None and not found.mounting.height:
        raise InputError("the floor was not found: have someone walk about in view, and try again")
    pixels = frame.colour if frame.lens is None else None
    if pixels is None and frame.depth is not None:
        near = 1 - (frame.depth * frame.depth_scale / MAX_SHOWN_DEPTH_M).clip(0, 1)
        pixels = (255 * near * (frame.depth > 0)).astype(np.uint8)
    Image.fromarray(np.asarray(pixels)).save(jpeg := io.BytesIO(), "jpeg", quality=80)
    return {
        "picture": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}",
        "projection": projection(found.view.camera, found.mounting),
        "rough": not calibrated,
    }


def projection(camera: Intrinsics, mounting: Mounting) -> list[list[float]]:
    """Returns the (3, 4) matrix from the room to shares of the picture's width and height."""
    lens = np.array([[camera.fx, 0, camera.cx + 0.5], [0, camera.fy, camera.cy + 0.5], [0, 0, 1]])
    pose = np.c_[mounting.rotation.T, mounting.to_camera(np.zeros(3))]
    return list((lens / [[camera.width], [camera.height], [1]] @ pose).tolist())
