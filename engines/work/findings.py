"""Findings, which are work records that still lack their header, and saved state."""

from typing import Any

Finding = dict[str, Any]  # a record's `type`, its `t`, and the keys of that type
Saved = dict[str, Any]  # state that must outlive the process, as plain JSON


def seconds(span: float) -> float:
    """Rounds away the noise that subtracting two times leaves."""
    return round(span, 6)
