"""The depth and colour streams of one RealSense device, be it a camera or a recording.

The sensors are opened directly: the SDK's pipeline blocks for 15 s when no camera is there, and
its pairing of frames depends on the order in which threads deliver them.
"""

from collections import deque
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Any, NamedTuple

import numpy as np
import pyrealsense2 as rs
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from engines.errors import InputError
from engines.pose.frame import MAX_SIDE, MIN_SIDE, ColourLens, Frame
from nodes.source import MAX_READ_WAIT_S

WANTED_PIXELS = 640 * 480
# The channels that hold red, green and blue, the best format first.
RGB = {
    rs.format.rgb8: slice(0, 3),
    rs.format.rgba8: slice(0, 3),
    rs.format.bgr8: slice(2, None, -1),
    rs.format.bgra8: slice(2, None, -1),
    rs.format.yuyv: slice(0, 3),  # once decoded
}
BROWN_CONRADY = (
    rs.distortion.brown_conrady,
    rs.distortion.modified_brown_conrady,
    rs.distortion.inverse_brown_conrady,
)


class Image(NamedTuple):
    """One stream's image, before it is paired."""

    t: float  # seconds
    clock: int
    pixels: NDArray[Any]


class Streams:
    """Opens a device's streams, and pairs depth with colour."""

    def __init__(
        self, sensors: list[Any], place: str, rate: float, colour: bool, wait: int
    ) -> None:
        """Each depth image waits for its colour until `wait` more have come."""
        depth = _choose(sensors, rs.stream.depth, [rs.format.z16], rate)
        if depth is None:
            raise InputError(f"{place} has no depth stream: record with depth turned on, as Z16")
        sensor, profile = depth
        self._camera = _intrinsics(profile, place)
        has_scale = sensor.supports(rs.option.depth_units)
        self._scale = sensor.get_option(rs.option.depth_units) if has_scale else 0.0
        if not self._scale > 0:
            raise InputError(f"{place} does not state its depth units: record it with that option")
        self._chosen, self._lens, self._period = [depth], None, 1 / max(profile.fps(), 1)
        if colour and (chosen := _choose(sensors, rs.stream.color, list(RGB), rate)):
            self._chosen.append(chosen)
            self._lens = _lens(profile, chosen[1], place)
            self._period = 1 / max(chosen[1].fps(), 1)
        self._wait = wait if self._lens else 0
        # Not the SDK's frame_queue: when that is full, it waits while holding Python's lock.
        self._queue: Queue[Image] = Queue(4)
        self._decoder, self._stopping = rs.yuy_decoder(), False
        self._depths: deque[Image] = deque()
        self._colours: deque[Image] = deque(maxlen=2 * wait + 4)
        self._started: list[Any] = []

    def start(self) -> None:
        for sensor, _ in self._chosen:
            if sensor not in self._started:  # a D405 has both streams on one sensor
                sensor.open([profile for owner, profile in self._chosen if owner is sensor])
                self._started.append(sensor)
                sensor.start(self._deliver)

    def stop(self) -> None:
        self._stopping = True
        for sensor in self._started:
            with suppress(RuntimeError):  # unplugged, or at the end of the file
                sensor.stop()
            with suppress(RuntimeError):
                sensor.close()

    def _deliver(self, frame: Any) -> None:
        """The SDK's callback. It blocks while the queue is full, which holds a recording back."""
        t, clock = frame.timestamp / 1000, int(frame.frame_timestamp_domain)
        form = frame.profile.format()
        if form == rs.format.yuyv:
            frame = self._decoder.process(frame)
        pixels = np.asarray(frame.get_data())[..., RGB.get(form, slice(None))].copy()
        while not self._stopping:
            with suppress(Full):
                return self._queue.put(Image(t, clock, pixels), timeout=MAX_READ_WAIT_S)
        return None

    def receive(self) -> bool:
        """Waits MAX_READ_WAIT_S seconds for one image of either stream."""
        try:
            image = self._queue.get(timeout=MAX_READ_WAIT_S)
        except Empty:
            return False
        (self._depths if image.pixels.ndim == 2 else self._colours).append(image)
        return True

    def paired(self, flush: bool = False) -> list[Frame]:
        """The depth images whose wait is over, each with the colour image nearest in time."""
        frames = []
        while self._depths and (flush or len(self._depths) > self._wait or self._colour_came()):
            depth = self._depths.popleft()
            colour = self._colour_for(depth)
            frames.append(
                Frame(depth.t, self._camera, depth.pixels, self._scale, colour, self._lens)
            )
        return frames

    def _colour_came(self) -> bool:
        return bool(self._colours) and self._colours[-1].t >= self._depths[0].t - self._period / 2

    def _colour_for(self, depth: Image) -> NDArray[np.uint8] | None:
        if not self._colours:
            return None
        if self._colours[-1].clock != depth.clock:  # the times cannot be compared
            return self._colours[-1].pixels
        nearest = min(self._colours, key=lambda colour: abs(colour.t - depth.t))
        return nearest.pixels if abs(nearest.t - depth.t) <= 2 * self._period else None


def _choose(sensors: Any, kind: Any, formats: list[Any], rate: float) -> tuple[Any, Any] | None:
    """The sensor and the profile that come nearest to 640×480 at `rate`."""

    def distance(offer: tuple[Any, Any]) -> tuple[float, int, int]:
        profile = offer[1]
        pixels = profile.width() * profile.height()
        return (
            abs(pixels - WANTED_PIXELS),
            abs(profile.fps() - rate),
            formats.index(profile.format()),
        )

    offers = [
        (sensor, profile.as_video_stream_profile())
        for sensor in sensors
        for profile in sensor.get_stream_profiles()
        if profile.stream_type() == kind and profile.format() in formats
    ]
    return min(offers, key=distance, default=None)


def _intrinsics(profile: Any, place: str) -> Intrinsics:
    stream, (width, height) = profile.stream_name().lower(), (profile.width(), profile.height())
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{place}: each side of the {stream} images must have {MIN_SIDE} to {MAX_SIDE} pixels"
        )
    with suppress(RuntimeError):
        optics = profile.get_intrinsics()
        if optics.fx > 0 and optics.fy > 0:
            return Intrinsics(width, height, optics.fx, optics.fy, optics.ppx, optics.ppy)
    raise InputError(f"{place} has no intrinsics for its {stream} stream: use a calibrated mode")


def _lens(depth: Any, colour: Any, place: str) -> ColourLens:
    camera, optics = _intrinsics(colour, place), colour.get_intrinsics()
    try:
        move = depth.get_extrinsics_to(colour)
    except RuntimeError as error:
        raise InputError(
            f"{place} has no extrinsics from depth to colour, so the two cannot be aligned: "
            "record it with them, or use the finder 'ddskel'"
        ) from error
    rotation = np.reshape(move.rotation, (3, 3), order="F")
    distortion = np.array(optics.coeffs, np.float32) * (optics.model in BROWN_CONRADY)
    return ColourLens(camera, np.c_[rotation, move.translation].astype(np.float32, "C"), distortion)
