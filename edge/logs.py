"""Logs on standard error: for a terminal, for journald, or as JSON."""

import json
import logging
import os
import re
import sys

from edge.display import printable
from engines.errors import InputError

PACKAGES = ("edge", "nodes", "engines", "calibration")

# The password in a URL. One that was given in place of a path has lost one of its slashes.
_PASSWORD = re.compile(
    r"(?i)\b((?:rtsps?|https?|mqtts?):/+)(?:([^\s/:@]*:)\S*(?=@)|(\S*?(?:pass\w*|pwd|token)=)\S*)"
)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2\3***", text)


class TextFormatter(logging.Formatter):
    """Formats log records for a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return f"edge: {level}" + "\n".join(self.lines(record))

    def lines(self, record: logging.LogRecord) -> list[str]:
        """Return the record's lines. Breaks are escaped unless it is marked `multiline`."""
        message = (
            f"{node}: {record.getMessage()}"
            if (node := _node_name(record))
            else record.getMessage()
        )
        lines = message.split("\n") if hasattr(record, "multiline") else [message]
        if record.exc_info:
            lines += self.formatException(record.exc_info).split("\n")
        return [printable(without_passwords(line)) for line in lines]


class JournaldFormatter(TextFormatter):
    """Starts each line with its syslog priority, as sd-daemon(3) describes."""

    def format(self, record: logging.LogRecord) -> str:
        priority = {"DEBUG": 7, "INFO": 6, "WARNING": 4}.get(record.levelname, 3)
        return "\n".join(f"<{priority}>{line}" for line in self.lines(record))


class JsonFormatter(logging.Formatter):
    """Formats each log record as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": record.created,
            "level": record.levelname.lower(),
            "node": _node_name(record),
        }
        fields["message"] = without_passwords(record.getMessage())
        if record.exc_info:
            fields["traceback"] = without_passwords(self.formatException(record.exc_info))
        return json.dumps(fields)


FORMATTERS = {"text": TextFormatter, "journald": JournaldFormatter, "json": JsonFormatter}


def start_logging() -> None:
    form = os.environ.get("EDGE_LOG") or ("journald" if _goes_to_journald() else "text")
    handler = logging.StreamHandler()
    handler.setFormatter(FORMATTERS.get(form, TextFormatter)())
    log_to(handler)
    if form not in FORMATTERS:
        raise InputError(f"EDGE_LOG is {form!r}; set it to one of {', '.join(FORMATTERS)}")


def log_to(handler: logging.Handler) -> None:
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


def _goes_to_journald() -> bool:
    """Whether stderr is journald's stream. Children inherit the variable even if it is not."""
    if "JOURNAL_STREAM" not in os.environ:
        return False
    stream = os.fstat(sys.stderr.fileno())
    return os.environ["JOURNAL_STREAM"] == f"{stream.st_dev}:{stream.st_ino}"


def _node_name(record: logging.LogRecord) -> str | None:
    return None if record.processName == "MainProcess" else record.processName
