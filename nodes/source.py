"""What a kind of source must provide."""

import time
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, cast

import numpy as np
from pydantic import Field, field_validator

from calibration.camera import Mounting
from calibration.poses import MAX_NAME, SOLE_PERSON, STANDARD, Poses, is_name
from engines.dest.card import Card
from engines.items.item import Item
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from engines.stages.spec import CameraSpec, SourceSpec
from engines.stages.spec import Origin as Origin
from nodes.settings import Settings

MAX_READ_WAIT_S = 0.1  # seconds: the longest that a stream may keep the capture node waiting
MAX_FILE_READ_S = 10.0  # the same for a file, whose disk may be slow


@dataclass(frozen=True)
class Quiet:
    """Nothing has come from the sensor. If that lasts, `why` is logged and shown in `status`."""

    why: str = ""


@dataclass(frozen=True)
class Malformed:
    """Something came that could not be used. It is counted and logged."""

    why: str


@dataclass(frozen=True)
class Degraded:
    """What comes cannot be fully trusted. Repeat it at least once a second while that lasts."""

    why: str


@dataclass(frozen=True)
class Cue:
    """Dates the readings that follow, and may hold a recorded packet that has no frames."""

    unix: float
    kind: str = ""  # that packet's kind and text
    text: str = ""
    items: Sequence[Item] | None = None  # that packet's, or else those of the next frame


Reading = Poses | Frame | Quiet | Malformed | Degraded | Cue


class Camera(Protocol):
    """What the nodes after capture need to know of a source of images."""

    @property
    def choice(self) -> FinderChoice: ...
    @property
    def mounting(self) -> Mounting: ...
    @property
    def rotation(self) -> int: ...
    @property
    def publish(self) -> Sequence[str]: ...
    @property
    def calibration(self) -> Path | None: ...


class Source(Settings):
    """One entry of the config's `sources`, which knows how to read what it describes."""

    name: str = Field(min_length=1, max_length=MAX_NAME)
    kind: str
    lost_after: float = Field(default=1.0, gt=0, le=60)  # seconds

    # The seconds that a stream may take over its first reading before it counts as hung.
    open_timeout_s: ClassVar[float] = 20.0

    @property
    def read_timeout_s(self) -> float:
        """The same for each later reading, where that is longer than a heartbeat."""
        return MAX_FILE_READ_S if self.origin == "replay" else 0.0

    @field_validator("name")
    @classmethod
    def _fits_in_a_topic(cls, name: str) -> str:
        if "/" in name or not is_name(name):
            raise ValueError("a source's name holds neither '/' nor control characters")
        return name

    @property
    def origin(self) -> Origin:
        """A `replay` source waits when the pipeline is full; the others drop their oldest frame."""
        return "live"

    @property
    def dated(self) -> bool:
        """Whether frames come with the time at which they were really captured."""
        return self.origin == "live"

    @property
    def camera(self) -> Camera | None:
        """How to find the joints in its images, or None if it gives joints."""
        return None

    @property
    def spec(self) -> SourceSpec:
        """What the stages need to know of this source. Ask only once it has been checked."""
        camera = None
        if own := self.camera:
            version = file_version(own.calibration if own.mounting.height else None)
            camera = CameraSpec(own.choice, own.mounting, own.publish, version)
        return SourceSpec(self.name, self.origin, self.lost_after, self.dated, camera)

    def has_picture(self) -> bool:
        """Whether it gives 2D keypoints in a picture of known size, in which bins can be drawn."""
        return False

    def files(self) -> Sequence[Path]:
        """The files and RGB-D folders that it plays."""
        return ()

    def recordings(self) -> Sequence[Path]:
        """The `.mcap` files that it plays, oldest first."""
        return ()

    def parts(self) -> Sequence["Source"]:
        """The sources that this entry stands for."""
        return [self]

    def for_model(self, rate: float) -> "Source":
        """This source, less any frames that a model of `rate` steps a second would not use."""
        return self

    def expected_frames(self) -> int | None:
        """About how many frames a file will give, where that is known and they are slow to come."""
        return None

    def check(self) -> None:
        """Raises InputError for what can be seen to be wrong before any node starts.

        The nodes are forked afterwards, so it must leave no thread, socket or device open.
        """

    def check_model(self, card: Card) -> None:
        """Raises InputError if the model needs a joint that this camera or station lacks."""
        if self.camera or self.kind == "station":
            hands = [()] if self.camera and self.camera.choice.tracks_hands else None
            xyz = np.zeros((1, len(STANDARD), 3), np.float32)
            anyone = Poses(np.zeros(1), [SOLE_PERSON], xyz, hands=hands)
            card.check_joints(anyone, f"source {self.name}")

    @abstractmethod
    def stream(self) -> Iterator[Reading]:
        """Yields at least every MAX_READ_WAIT_S seconds, and returns when the source ends.

        It runs in the capture node, which closes it on the way out. InputError ends the source for
        good; any other error restarts the node.
        """

    def opened(self) -> AbstractContextManager[Iterator[Reading]]:
        """The stream, which is closed on the way out."""
        return closing(cast(Generator[Reading, None, None], self.stream()))


def file_version(path: Path | None) -> str:
    """A text that changes whenever the file is written, and is empty if there is no file."""
    return str(path.stat().st_mtime_ns) if path and path.exists() else ""


def paced(chunks: Iterable[Reading], speed: float) -> Iterator[Reading]:
    """Releases each row when it is due, at `speed` times the rate of its timeline."""
    due, last = time.monotonic(), None
    for chunk in chunks:
        if not isinstance(chunk, Poses | Frame):
            yield chunk
            continue
        if not len(times := np.atleast_1d(chunk.t)):
            continue
        waits = np.diff(times, prepend=times[0] if last is None else last).clip(min=0)
        dues = due + waits.cumsum() / speed
        due, last = dues[-1], times[-1]
        sent = 0
        while sent < len(times):
            time.sleep(min(max(dues[sent] - time.monotonic(), 0), MAX_READ_WAIT_S))
            ready = int(dues.searchsorted(time.monotonic(), side="right"))
            if ready == sent:
                yield Quiet()
            else:
                yield chunk[sent:ready] if isinstance(chunk, Poses) else chunk
            sent = ready
