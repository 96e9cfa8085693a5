"""Serves Rerun's web viewer so that the browser contacts nothing but this machine.

As Rerun serves it, the page fetches a font from Google and may report usage. So its files are
copied out of Rerun's server once, and served from here without those links.
"""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import rerun as rr

from engines.disk.atomic import replacing_files
from engines.disk.cache import cache_folder
from engines.errors import PipelineError

LOOPBACK = "127.0.0.1"
PAGE = "index.html"
FILES = (PAGE, "re_viewer.js", "re_viewer_bg.wasm", "favicon.ico", "apple-touch-icon.png")
OUTSIDE_LINK = re.compile(rb'<link\b[^>]*\bhref="https?://[^>]*>')
# The browser refuses every other address, whatever the viewer's code asks for.
CONTENT_SECURITY_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: "
    f"http://{LOOPBACK}:* http://localhost:*"
)
# Rerun's own `analytics disable` would store a random id, and queue a report of that command.
ANALYTICS_OFF = {
    "analytics_enabled": False,
    "analytics_id": "0" * 32,
    "metadata": {},
    "config_file_path": "",
    "data_dir_path": "",
}


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        with suppress(ConnectionError):
            super().do_GET()

    def end_headers(self) -> None:
        self.send_header("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        self.send_header("Cache-Control", "no-cache")  # an upgrade changes the files, not the names
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving_viewer(port: int) -> Iterator[None]:
    """Serves the viewer on loopback, on a `port` that must be free."""
    folder = cache_folder(f"rerun-{rr.__version__}")
    if not all((folder / name).exists() for name in FILES):
        _fill_cache(folder, port)
    with ThreadingHTTPServer((LOOPBACK, port), partial(_Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _fill_cache(folder: Path, port: int) -> None:
    """Uses a child process, since Rerun's server cannot be stopped."""
    with TemporaryDirectory(prefix="edge-view-") as home, replacing_files(folder) as drafts:
        Path(home, "rerun").mkdir()
        Path(home, "rerun", "analytics.json").write_text(json.dumps(ANALYTICS_OFF))
        done = subprocess.run(
            [sys.executable, "-m", __name__, drafts, str(port)],
            env=os.environ | {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home},
            capture_output=True,
            errors="replace",
        )
        if done.returncode:
            why = done.stderr.strip().rpartition("\n")[2]
            raise PipelineError(f"Rerun's viewer cannot be copied to {folder} ({why})")


def _copy_from_rerun(folder: Path, port: int) -> None:
    rr.serve_web_viewer(bind_ip=LOOPBACK, web_port=port, open_browser=False)
    for name in FILES:
        with build_opener(ProxyHandler({})).open(f"http://{LOOPBACK}:{port}/{name}") as reply:
            content = reply.read()
        (folder / name).write_bytes(OUTSIDE_LINK.sub(b"", content) if name == PAGE else content)


if __name__ == "__main__":
    _copy_from_rerun(Path(sys.argv[1]), int(sys.argv[2]))
