"""In which zone each action takes place."""

from collections.abc import Sequence
from typing import Any

from engines.work.zones import Zone


class Floor:
    """One source's zones. Where they overlap, the first wins."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self.zones = zones
        self.open: dict[str, dict[str, Any]] = {}  # by person: the starts with no end, oldest first

    def place(self, event: dict[str, Any]) -> dict[str, Any]:
        """A start is where the pelvis was as the action began, and an end is where its start is."""
        if event["kind"] == "end":
            return event | {"zone": self.open.pop(event["person"])["zone"]}
        at = event["position"]
        zone = next((zone.name for zone in self.zones if at and zone.holds(*at[:2])), None)
        self.open[event["person"]] = placed = event | {"zone": zone}
        return placed
