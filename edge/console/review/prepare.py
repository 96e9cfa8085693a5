"""The job that makes a take ready for review."""

from pathlib import Path
from typing import Any

from edge.config import load_with_model
from edge.console.review.take import INFO, OUTLINES, VIDEO
from edge.console.task import Task


def prepare(task: Task, config: str, folder: str, read: dict[str, Any] | None) -> None:
    """Reads the take that `read` describes into the cache, if any, and makes the guesses."""
    from edge.console.review.extract import TakeExtractor
    from edge.console.review.guess import make_guesses

    (settings, model), cache = load_with_model(Path(config)), Path(folder)
    if read:
        TakeExtractor(task, model, settings, read).run()
        cache.mkdir(exist_ok=True)
        for name in (VIDEO, OUTLINES):
            (cache / name).unlink(missing_ok=True)
        for draft in sorted(task.scratch.iterdir(), key=lambda path: path.name == INFO):
            draft.replace(cache / draft.name)
    make_guesses(task, model, cache)
