"""What a config says of the place and its work, apart from the sensors that watch it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from engines.work.settings import MAX_ENTRIES, Work
from engines.work.zones import Zone


class Site(Work):
    """The zones, bins, procedures and rules."""

    zones: tuple[Zone, ...] = Field(default=(), max_length=MAX_ENTRIES)

    @staticmethod
    def of(fields: Mapping[str, Any]) -> Site:
        """The site that a whole config's keys describe."""
        return Site.model_validate({key: fields[key] for key in Site.model_fields if key in fields})

    def zones_of(self, source: str) -> tuple[Zone, ...]:
        return tuple(zone for zone in self.zones if zone.applies_to(source))

    def merged_over(self, recorded: Site, source: str) -> Site:
        """This site for `source`, with the recorded site's settings wherever it has none."""
        steps = self if self.bins or self.procedures or self.rules else recorded
        own = self.model_dump(include={"out_of_sight", "by_station"}, exclude_defaults=True)
        own |= {key: getattr(steps, key) for key in ("bins", "procedures", "rules")}
        own["zones"] = self.zones_of(source) or recorded.zones_of(source)
        own["ergonomics"] = self.ergonomics or recorded.ergonomics
        return recorded.model_copy(update=own)


# The site of each of a source's recordings, in order, by the Unix time at which it was started.
RecordedSites = Mapping[float, Site]
