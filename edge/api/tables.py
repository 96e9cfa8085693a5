"""Actions and work records as DataFrames, whose columns and dtypes do not depend on their rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    NamedTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from edge.history.pairing import PairedAction
from engines.records import RECORD_TYPES, Record, fields_of

if TYPE_CHECKING:
    import pandas as pd

ACTION_DTYPES: dict[str, Any] = {
    "source": str,
    "person": str,
    "action": str,
    "t": float,
    "duration": float,
    "time": float,
    "confidence": float,
    "counted": bool,
    "whole": bool,
    "duration_in_period": float,
    "zone": str,
    "bin": str,
    "x": float,
    "y": float,
    "z": float,
    "reason": str,
    "end_reason": str,
    "origin": str,
}
FIRST_COLUMNS = ("source", "person", "t", "duration", "time")
LAST_COLUMNS = ("worker", "origin", "type", "v", "journal", "seq", "epoch")
NULLABLE_DTYPES: dict[type, Any] = {float: float, str: str, int: "Int64", bool: "boolean"}


class Period(NamedTuple):
    """A span of Unix time, without its end."""

    since: float = -math.inf
    until: float = math.inf

    def holds(self, time: float) -> bool:
        return self.since <= time < self.until

    def overlaps(self, time: float, duration: float) -> bool:
        """Whether something that begins at `time` begins in the period or lasts into it."""
        return self.holds(time) or (time < self.since and self.seconds_of(time, duration) > 0)

    def seconds_of(self, time: float, duration: float) -> float:
        """How much of something that begins at `time` lies in the period, to a microsecond."""
        return round(min(duration, self.until - time) - max(self.since - time, 0.0), 6)


def action_table(actions: Sequence[PairedAction], period: Period) -> pd.DataFrame:
    return _table([_action_row(action, period) for action in actions], ACTION_DTYPES)


def work_table(records: Sequence[Record], record_type: str) -> pd.DataFrame:
    fields = fields_of(RECORD_TYPES[record_type])
    dtypes = {field.name: _dtype(field.type, field.required) for field in fields}
    own = [name for name in dtypes if name not in FIRST_COLUMNS + LAST_COLUMNS]
    ordered = {
        name: dtypes[name] for name in (*FIRST_COLUMNS, *own, *LAST_COLUMNS) if name in dtypes
    }
    return _table([record for record in records if record["type"] == record_type], ordered)


def row_table(rows: Sequence[Any], row_type: Any) -> pd.DataFrame:
    """Return NamedTuples of one type as a table."""
    dtypes = {name: _dtype(kind) for name, kind in get_type_hints(row_type).items()}
    return _table([row._asdict() for row in rows], dtypes)


def _action_row(action: PairedAction, period: Period) -> dict[str, object]:
    start, end = action.start, action.end
    position = (start and start["position"]) or [math.nan] * 3
    return {
        **action.event,
        **dict(zip("xyz", position, strict=True)),
        "t": action.t,
        "duration": action.duration,
        "time": action.time,
        "confidence": (end or action.event)["confidence"],
        "counted": action.is_counted and period.holds(action.time),
        "whole": action.is_counted and action.is_whole,
        "duration_in_period": period.seconds_of(action.time, action.duration),
        "bin": end and end.get("bin"),
        "reason": start and start["reason"],
        "end_reason": end and end["reason"],
    }


def _dtype(kind: Any, required: bool = True) -> Any:
    """Return the dtype for a declared key. Lists, maps and keys of several types are objects."""
    if get_origin(kind) is Literal:
        return str
    options = set(get_args(kind)) if get_origin(kind) in (Union, UnionType) else {kind}
    first, *others = options - {NoneType}
    if others or first not in NULLABLE_DTYPES:
        return object
    return first if required and NoneType not in options else NULLABLE_DTYPES[first]


def _table(rows: Sequence[Mapping[str, object]], dtypes: Mapping[str, Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(
        {
            name: pd.Series([row.get(name) for row in rows], dtype=dtype)
            for name, dtype in dtypes.items()
        }
    )
