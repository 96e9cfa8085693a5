"""Joints in an array or a DataFrame, read by the same code as those in a file."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SkipValidation

from calibration.poses import Poses
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints import arrays, joint_table
from nodes.files.joints.conversion import to_poses
from nodes.files.joints.detectors.deeplabcut import column_name
from nodes.files.joints.export import Export
from nodes.files.tables.rows import Rows
from nodes.files.tables.table import CHUNK, Table
from nodes.source import Origin, Reading, Source

if TYPE_CHECKING:
    import pandas as pd


class MemorySource(Source):
    """A source whose frames come from the calling program, and not from a file or a sensor."""

    kind: str = "memory"
    read: SkipValidation[Callable[[], Iterator[Poses]]] = lambda: iter(())

    @property
    def origin(self) -> Origin:
        return "replay"

    def stream(self) -> Iterator[Reading]:
        yield from self.read()


def read_joints(data: Any, hints: Hints) -> Iterator[Poses]:
    """Return the joints in an array or a DataFrame as standard Poses."""
    pandas = sys.modules.get("pandas")  # a caller who has a DataFrame has imported it
    if pandas and isinstance(data, pandas.DataFrame):
        return to_poses(_export_data_frame(data, hints), hints, "the DataFrame")
    array = as_array(data, "the array")
    return to_poses(arrays.export(lambda: array, hints, "the array"), hints, "the array")


def as_array(data: object, name: str) -> NDArray[Any]:
    """Return anything like an array of numbers as one. Masked values and None become NaN."""
    try:
        if isinstance(data, np.ma.MaskedArray):
            return np.ma.filled(data.astype(float), np.nan)
        array = np.asarray(data)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError, RuntimeError) as error:  # the last is a PyTorch tensor's
        raise InputError(f"{name} is no regular array of numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {array.dtype}: give numbers")
    return array


def _export_data_frame(frame: pd.DataFrame, hints: Hints) -> Export:
    export = joint_table.export(_DataFrameTable(frame), hints)
    if not export.names:
        raise InputError(
            "the DataFrame has no columns JOINT_x, JOINT_y and JOINT_z: name them so, or give "
            "its values as an array with `layout` and `rate`"
        )
    return replace(export, line=None)


class _DataFrameTable(Table):
    """A DataFrame in the place of a table's file. A named index, such as `t`, is a column too."""

    def __init__(self, frame: pd.DataFrame) -> None:
        indexes = [name for name in frame.index.names if name and name not in frame.columns]
        columns = [frame.index.get_level_values(name).to_series() for name in indexes]
        columns += [frame.iloc[:, place] for place in range(frame.shape[1])]
        self.path, self.line = Path("the DataFrame"), 1
        names = map(column_name, frame.columns) if frame.columns.nlevels > 2 else frame.columns
        self.header = [str(name).strip() for name in (*indexes, *names)]
        self._columns, self._length = [_values(column) for column in columns], len(frame)

    def chunks(self, at_least: int = 0, subheadings: bool = True) -> Iterator[Rows]:
        for first in range(0, self._length, CHUNK):
            columns = [column[first : first + CHUNK] for column in self._columns]
            yield _DataFrameRows(self.path, self.header, first, columns)


def _values(column: pd.Series) -> NDArray[Any]:
    """Return a column as floats, with times in seconds, or else as the text of each cell."""
    import pandas as pd

    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind == "f":
        return column.to_numpy(float, na_value=np.nan)
    return column.astype(object).where(column.notna(), "").map(str).to_numpy(object)


class _DataFrameRows(Rows):
    """Some rows of a DataFrame. Floats are taken as they are, and the rest are parsed as text."""

    def __init__(
        self, path: Path, header: Sequence[str], first: int, columns: Sequence[NDArray[Any]]
    ) -> None:
        self.path, self.header, self._columns = path, header, columns
        self.lines = range(first, first + len(columns[0]))

    def column(self, column: int) -> list[str]:
        return ["" if cell != cell else str(cell) for cell in self._columns[column].tolist()]

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        return np.column_stack([self._floats(column) for column in columns])

    def fault(self, row: int, column: int, cure: str) -> InputError:
        cell = self.column(column)[row] or "NaN"
        place = f"{self.path}, row {self.lines[row]}"
        return InputError(f"{place}: column {self.header[column]!r} holds {cell!r:.40}; {cure}")

    def _floats(self, column: int) -> NDArray[np.float64]:
        values = self._columns[column]
        return values if values.dtype == float else self._parse(values.tolist(), [column])[:, 0]

    def _row_widths(self) -> NDArray[np.int_]:
        return np.array([len(self.header)])
