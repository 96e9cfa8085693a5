"""What a live view says of its pipeline, so that a dead one never looks like a still worker."""

import time

from edge.display import printable
from engines.records import StatusMessage

SILENT_AFTER = 2.5  # seconds; a status comes once a second


def of_status(status: StatusMessage) -> str:
    troubles = [] if status["ready"] else ["THE PIPELINE IS NOT READY"]
    troubles += [
        f"{name}: {source['state'].replace('_', ' ').upper()}"
        + f" ({source['why']})" * bool(source["why"])
        for name, source in status["sources"].items()
        if source["state"] != "ok"
    ]
    return printable("; ".join(troubles) or "Live")


def of_silence(last_heard: float | None) -> str:
    """The notice for a pipeline that has not been heard since the Unix time `last_heard`."""
    if last_heard is None:
        return "NO PIPELINE ANSWERS: start one with edge run"
    clock = time.strftime("%H:%M:%S %Z", time.localtime(last_heard))
    return f"THE PIPELINE HAS STOPPED: nothing has come since {clock}"
