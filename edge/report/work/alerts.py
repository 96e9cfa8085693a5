"""The report's tables of alerts."""

from collections.abc import Iterator

from edge.history.pairing import OpenAlerts
from edge.report.rows import Row, local
from engines.records import AlertRecord

NAME_KEYS = ("source", "person", "worker", "rule", "cause", "step", "text")


class Alerts:
    """Collects the alerts that were open at any time in a period."""

    def __init__(self, since: float, until: float) -> None:
        self._since, self._until, self._open = since, until, OpenAlerts()
        self._cleared: list[tuple[float, AlertRecord]] = []  # with the Unix time of the raising

    def add(self, alert: AlertRecord) -> None:
        raising = self._open.update(alert)
        if alert["state"] == "cleared":  # whose raising retention may have deleted
            raised = raising["time"] if raising else alert["time"] - alert["duration"]
            if raised < self._until and raised + alert["duration"] >= self._since:
                self._cleared.append((raised, alert))

    def each(self) -> Iterator[Row]:
        """Yields a row for each alert, the newest first."""
        still_open = ((alert["time"], alert) for alert in self._open if alert["time"] < self._until)
        for raised, alert in sorted([*self._cleared, *still_open], key=lambda one: -one[0]):
            seconds = float(alert["duration"]) if "duration" in alert else None
            yield {key: alert.get(key) for key in NAME_KEYS} | {
                "raised": local(raised),
                "cleared": None if seconds is None else local(raised + seconds),
                "seconds": seconds,
                "reason": alert.get("reason"),
            }

    def rules(self) -> Iterator[Row]:
        """Yields a row for each rule at each source, the most often broken first."""
        table: dict[tuple[str, ...], Row] = {}
        for alert in self.each():
            named = {key: alert[key] for key in ("source", "rule", "cause")}
            blank = {"alerts": 0, "standing": 0, "seconds": 0.0, "last_raised": alert["raised"]}
            row = table.setdefault(tuple(named.values()), named | blank)
            row["alerts"] += 1
            row["standing"] += alert["cleared"] is None
            row["seconds"] += alert["seconds"] or 0
        yield from sorted(table.values(), key=lambda row: -row["alerts"])
