"""What a config says of the place and its work, apart from the sensors that watch it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from engines.work.settings import Work
from engines.work.zones import Zone

MOST_ZONES = 4096


class Site(Work):
    """The zones, bins, procedures and rules."""

    zones: tuple[Zone, ...] = Field(default=(), max_length=MOST_ZONES)

    @staticmethod
    def of(fields: Mapping[str, Any]) -> Site:
        """From a whole config's keys."""
        return Site.model_validate({key: fields[key] for key in Site.model_fields if key in fields})

    def zones_of(self, source: str) -> tuple[Zone, ...]:
        return tuple(zone for zone in self.zones if zone.source in (None, source))

    def over(self, recorded: Site, source: str) -> Site:
        """With what a recording of `source` had, wherever this one says nothing."""
        steps = self if self.bins or self.procedures or self.rules else recorded
        own = self.model_dump(include={"out_of_sight", "by_station"}, exclude_defaults=True)
        own |= {key: getattr(steps, key) for key in ("bins", "procedures", "rules")}
        own["zones"] = self.zones_of(source) or recorded.zones_of(source)
        own["ergonomics"] = self.ergonomics or recorded.ergonomics
        return recorded.model_copy(update=own)


# What each of a source's recordings had, in order, by the Unix time at which it was started.
RecordedSites = Mapping[float, Site]
