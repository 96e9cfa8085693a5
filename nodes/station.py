"""One entry of the config's `stations`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr

from calibration.placement import Rig
from engines.errors import InputError
from engines.stages.spec import SourceSpec, StationSpec
from nodes.settings import ConfigPath
from nodes.source import Origin, Reading, Source, file_version

MAX_SENSORS = 16


class Station(Source):
    """Several sources that watch one place, as one source of people."""

    kind: Literal["station"] = "station"
    sources: tuple[str, ...] = Field(min_length=2, max_length=MAX_SENSORS)
    calibration: ConfigPath | None = None
    wait: float = Field(default=0.3, ge=0, le=5)  # seconds, for a live sensor that is late

    _sensors: tuple[Source, ...] = PrivateAttr(())

    @property
    def sensors(self) -> Sequence[Source]:
        """The sources that it names, once `among` has bound them."""
        return self._sensors

    def among(self, sources: Mapping[str, Source]) -> Station:
        """A copy that is bound to its sensors, which are among these sources."""
        bound = self.model_copy()
        bound._sensors = tuple(sources[name] for name in self.sources)
        return bound

    @property
    def origin(self) -> Origin:
        origins = {sensor.origin for sensor in self.sensors}
        return "live" if "live" in origins else "simulated" if "simulated" in origins else "replay"

    @cached_property
    def rig(self) -> Rig:
        from nodes.files.station_calibration import read_rig  # SciPy is slow to load

        if self.calibration is None:
            raise InputError(
                f"station {self.name} has no `calibration`: name a file, such as {self.name}.json, "
                f"and run 'edge calibrate --config FILE --station {self.name}'"
            )
        return read_rig(self.calibration, self.sensors)

    @property
    def spec(self) -> SourceSpec:
        station = StationSpec(self.sources, self.rig, self.wait, file_version(self.calibration))
        return replace(super().spec, station=station)

    def files(self) -> Sequence[Path]:
        return [path for sensor in self.sensors for path in sensor.files()]

    def check(self) -> None:
        _ = self.rig

    def stream(self) -> Iterator[Reading]:
        """Yields nothing: its sensors are captured, and the inference stage fuses them."""
        return iter(())


def sensor_names(stations: Iterable[Station]) -> frozenset[str]:
    """The sources that give no events of their own."""
    return frozenset(name for station in stations for name in station.sources)
