"""A video or a recording's pictures, with what was found in them drawn over them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from edge.view.video.cameras import CameraOverlays
from engines.dest.model import Model
from engines.errors import InputError
from engines.progress import with_progress
from engines.work.site import Site
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.labels.contents import video_start
from nodes.offline import process
from nodes.storage.recordings.format import read_footage, read_recorded_events

log = logging.getLogger(__name__)

TICKS_PER_S = 90_000
ENCODING = {"preset": "veryfast", "bf": "0", "crf": "23", "g": "30"}
MAX_START_GAP_S = 0.5  # a first picture that comes later is shown from the start too

Drawn = tuple[float, Image.Image]  # with its t


def annotate_video(source: VideoSource, model: Model, site: Site | None) -> Iterator[Drawn]:
    """Actions and items are known only after a delay, so a first pass finds what a replay does."""
    assert source.path
    cameras = CameraOverlays(site)
    overlay, frames = cameras.overlays[source.name], source.for_model(model.card.rate)
    outputs = process([source], model, work=False)
    for output in with_progress(outputs, "finding people", frames.expected_frames()):
        cameras.add_output(output)
        for event in output.events:
            overlay.add_event(event.to_message())
    for frame in with_progress(source.recorded(source.path), "drawing", source.expected_frames()):
        assert frame.colour is not None
        yield frame.t, overlay.draw(frame.t, Image.fromarray(frame.colour), model.card.actions)


def annotate_recording(files: Sequence[Path], camera: str, site: Site | None) -> Iterator[Drawn]:
    """With all that was recorded of the camera, up to any restart of its timeline."""
    cameras = CameraOverlays(site)
    cameras.add_recordings(files, only=camera)
    overlay, actions, newest = cameras.overlays[camera], set[str](), -float("inf")
    for event in chain.from_iterable(map(read_recorded_events, files)):
        if event["source"] == camera and event["kind"] == "start":
            if event["seen"] < newest:
                break
            newest = event["seen"]
            overlay.add_event(event)
            actions.add(event["action"])
    newest = -float("inf")
    pictures = (picture for file in files for _, picture in read_footage(file, camera))
    for t, colour, people, joints in with_progress(pictures, "drawing", None):
        if t < newest:
            log.warning("%s: its time runs back after %.1f s, so the video ends", camera, newest)
            return
        newest = t
        overlay.add_joints(t, people, joints)  # older recordings have their pixels only here
        yield t, overlay.draw(t, Image.fromarray(colour), actions)


def write_footage(pictures: Iterable[Drawn], out: Path) -> None:
    """Each picture keeps its time, and takes the size of the first."""
    pictures = iter(pictures)
    if not (first := next(pictures, None)):
        raise InputError("there is no picture to draw on")
    start, (width, height) = video_start(first[0]), (side - side % 2 for side in first[1].size)
    if start:
        log.info("the video starts at t = %.3f", start)
    lead_in = [(start, first[1])] if first[0] - start > MAX_START_GAP_S else []
    reformatter, last = VideoReformatter(), -1
    with av.open(str(out.absolute()), "w", "mp4", {"movflags": "faststart"}) as video:
        stream = video.add_stream("libx264", options=ENCODING)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        stream.time_base = codec.time_base = Fraction(1, TICKS_PER_S)
        for t, picture in chain(lead_in, [first], pictures):
            frame = reformatter.reformat(
                av.VideoFrame.from_image(picture), width, height, "yuv420p"
            )
            frame.pts = last = max(round((t - start) * TICKS_PER_S), last + 1)
            frame.time_base = Fraction(1, TICKS_PER_S)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
