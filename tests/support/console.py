"""`edge console` as a real process, and requests to it as its own page makes them."""

import http.client
import json
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from edge.console.files import file_stamp
from edge.console.review.take import Take
from tests.support.pipeline import EDGE, until
from tests.support.ports import free_endpoint, free_port


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Console:
    def __init__(self, config, *flags, tls=None):
        """`tls` is the context with which to reach one that has a certificate."""
        self.config, self.folder, self.tls = config, config.with_suffix(".console"), tls
        self._log = config.with_suffix(".log")
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        command = [*EDGE, "console", "--config", config, "--port", self.port, *flags]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.printed = self.process.stdout.readline().strip()
        assert urlsplit(self.printed).hostname, self.log
        self._query, self._cookie = urlsplit(self.printed).query, None
        if self._query:
            self._cookie = self.ask("GET", f"/?{self._query}").headers["set-cookie"].split(";")[0]

    @property
    def log(self):
        return self._log.read_text()

    def address(self, page=""):
        """The address that lets a browser in, at a page such as `setup?tab=places`."""
        return f"{self.printed if self._query else f'{self.url}/'}#/{page}"

    def ask(self, method, path, body=None, headers=None, **query):
        """Unless the console has passwords, it is signed in with the token."""
        usual = {"X-Edge-Console": "1", "Content-Type": "application/json", "Cookie": self._cookie}
        headers = usual | (headers or {})
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        with closing(connection):
            connection.request(
                method,
                f"{path}?{urlencode(query)}" if query else path,
                body if body is None or isinstance(body, bytes) else json.dumps(body),
                {name: value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def call(self, method, path, body=None, status=200, **query):
        answer = self.ask(method, path, body, **query)
        assert answer.status == status, answer.body
        return answer.json

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def refusal(self, method, path, body=None, status=400, **query):
        return self.call(method, path, body, status, **query)["error"]

    def finish(self, path, part=lambda answer: answer):
        """Waits for a job."""
        job = until(
            lambda: (j := part(self.get(path)))["state"] not in ("waiting", "running") and j
        )
        assert job["state"] == "done", (job, self.log)
        return job

    def prepare(self, take):
        if not self.call("POST", f"/api/takes/{take}/prepare")["ready"]:
            self.finish(f"/api/takes/{take}/state", lambda state: state["job"])
        return self.get(f"/api/takes/{take}")

    def bring(self, path):
        return self.prepare(
            self.call("PUT", "/api/uploads", path.read_bytes(), name=path.name)["id"]
        )

    def lanes(self, take):
        return self.get(f"/api/takes/{take['id']}/labels")["lanes"]

    def edit(self, take, person, old, new, status=200):
        edit = {"person": person, "old": old, "new": new}
        return self.call("PATCH", f"/api/takes/{take['id']}/labels", edit, status)

    def draft(self, **changes):
        setup = self.get("/api/setup")
        kept = {key: setup[key] for key in ("revision", "record")}
        for key in ("zones", "bins", "procedures", "rules"):
            kept[key] = [entry | {"place": place} for place, entry in enumerate(setup[key])]
        return kept | {"sources": list(range(len(setup["sources"])))} | changes

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def close(self):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.process.kill()
        self.process.stdout.close()


def write_config(folder, text="sources: [{name: bench, kind: simulated}]\n"):
    usual = "state_dir: state\nruntime: numba\nhang_after: 30\n"
    (folder / "site.yaml").write_text(f"{usual}events:\n  endpoint: {free_endpoint()}\n{text}")
    return folder / "site.yaml"


def restore_take(stored, folder):
    """Copies a console's folder with one upload, as if it had always been in its new place.

    A take's id is made of its absolute path, and its stamp of its file's inode and time.
    """
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    (cached,) = (stored / "cache").iterdir()
    info = json.loads((cached / "about.json").read_text())
    path = folder / "uploads" / Path(info["path"]).name
    take = Take.from_info(info | {"path": path}, folder / "cache")
    (folder / "cache" / cached.name).rename(take.folder)
    moved = {cached.name: take.id, info["path"]: str(path)}
    moved[info["stamp"]] = file_stamp(path) or info["stamp"]
    for file in (*folder.glob("*.json"), *take.folder.glob("*.json")):
        for old, new in moved.items():
            file.write_text(file.read_text().replace(old, new))
    return take


@contextmanager
def serving(config, *flags, **options):
    with closing(Console(config, *flags, **options)) as console:
        yield console
        console.stop()
