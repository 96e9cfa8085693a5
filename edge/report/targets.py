"""What a site expects of its work: each procedure's takt, and when its shifts begin."""

from collections.abc import Mapping, Sequence
from typing import Any

USUAL_SHIFTS = ("06:00", "14:00", "22:00")


class Targets:
    """The takts and the shifts of a report."""

    def __init__(
        self,
        sites: Sequence[Mapping[str, Any]] = (),
        takt: float | None = None,
        shifts: Sequence[str] = (),
    ) -> None:
        """`sites` are configs as maps, of which the first with a value counts. A `takt` or
        `shifts` that is given here overrides them all."""
        self._takt = takt
        self._procedures = [one for site in sites for one in site.get("procedures", ())]
        given = next(filter(None, [shifts, *(site.get("shifts") for site in sites)]), ())
        self.shifts, self.are_shifts_assumed = sorted(set(given or USUAL_SHIFTS)), not given

    def takt(self, source: str, procedure: str) -> float | None:
        own = (
            one.get("takt")
            for one in self._procedures
            if one["name"] == procedure and one.get("source") in (None, source)
        )
        return self._takt or next(filter(None, own), None)
