"""Follows a live video for months: through stalls, broken frames, frozen pictures and restarts."""

import logging
import math
import time
from collections.abc import Generator
from contextlib import closing

import av

from engines.errors import InputError
from engines.pose.health.freeze import FreezeDetector
from nodes.capture.cameras.video.connection import Arrival, Disconnection, VideoConnection
from nodes.capture.cameras.video.inputs import Input
from nodes.capture.cameras.video.pictures import (
    MIN_INTERVAL_S,
    SCALED_SIDE_PX,
    DecoderName,
    FrameSampler,
    frame_of,
)
from nodes.source import MAX_READ_WAIT_S, Degraded, Malformed, Quiet, Reading

log = logging.getLogger(__name__)

RETRY_AFTER_S = 0.5
RETRY_REFUSED_AFTER_S = 30.0  # cameras lock an account after a few quick failures
KEY_FRAME_TIMEOUT_S = 15.0  # with packets but no picture for so long, the stream is opened again
STALE_AFTER_S = 0.3  # a packet that has waited so long is decoded for the sake of later ones alone
MAX_BACKLOG_S = 1.0  # and one that has waited so long is skipped, with all up to a key frame
MAX_CLOCK_JUMP_S = 2.0  # by which a stream's clock may outrun ours from one frame to the next
DEGRADED_FOR_S = 3.0  # after a fault, the source is degraded for so long
HUNG_AFTER_S = 10.0  # past its timeout, a thread that has not ended never will


class StreamClock:
    """Gives t from 0 at the first frame, rising as the stream's own times do.

    It follows the time of arrival where those are missing, stall, jump, or start again with a
    new connection. It also leans towards that, or a camera's drift would add up to seconds a day.
    """

    SLEW = 0.001  # seconds a second: far more than a crystal drifts, and too little to bend motion

    def __init__(self) -> None:
        self._began: float | None = None
        self._stated: float | None = None
        self._t, self._came = -math.inf, 0.0

    def reconnect(self) -> None:
        self._stated = None

    def time(self, stated: float | None, came: float) -> float:
        self._began = came if self._began is None else self._began
        arrived = came - self._began
        step = math.nan if stated is None or self._stated is None else stated - self._stated
        if MIN_INTERVAL_S < step < came - self._came + MAX_CLOCK_JUMP_S:
            self._t += min(max(arrived - self._t, step * (1 - self.SLEW)), step * (1 + self.SLEW))
        else:
            self._t = max(arrived, self._t + 0.001)
        self._stated, self._came = stated, came
        return self._t


class LiveVideo:
    """Gives a live video's newest frames, and says what is wrong with it."""

    def __init__(
        self,
        source: Input,
        sampler: FrameSampler,
        timeout: float,
        frozen_after: float,
        longest: int = SCALED_SIDE_PX,
        decoder: DecoderName = "cpu",
    ) -> None:
        self._source, self._sampler, self._longest = source, sampler, longest
        self._timeout, self._frozen_after, self._decoder = timeout, frozen_after, decoder
        self._clock, self._freeze = StreamClock(), FreezeDetector()
        self._silence = f"connecting to {source}"  # why no frame comes, should that last
        self._fault, self._degraded_until = "", 0.0
        self._size: tuple[int, int] | None = None
        self._last_picture_at = 0.0  # monotonic: when a picture last came that was not frozen

    def readings(self) -> Generator[Reading, None, None]:
        """Yields frames and faults, without end unless the address is a file's.

        It raises if FFmpeg hangs, so that the node is restarted.
        """
        closed: list[VideoConnection] = []
        while True:
            with closing(VideoConnection(self._source, self._timeout, self._decoder)) as connection:
                disconnection = yield from self._follow(connection)
            if disconnection.whole:
                return
            self._silence, closed = (
                disconnection.why,
                [c for c in closed if c.seconds_since_close] + [connection],
            )
            if closed[0].seconds_since_close > 2 * self._timeout + HUNG_AFTER_S:
                raise RuntimeError(f"FFmpeg hangs on {self._source}")
            retry = time.monotonic() + (
                RETRY_REFUSED_AFTER_S if disconnection.refused else RETRY_AFTER_S
            )
            while time.monotonic() < retry:
                yield Quiet(self._silence)
                time.sleep(MAX_READ_WAIT_S)

    def _follow(self, connection: VideoConnection) -> Generator[Reading, None, Disconnection]:
        self._clock.reconnect()
        self._last_picture_at = heard = time.monotonic()
        allowed, needs_key = 2 * self._timeout, True  # FFmpeg's timeout holds twice in opening
        decoded = False
        while not isinstance(arrival := connection.take(MAX_READ_WAIT_S), Disconnection):
            now = time.monotonic()
            if arrival is None and now - heard > allowed + MAX_READ_WAIT_S:
                return Disconnection(f"{self._source} has stalled")
            if now - self._last_picture_at > max(KEY_FRAME_TIMEOUT_S, allowed):
                told = self._silence if decoded else ""
                return Disconnection(told or f"{self._source} sends no whole picture")
            if arrival is None:
                yield Quiet(self._silence or f"{self._source} has stalled")
                continue
            heard, allowed, waited = now, self._timeout, now - arrival.came
            if waited > MAX_BACKLOG_S:
                self._silence = self._distrust("this machine cannot decode the stream in time")
            needs_key = waited > MAX_BACKLOG_S or (needs_key and not arrival.packet.is_keyframe)
            readings = (
                []
                if needs_key
                else self._decode(arrival, waited < STALE_AFTER_S or connection.drained)
            )
            decoded |= bool(readings)
            yield from readings or [Quiet(self._silence)]
            if now < self._degraded_until:
                yield Degraded(self._fault)
        return arrival

    def _decode(self, arrival: Arrival, wanted: bool) -> list[Reading]:
        packet, decoder, came = arrival
        t = None
        if decoder.is_intra_only:  # then what is not picked need not even be decoded
            t = self._clock.time(decoder.time(packet), came)
            if not (self._sampler.picks(t) and wanted):
                return []
        frames = decoder.decode(packet)
        if frames is None or any(frame.is_corrupt for frame in frames):
            self._silence = self._distrust(f"{self._source} sends broken frames")
            return [Malformed(self._silence)]
        readings: list[Reading] = []
        for frame in frames:
            shown = self._clock.time(decoder.time(frame), came) if t is None else t
            if t is not None or (self._sampler.picks(shown) and wanted):
                readings.append(self._look(shown, frame, arrival))
        return readings

    def _look(self, t: float, frame: av.VideoFrame, arrival: Arrival) -> Reading:
        try:
            colour = arrival.decoder.pixels(frame, self._longest)
        except (InputError, ValueError) as error:
            self._silence = f"{self._source}: {error}"
            return Malformed(self._silence)
        before, self._size = self._size, (frame.width, frame.height)
        if before and before != self._size:
            sizes = "{}×{} to {}×{}".format(*before, *self._size)
            log.warning("%s", self._distrust(f"its pictures have changed from {sizes}"))
        if self._freeze.still_for(t, colour) > self._frozen_after:
            self._silence = f"{self._source} is frozen on one picture"
            return Quiet(self._silence)
        self._silence, self._last_picture_at = "", time.monotonic()
        return frame_of(t, colour)

    def _distrust(self, why: str) -> str:
        self._fault, self._degraded_until = why, time.monotonic() + DEGRADED_FOR_S
        return why
