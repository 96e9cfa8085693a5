"""The two errors that a command shows as a message, with no traceback."""


class InputError(Exception):
    """Bad input or config. The message names the place and the cure; commands exit with 2.

    >>> try:
    ...     edge.analyze("missing.csv")
    ... except edge.InputError as error:
    ...     print(error)
    missing.csv: No such file or directory; give the path of a recording
    """


class PipelineError(Exception):
    """The pipeline could not give a whole result. Commands exit with 1."""
