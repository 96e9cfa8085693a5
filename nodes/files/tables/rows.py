"""A few hundred rows of a table, and what their cells mean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from calibration.poses import MAX_NAME, is_name
from engines.errors import InputError
from nodes.files.tables.decimals import read_decimals

NO_VALUE = {"", "na", "n/a", "#n/a", "null", "none", "nil", "-", "-nan(ind)"}
CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)")  # 1:02:03.5 or 2:03.5
NOT_UTF8 = "this is not UTF-8 text; save it as UTF-8"

_UNDECODED = re.compile("[\udc80-\udcff]")
_BREAKS = re.compile(r"\s+", re.ASCII)
_INVISIBLE = "\xad\u200b\u200e\u200f\u2060\ufeff"  # but not the joiners, which are spelling
_MARGINS = _INVISIBLE + "".join(filter(str.isspace, map(chr, range(0x3001))))
_FORMULA = re.compile(r"'*[=+\-@]")
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0+$")
_TYPESET = str.maketrans({"−": "-", "\xa0": None, "\u202f": None})


def is_utf8(text: str) -> bool:
    """Whether text that `lines` has read was valid UTF-8 in its file."""
    return not _UNDECODED.search(text)


def appearance(name: str) -> str:
    """A key that is equal for names that look the same, whatever their spaces and hidden marks."""
    return " ".join(name.translate(dict.fromkeys(map(ord, _INVISIBLE))).split())


def spelled(action: str, known: dict[str, str]) -> str:
    """The first spelling of an action that `known` has met, ignoring case and hidden marks."""
    return known.setdefault(appearance(action).casefold(), action)


def as_text(name: str) -> str:
    """A name that a spreadsheet will not run as a formula. `Rows.texts` undoes it."""
    return "'" + name if _FORMULA.match(name) else name


@dataclass
class Rows:
    """A chunk of a table, with the line that each row came from."""

    path: Path
    header: Sequence[str]
    lines: Sequence[int]
    cells: Sequence[Sequence[str]]  # a row that was written short is short here

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.cells]

    def texts(self, column: int, spell: Callable[[str], str] = str) -> list[str]:
        """A column's cells, each trimmed, made one line and passed through `spell`."""
        cells, texts = self.column(column), {}
        for cell in dict.fromkeys(cells):
            text = _BREAKS.sub(" ", normalize("NFC", cell)).strip(_MARGINS)
            if text and not (is_utf8(text) and is_name(text)):
                cure = f"a name has at most {MAX_NAME} characters, and no control characters"
                raise self.fault(cells.index(cell), column, cure)
            texts[cell] = spell(text.removeprefix("'") if _FORMULA.match(text) else text)
        return [texts[cell] for cell in cells]

    def people(self, column: int) -> list[str]:
        """A column of people's names, with a spreadsheet's 1.0 turned back into 1."""
        return self.texts(column, lambda text: _WHOLE_NUMBER.sub(r"\1", text))

    def actions(self, column: int, known: dict[str, str]) -> list[str]:
        return self.texts(column, lambda text: spelled(text, known))

    def points(self, columns: Sequence[int], values: int = 3) -> NDArray[np.float64]:
        """(rows, points, values), from the `columns` of each point in turn, such as X, Y and Z."""
        xyz = self.numbers(columns).reshape(len(self), -1, values)
        ends = np.reshape(columns, (-1, values)).max(axis=1)
        for row in np.flatnonzero(self._row_widths() <= ends.max()).tolist():
            if np.isfinite(xyz[row, ends >= len(self.cells[row])]).any():
                raise InputError(
                    f"{self.path}:{self.lines[row]}: the row ends in the middle of a joint, so a "
                    "cell is missing or the file was cut off; mend or remove this line"
                )
        return xyz

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """(rows, columns), NaN where a cell is empty."""
        cells = [row[c] if c < len(row) else "" for row in self.cells for c in columns]
        return self._parse(cells, columns)

    def times(self, column: int) -> NDArray[np.float64]:
        """(rows,) seconds from a column with no empty cell. It may hold times such as 1:02:03.5."""
        cells = [_seconds(cell) if ":" in cell else cell for cell in self.column(column)]
        times = self._parse(cells, [column])[:, 0]
        for gap in np.flatnonzero(~np.isfinite(times))[:1]:
            raise self.fault(gap, column, "every row needs a number here")
        return times

    def fault(self, row: int, column: int, cure: str) -> InputError:
        name = "".join(self.header[column : column + 1])[:40] or column + 1
        cell = self.column(column)[row]
        cell, cure = cell[:40], cure if is_utf8(cell) else NOT_UTF8
        return InputError(f"{self.path}:{self.lines[row]}: column {name!r} holds {cell!r}; {cure}")

    def _row_widths(self) -> NDArray[np.int_]:
        return np.array([len(row) for row in self.cells])

    def _parse(self, cells: list[str], columns: Sequence[int]) -> NDArray[np.float64]:
        try:
            numbers = [float(cell or "nan") for cell in cells]
        except ValueError:
            comma = np.sign([cell.rfind(",") - cell.rfind(".") for cell in cells]).sum() > 0
            numbers = []
            for index, cell in enumerate(cells):
                try:
                    numbers.append(_number(cell, comma))
                except ValueError as cure:
                    row, place = divmod(index, len(columns))
                    raise self.fault(row, columns[place], str(cure)) from None
        return np.array(numbers).reshape(len(self), len(columns))


class PlainRows(Rows):
    """Lines of equally many cells and no quotes, which are read many times as fast."""

    def __init__(
        self, path: Path, header: Sequence[str], first: int, text: list[str], delimiter: str
    ) -> None:
        self.path, self.header, self.lines = path, header, range(first, first + len(text))
        self._text, self._delimiter, self._width = text, delimiter, text[0].count(delimiter) + 1

    @cached_property
    def cells(self) -> Sequence[Sequence[str]]:  # type: ignore[override]
        return [line.rstrip("\n").split(self._delimiter) for line in self._text]

    def column(self, column: int) -> list[str]:
        delimiter, after = self._delimiter, self._width - column
        if 0 < after <= column:
            return [line.rsplit(delimiter, after)[1].strip() for line in self._text]
        return [line.split(delimiter, column + 1)[column].strip() for line in self._text]

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        numbers, plain = read_decimals("".join(self._text), len(self), self._width, self._delimiter)
        return numbers[:, columns] if plain[[*columns]].all() else super().numbers(columns)

    def _row_widths(self) -> NDArray[np.int_]:
        return np.array([self._width])


def _seconds(cell: str) -> str:
    if not (clock := CLOCK.fullmatch(cell.strip())):
        return cell
    hours, minutes, seconds = clock.groups("0")
    return f"{3600 * int(hours) + 60 * int(minutes) + int(seconds[:2])}{seconds[2:]}"


def _number(cell: str, decimal_comma: bool) -> float:
    """Raises ValueError with the cure."""
    cell = cell.strip().translate(_TYPESET)
    if cell.casefold() in NO_VALUE:
        return np.nan
    point, group = ",." if decimal_comma else ".,"
    if group in cell and point not in cell:
        raise ValueError("the file mixes decimal points and commas; use one kind")
    try:
        return float(cell.replace(group, "").replace(point, "."))
    except ValueError:
        raise ValueError("put a number there, or leave it empty") from None
