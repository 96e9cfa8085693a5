"""Formats figures for the page. What has no value is a dash."""

from datetime import datetime

from markupsafe import Markup

from edge.report.figures import HOUR
from edge.report.rows import Elapsed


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


def clock(instant: datetime | Elapsed | None) -> str:
    if isinstance(instant, Elapsed):
        minutes, seconds = divmod(int(instant.seconds), 60)
        return f"+{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "–" if instant is None else f"{instant:%Y-%m-%d %H:%M:%S}"


def words(text: str | None) -> str:
    """Escapes a name, and lets the browser break its line after an underscore."""
    return Markup("_<wbr>").join((text or "–").split("_"))
