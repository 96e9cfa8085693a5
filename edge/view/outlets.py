"""Where a view goes: to a browser on this machine, or into a file."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import rerun as rr

from edge.view.file_server import serving
from edge.view.viewer_page import LOOPBACK, serving_viewer
from engines.disk.atomic import replacing
from engines.disk.private import private_opener
from engines.errors import InputError

log = logging.getLogger(__name__)

MAX_RELAY_MEMORY = "256MiB"  # for a browser that comes late; the oldest goes first
STOP_POLL_S = 0.2


@contextmanager
def open_outlet(file: Path | None, port: int, *, live: bool) -> Iterator[rr.RecordingStream]:
    """With no `file`, the page is on `port` and its data on the next, until Ctrl-C."""
    # A viewer pays for each chunk, so they are as large as the watcher's patience allows.
    chunks = rr.ChunkBatcherConfig(
        flush_tick=0.1 if live and not file else 2, flush_num_bytes=2**23
    )
    stream, complete = rr.RecordingStream("edge", batcher_config=chunks), threading.Event()
    with ExitStack() as stack:
        if file:
            _save(stream, file, stack, live)
        else:
            _check_ports(port)
            stack.enter_context(serving_viewer(port))
            data = _relay(stream, port + 1) if live else _spool(stream, port + 1, stack, complete)
            _announce(port, data)
        try:
            yield stream
        finally:
            stream.disconnect()
            complete.set()
        if not (file or live):
            log.info("the whole recording has been read; Ctrl-C ends the view")
            while True:  # signal.pause() misses a signal that comes just before it
                time.sleep(STOP_POLL_S)


def _save(stream: rr.RecordingStream, path: Path, stack: ExitStack, live: bool) -> None:
    """Saves the stream. A recording's view replaces a file only once it is complete.

    A live view is kept as far as it got, so it never replaces an existing file.
    """
    if path.suffix.lower() != ".rrd":
        raise InputError(f"--save {path}: Rerun opens a file whose name ends in .rrd")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if live or path.is_dir():
            open(path, "xb", opener=private_opener).close()
        else:
            path = stack.enter_context(replacing(path))
    except OSError as error:
        raise InputError(f"--save {path}: {error.strerror}; name another file") from error
    stream.save(path)


def _check_ports(port: int) -> None:
    for each in (port, port + 1):
        try:
            socket.create_server((LOOPBACK, each)).close()
        except OSError as error:
            raise InputError(
                f"port {each}: {os.strerror(error.errno or 0)}. The view takes --port and the one "
                "after it: choose another"
            ) from error


def _relay(stream: rr.RecordingStream, port: int) -> str:
    return stream.serve_relay(
        bind_ip=LOOPBACK, grpc_port=port, server_memory_limit=MAX_RELAY_MEMORY
    )


def _spool(
    stream: rr.RecordingStream, port: int, stack: ExitStack, complete: threading.Event
) -> str:
    """Serves the stream as a file, which the viewer opens at its start and not at its end."""
    file = Path(stack.enter_context(TemporaryDirectory(prefix="edge-view-")), "recording.rrd")
    stream.save(file)
    return stack.enter_context(serving(file, complete, LOOPBACK, port))


def _announce(port: int, data: str) -> None:
    query = f"{urlencode({'url': data})}&hide_welcome_screen&persist=0"
    print(f"http://{LOOPBACK}:{port}/?{query}", flush=True)
    tunnel = " ".join(f"-L {each}:{LOOPBACK}:{each}" for each in (port, port + 1))
    log.info("open that in a browser; from another machine, first: ssh %s THIS-BOX", tunnel)
