"""The ids that a page gives its edits, so that one which is sent twice is made once."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

MAX_EDIT_IDS = 200  # that are remembered

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{1,32}$")]


def with_id(ids: Sequence[str], new: str) -> tuple[str, ...]:
    return (*ids, new)[-MAX_EDIT_IDS:]
