"""What the stages need to know of a source, apart from how it is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from calibration.camera import Mounting
from calibration.placement import Rig
from engines.pose.finders import FinderChoice

Origin = Literal["live", "simulated", "replay"]


@dataclass(frozen=True)
class CameraSpec:
    """How the joints are found in a camera's images."""

    choice: FinderChoice
    mounting: Mounting
    publish: Sequence[str] = ()  # the kinds of picture to make of each frame
    calibration_version: str = ""  # changes with each calibration; empty if there is none
    finds_items: bool = True  # where it tracks hands


@dataclass(frozen=True)
class StationSpec:
    """Which sources a station fuses, and where they stand."""

    sensors: Sequence[str]
    rig: Rig
    wait: float = 0.0  # seconds for which a late live sensor may hold up the others
    calibration_version: str = ""
    strict: bool = False  # whether frames that cannot be fused raise InputError, or are left out


@dataclass(frozen=True)
class SourceSpec:
    """A source of joints, a camera or a station."""

    name: str
    origin: Origin = "replay"
    lost_after: float = 1.0  # seconds unseen, after which a person has left
    dated: bool = False  # whether frames carry the time at which they were really captured
    camera: CameraSpec | None = None
    station: StationSpec | None = None

    def without_items(self) -> "SourceSpec":
        """The same source for a use that needs only its joints, which is quicker for a camera."""
        return replace(self, camera=self.camera and replace(self.camera, finds_items=False))


def event_sources(sources: Iterable[SourceSpec]) -> list[SourceSpec]:
    """The sources that give events: all but the sensors of stations."""
    sources = list(sources)
    fused = {name for source in sources if source.station for name in source.station.sensors}
    return [source for source in sources if source.name not in fused]
