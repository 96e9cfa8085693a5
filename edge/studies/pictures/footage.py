"""Takes some pictures out of a recording, with heads blurred as in edge's own recordings."""

import logging
import math
from bisect import bisect_left
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calibration.camera import Mounting
from calibration.poses import STANDARD
from engines.dest.features.presence import TOLERANCE_S
from engines.errors import InputError
from engines.pose.blazepose import model_files
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame, Picture
from engines.privacy.heads import HOLD_S, HeadBlur
from engines.processor import PacketProcessor
from engines.runtimes.onnxruntime import OnnxGraph
from engines.stages.packet import RESTART, Packet, unix_now
from engines.stages.spec import CameraSpec, SourceSpec
from engines.study.tracks import MAX_HOLD_S, RATE
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.video.pictures import NextWanted, frame_of
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.hints import Hints
from nodes.storage.recordings.format import is_recording, read_footage

log = logging.getLogger(__name__)

LONGEST_SIDE = 480  # pixels
CONTEXT_INTERVAL_S = 0.19  # between the frames around a picture, in which heads are looked for

Timed = tuple[float, NDArray[np.uint8]]  # a frame's `t`, and its RGB


def read_pictures(
    path: Path, source: str, ticks: Collection[int], hints: Hints, *, blur: bool = True
) -> dict[int, Image.Image]:
    """The picture at each of `ticks`, which count 1 / RATE seconds, where the recording has one."""
    wanted, margin, pictures = sorted(ticks), HOLD_S * blur, dict[int, Image.Image]()

    def next_wanted(t: float) -> float:
        index = bisect_left(wanted, (t - max(margin, MAX_HOLD_S)) * RATE)
        return wanted[index] / RATE - margin if index < len(wanted) else math.inf

    try:
        with closing(_frames(path, source, hints, next_wanted)) as frames:
            useful = _useful(frames, set(wanted), next_wanted)
            for t, colour in _blurred(useful) if blur else useful:
                # As in a track, a slow source's frame stands in for the rows before it.
                rows = range(_tick(t) - round(MAX_HOLD_S * RATE), _tick(t) + 1)
                if missing := [row for row in rows if row in ticks and row not in pictures]:
                    picture = Image.fromarray(colour)
                    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                    pictures |= dict.fromkeys(missing, picture)
    except (InputError, OSError, ValueError, av.FFmpegError) as error:
        log.warning("%s gives no pictures, so figures are drawn in their place: %s", path, error)
    return pictures


def _tick(t: float) -> int:
    return math.floor((t + TOLERANCE_S) * RATE)


def _frames(
    path: Path, source: str, hints: Hints, next_wanted: NextWanted
) -> Generator[Frame, None, None]:
    if is_recording(path):
        yield from (frame_of(one.t, one.colour) for _, one in read_footage(path, source))
    elif isinstance(film := filmed(source, path, hints, None).for_model(RATE), VideoSource):
        yield from film.recorded(path, wanted=next_wanted)
    else:
        yield from film.recorded(path, True)


def _useful(
    frames: Iterable[Frame], ticks: Collection[int], next_wanted: NextWanted
) -> Iterator[Timed]:
    """The frames that are wanted, and some around them. Depth alone has none."""
    newest = -math.inf
    for frame in frames:
        if frame.colour is None or (since := next_wanted(frame.t)) == math.inf:
            return
        is_due = frame.t - newest >= CONTEXT_INTERVAL_S or _tick(frame.t) in ticks
        if frame.t > newest and frame.t + TOLERANCE_S >= since and is_due:
            newest = frame.t
            yield frame.t, frame.colour


def _blurred(frames: Iterable[Timed]) -> Iterator[Timed]:
    """Finds the people again, since a study keeps no pixels of their heads."""
    name, newest = "footage", -math.inf
    camera = CameraSpec(FinderChoice("blazepose", hands=False), Mounting(), finds_items=False)
    blur, processor = HeadBlur(lambda: OnnxGraph(model_files.graph("faces"))), None
    for t, colour in frames:
        processor = processor or PacketProcessor([SourceSpec(name, camera=camera)], None)
        if t - newest > HOLD_S:
            processor.push([Packet(name, 0, unix_now(), RESTART)])
        newest, (packet,) = t, processor.feed(name, frame_of(t, colour)).packets
        poses = packet.poses
        assert poses and poses.pixels is not None and packet.heads is not None
        picture = Picture(t, colour, poses.person, poses.pixels[:, : len(STANDARD)])
        yield from (ready[:2] for ready in blur.push(picture, packet.heads))
    yield from (ready[:2] for ready in blur.drain())
    if blur.fault:
        log.warning("the study's pictures are blurred whole: %s", blur.fault)
