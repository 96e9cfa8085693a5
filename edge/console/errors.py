"""The errors that give a response more than its message. Any other InputError is a plain 400."""

from engines.errors import InputError
from engines.settings import Key


class HttpError(InputError):
    """A request that is refused, with a message for the user."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class FieldError(InputError):
    """A refusal that the page can show at a field. `why` is the message without its subject."""

    def __init__(self, field: Key, why: str, subject: str = "") -> None:
        super().__init__(f"{subject}: {why}" if subject else why)
        self.field, self.why = field, why
