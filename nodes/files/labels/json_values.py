"""JSON, as a whole file or in a table's cell, checked against the form that a tool gives it."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from engines.errors import InputError
from nodes.files.labels.contents import document_bytes
from nodes.files.tables.rows import NOT_UTF8, Rows

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Form(BaseModel):
    """The part of a JSON object that is read. Its other keys are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def read_json(path: Path) -> Any:
    try:
        return json.loads(document_bytes(path))
    except InputError:
        raise
    except UnicodeError:
        raise InputError(f"{path}: {NOT_UTF8}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cut off or not JSON ({error}); export it again") from None


def validated(path: Path, form: type[T], value: Any, tool: str) -> T:
    try:
        return _adapter(form).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:80] or "its top"
        raise InputError(
            f"{path}: this is not as {tool} writes it ({where}: {fault['msg']}); export it again"
        ) from None


def json_cells(rows: Rows, column: int, form: type[T]) -> list[T]:
    values = []
    for row, cell in enumerate(rows.column(column)):
        try:
            values.append(_adapter(form).validate_python(json.loads(cell)))
        except (ValueError, RecursionError):
            cure = "this is not the JSON that the tool writes there; export it again"
            raise rows.fault(row, column, cure) from None
    return values
