"""Running `edge view` and `edge top`, and reading what a view has saved."""

import signal
import subprocess
from collections import defaultdict
from contextlib import contextmanager

from tests.support.pipeline import EDGE


@contextmanager
def running(*arguments, **options):
    process = subprocess.Popen([*EDGE, *map(str, arguments)], **options)
    try:
        yield process
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()


def timed(path):
    """For each entity and component of a Rerun file: its Unix times and values, in order."""
    from rerun.chunk import RrdReader

    found = defaultdict(list)
    for chunk in RrdReader(path).stream():
        batch = chunk.to_record_batch()
        if "time" in batch.column_names:
            times = batch["time"].cast("int64").to_pylist()
            for name in (name for name in batch.column_names if ":" in name):
                cells = zip(times, batch[name].to_pylist(), strict=True)
                found[chunk.entity_path, name] += [(t / 1e9, v) for t, v in cells if v is not None]
    return {key: sorted(cells, key=lambda cell: cell[0]) for key, cells in found.items()}


def drawn(path):
    return {key: [value for _, value in cells] for key, cells in timed(path).items()}
