"""Reports bad settings that were given as a command's flags or a function's keywords."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from engines.errors import InputError


@contextmanager
def option_errors(label: str = "{name}={value!r:.80}") -> Iterator[None]:
    """Turn a ValidationError into an InputError that shows the bad option as `label` has it."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).removesuffix("_kg")  # the flag for `load_kg` is --load
        name = name.replace("_", "-") if label.startswith("--") else name
        why = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{label.format(name=name, value=fault['input'])}: {why}") from error
