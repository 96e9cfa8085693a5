"""A Numba parser for a table's plain numbers, which would otherwise dominate a replay's time."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

NEWLINE, SPACE, PLUS, MINUS, ZERO, NINE, A, E, N = b"\n +-09aen"
LOWER_CASE = 0x20
MAX_MANTISSA = 10**17  # those past this are below a float64's precision
POWERS = 10.0 ** np.arange(23)  # all that a float64 holds exactly


def read_decimals(
    text: str, rows: int, width: int, delimiter: str
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """(rows, width) numbers, NaN where empty, and for each column whether all its cells were read.

    Up to 15 digits give what `float` does. With more, the last bit may differ.
    """
    point = "," if delimiter != "," and "." not in text else "."
    data = np.frombuffer((text + "\n").encode(errors="replace"), np.uint8)
    numbers, plain = np.empty((rows, width)), np.ones(width, np.bool_)
    _scan(data, ord(delimiter), ord(point), numbers, plain)
    return numbers, plain


@njit(cache=True)
def _scan(data: NDArray, delimiter: int, point: int, numbers: NDArray, plain: NDArray) -> None:
    at = 0
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            numbers[row, column], at = _number(data, at, point)
            while data[at] != delimiter and data[at] != NEWLINE:
                plain[column] &= data[at] == SPACE
                at += 1
            at += 1


@njit(cache=True, inline="always")
def _number(data: NDArray, start: int, point: int) -> tuple[float, int]:
    """The number at `start` and where it ends, or NaN and `start`. `data` ends in a newline."""
    while data[start] == SPACE:
        start += 1
    at = start + (data[start] == MINUS or data[start] == PLUS)
    digits = count = exponent = 0
    fraction = False
    while ZERO <= data[at] <= NINE or (data[at] == point and not fraction):
        if data[at] == point:
            fraction = True
        elif digits < MAX_MANTISSA:
            digits, count, exponent = 10 * digits + data[at] - ZERO, count + 1, exponent - fraction
        elif not fraction:
            exponent += 1
        at += 1
    if not count:
        nan = data[start] | LOWER_CASE == N and data[start + 1] | LOWER_CASE == A
        return np.nan, start + 3 * (nan and data[start + 2] | LOWER_CASE == N)
    if data[at] | LOWER_CASE == E:
        sign, power = data[at + 1], 0
        at = first = at + 1 + (sign in (MINUS, PLUS))
        while ZERO <= data[at] <= NINE and power < 1000:
            power, at = 10 * power + data[at] - ZERO, at + 1
        if at == first:
            return np.nan, start
        exponent += -power if sign == MINUS else power
    if abs(exponent) >= len(POWERS):
        return np.nan, start
    value = digits / POWERS[-exponent] if exponent < 0 else digits * POWERS[exponent]
    return -value if data[start] == MINUS else value, at
