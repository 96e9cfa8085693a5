"""The error that gives a response an HTTP status of its own. Any other InputError is a 400."""

from engines.errors import InputError


class HttpError(InputError):
    """A request that is refused, with a message for the user."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
