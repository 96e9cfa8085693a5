"""Whether a camera must stay in its place, and when that place is learned anew."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from engines.pose.health.mount import Mount
from engines.stages.spec import SourceSpec
from engines.work.site import Site

FIRST_SAVE_AFTER_S, SAVE_INTERVAL_S = 5.0, 3600.0  # on the camera's timeline


class Backgrounds(Protocol):
    """Keeps each live camera's background across restarts, which would otherwise hide a bump."""

    def save(self, camera: str, key: int, background: Mapping[str, Any]) -> None: ...
    def restore(self, camera: str, key: int, mount: Mount) -> None: ...


class Anchor:
    """Ties a camera to its place by its calibration and its station's, or by its zones and bins.

    When those are set up anew, the place in which the camera then hangs is the right one.
    """

    def __init__(
        self,
        source: SourceSpec,
        sources: Sequence[SourceSpec],
        mount: Mount,
        backgrounds: Backgrounds | None,
    ) -> None:
        assert source.camera
        self._name, self._mount, self._tilt_known = source.name, mount, mount.anchored
        stations = [s.station for s in sources if s.station and source.name in s.station.sensors]
        self._calibrations = "".join(station.calibration_version for station in stations)
        self._calibrations += source.camera.calibration_version
        self._backgrounds = backgrounds if source.origin == "live" else None
        self._key: int | None = None  # a checksum of what ties it; 0 if nothing does
        self._saved_at, self._interval = math.nan, FIRST_SAVE_AFTER_S

    def configure(self, site: Site) -> None:
        """Takes the zones and bins, at the start and after each reload."""
        bins = (entry for entry in site.bins if entry.applies_to(self._name))
        drawn = "".join(
            entry.model_dump_json(exclude_defaults=True)
            for entry in (*site.zones_of(self._name), *bins)
        )
        before, self._key = self._key, zlib.crc32((self._calibrations or drawn).encode())
        self._mount.anchored = bool(self._key) or self._tilt_known
        if before is None:
            if self._backgrounds and self._key:
                self._backgrounds.restore(self._name, self._key, self._mount)
        elif before != self._key:
            self._mount.accept()
            self._saved_at, self._interval = math.nan, FIRST_SAVE_AFTER_S

    def save_if_due(self, t: float) -> None:
        if not (self._backgrounds and self._key) or self._mount.may_have_moved:
            return
        if math.isnan(self._saved_at):
            self._saved_at = t
        if abs(t - self._saved_at) >= self._interval and (background := self._mount.save()):
            self._saved_at, self._interval = t, SAVE_INTERVAL_S
            self._backgrounds.save(self._name, self._key, background)
