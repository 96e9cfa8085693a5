"""The ways in which ELAN writes a time."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodes.files.tables.rows import CLOCK

EDGES = ("Begin Time", "End Time", "Duration")  # each has a column for each chosen format
SMPTE = re.compile(r"(\d{1,9}):([0-5]\d):([0-5]\d)[:;]([0-4]\d)")  # the last part counts frames
STANDARDS = {"PAL": 25, "NTSC": 30, "PAL-50": 50}  # the frames that each counts in a second
SPREADSHEET_ROUNDING_S = 0.051  # seconds by which a time moves if a spreadsheet rounds it


class TimeFormat(NamedTuple):
    """A way to write a time: what ELAN calls it in a heading, and what its cells look like."""

    name: str
    pattern: re.Pattern[str]
    precision: float  # seconds


# In the order of ELAN's columns.
FORMATS = (
    TimeFormat("hh:mm:ss.ms", CLOCK, SPREADSHEET_ROUNDING_S),
    TimeFormat(
        "ss.msec", re.compile(r"\d{1,11}([.,]\d+)?([eE][+-]?\d\d?)?"), SPREADSHEET_ROUNDING_S
    ),
    TimeFormat("msec", re.compile(r"\d{1,14}"), SPREADSHEET_ROUNDING_S),
    TimeFormat("SMPTE", SMPTE, 1.01),  # while its standard is not known
)


def from_smpte(cells: list[str], standard: str) -> NDArray[np.float64]:
    """(cells,) seconds; NaN for what is no time code of that standard."""
    matches = (SMPTE.fullmatch(cell.strip()) for cell in cells)
    parts = np.array([match.groups() if match else ["nan"] * 4 for match in matches], float)
    hours, minutes, seconds, frames = parts.T
    minutes, rate = 60 * hours + minutes, STANDARDS[standard]
    count = np.where(frames < rate, (60 * minutes + seconds) * rate + frames, np.nan)
    if standard == "NTSC":  # drop-frame: each minute but the tenth leaves out two numbers
        return (count - 2 * (minutes - minutes // 10)) / 29.97
    return count / rate


def approximate_seconds(cell: str, format: TimeFormat) -> float:
    """Seconds, to within the format's precision, of a cell that has its pattern."""
    if format.name == "msec":
        return int(cell) / 1000
    parts = re.split("[:;]", cell.replace(",", "."))[:3]
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
