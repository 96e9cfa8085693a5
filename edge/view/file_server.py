"""Hands a browser one file, even while that is being written."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHUNK_BYTES = 2**20


@contextmanager
def serving(file: Path, complete: threading.Event, host: str, port: int) -> Iterator[str]:
    """Serves a file at a secret address, which it yields. A reply ends once `complete` is set."""
    secret = f"/{secrets.token_urlsafe(12)}/{file.name}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != secret:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")  # the page has another port
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.writelines(_follow_file(file, complete))

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{host}:{port}{secret}"
        finally:
            server.shutdown()


def _follow_file(path: Path, complete: threading.Event) -> Iterator[bytes]:
    with path.open("rb") as file:
        while not complete.is_set():
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
            complete.wait(0.2)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
