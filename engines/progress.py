"""Progress bars, which go to standard error. Only a command draws them, and only on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_enabled = False


def enable_progress_bars() -> None:
    """Lets this process and its forks draw bars. The Python API never calls this."""
    global _enabled
    _enabled = True


def progress_bars() -> "Progress":
    """Returns bars that only `refresh` draws. They have no thread, so the process may fork."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # results then scroll by above the bars
        disable=not (_enabled and sys.stderr.isatty()),
    )


def with_progress(items: Iterable[Item], what: str, total: int | None) -> Iterator[Item]:
    """Yields the items, and shows a bar with the title `what`."""
    if not (_enabled and sys.stderr.isatty()):
        yield from items
        return
    with progress_bars() as bars:
        task = bars.add_task(what, total=total)
        for count, item in enumerate(items, 1):
            yield item
            bars.update(task, completed=count, refresh=count % 4 == 0)
