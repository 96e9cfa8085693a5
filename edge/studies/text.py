"""Formats a study's figures for its page and its findings."""

from edge.report.page import text

MAX_PLAIN_S = 300  # a time study gives a cycle in seconds, and only a longer time in minutes


def duration(seconds: float | None) -> str:
    is_short = seconds is not None and seconds < MAX_PLAIN_S
    return f"{seconds:.1f} s" if is_short else text.duration(seconds)


def signed(seconds: float | None, digits: int = 2) -> str:
    if seconds is None:
        return "–"
    return f"{round(seconds, digits) + 0.0:+.{digits}f} s".replace("-", "−")
