"""The types of the rows and cells of the report's tables."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

HOUR = 3600

Row = dict[str, Any]  # a name is a str, an instant a datetime or Elapsed, and no value is None


@dataclass(frozen=True)
class Elapsed:
    """An instant in a file, which has no date."""

    seconds: float  # since the file's first frame
    base: float  # where that frame lies on the report's timeline

    def timestamp(self) -> float:
        return self.base + self.seconds


def local(unix: float) -> datetime:
    return datetime.fromtimestamp(round(unix, 3)).astimezone()


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
