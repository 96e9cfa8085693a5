"""Formats figures and names for the page. What has no value is a dash."""

from collections.abc import Collection, Sequence
from datetime import datetime

from edge.report.rows import HOUR, Elapsed
from edge.view.words import as_words

MAX_LISTED = 3  # names in a sentence


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if (whole := round(seconds)) < HOUR:
        return f"{whole // 60} min {whole % 60:02} s"
    return "{:,} h {:02} min".format(*divmod(round(seconds / 60), 60))


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:,.1f}"


def share(part: float | None, whole: float = 1) -> str:
    return "–" if part is None or not whole else f"{part / whole:.1%}"


def percent(part: float | None) -> str:
    return "–" if part is None else f"{part:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    """Joins names as in a sentence, and counts those that would make it too long."""
    if len(names) > MAX_LISTED + 1:
        names = [*names[:MAX_LISTED], f"{len(names) - MAX_LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def clock(instant: Elapsed) -> str:
    minutes, seconds = divmod(int(instant.seconds), 60)
    return f"+{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def day(instant: datetime) -> str:
    return f"{instant:%a} {instant.day} {instant:%b}"


def moment(instant: datetime | Elapsed) -> str:
    """An instant as a sentence has it, such as "Mon 2 Mar, 06:00"."""
    return clock(instant) if isinstance(instant, Elapsed) else f"{day(instant)}, {instant:%H:%M}"


def period(since: datetime, until: datetime) -> str:
    """Such as "Mon 2 Mar 2026, 06:00 to 14:00". A short one has its seconds too."""
    form = "%H:%M:%S" if (until - since).total_seconds() < 600 else "%H:%M"
    first, last = (f"{day(at)} {at.year}, " for at in (since, until))
    return f"{first}{since:{form}} to {last * (last != first)}{until:{form}}"


class Wording:
    """Puts the names of actions into words where they stand among names that the site chose."""

    def __init__(self, actions: Collection[str]) -> None:
        self._words = {action: as_words(action) for action in actions}

    def step(self, name: str) -> str:
        """A step with no name of its own is named by its action."""
        return self._words.get(name, name)

    def alert(self, text: str) -> str:
        """An alert's text begins with its action, angle or step."""
        first, space, rest = text.partition(" ")
        return self.step(first) + space + rest
