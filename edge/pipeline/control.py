"""Asks the pipeline that runs on this machine to reload, or to take a mark."""

import fcntl
import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgpack
import zmq

from edge.config import Config, ConfigError, load_with_model
from edge.pipeline.state_dir import is_locked, socket_folders
from engines.disk.atomic import replacing
from engines.errors import InputError, PipelineError
from nodes.sink.work.marks import inner_endpoint
from nodes.transport.curve import connect

# Files in the state_dir, which is all that a service with a private /tmp shares with its users.
REQUEST, ANSWER = "reload.request", "reload.answer"
REQUEST_TIMEOUT_S = 120.0  # a pipeline that is starting may be compiling
MARK_TIMEOUT_S = 10.0


class NotRunning(InputError):
    """No pipeline holds the config's journal."""

    def __init__(self, state_dir: Path) -> None:
        super().__init__(
            f"no pipeline is running with the journal in {state_dir}. Start it with `edge run`, or "
            "give the config that it was started with, as the user who started it"
        )


def request_reload(path: Path) -> list[str]:
    """Has the pipeline reload this config. Returns the changed keys that need a restart."""
    state_dir, name = load_with_model(path)[0].state_dir, uuid.uuid4().hex
    if not is_locked(state_dir):
        raise NotRunning(state_dir)
    try:
        with _exclusive_request(state_dir):
            write_shared_json(state_dir / REQUEST, {"id": name, "config": str(path.absolute())})
            answer = _await_answer(state_dir, name)
    except OSError as error:
        raise InputError(
            f"state_dir: {error}; make room, or run this as the user who runs the pipeline"
        ) from error
    if "error" in answer:
        message = f"{answer['error']}\nThe pipeline goes on as it was"
        if "key" in answer:
            raise ConfigError(message, tuple(answer["key"]), answer["why"])
        raise InputError(message)
    return list(answer["needs_restart"])


def send_mark(config: Config, source: str, key: str, value: Any) -> int:
    """Sends a mark, which needs no `marks` section or keys. Returns its seq once committed."""
    if not is_locked(config.state_dir):
        raise NotRunning(config.state_dir)
    endpoints = [inner_endpoint(folder) for folder in socket_folders(config.state_dir)]
    if config.marks and not config.marks.key:
        endpoints.append(config.marks.endpoint.replace("//*:", "//127.0.0.1:"))
    if not endpoints:
        raise InputError("the pipeline has a /tmp of its own: give its config a `marks` section")
    with connect(zmq.REQ, endpoints[0], None) as socket:
        socket.send(msgpack.packb({"source": source, "key": key, "value": value}))
        if not socket.poll(int(MARK_TIMEOUT_S * 1000)):
            raise PipelineError("the pipeline has not confirmed the mark; look at `edge top`")
        reply = msgpack.unpackb(socket.recv())
    if "error" in reply:
        raise InputError(reply["error"])
    return int(reply["seq"])


def write_shared_json(path: Path, content: dict[str, Any]) -> None:
    """Writes a file that another user can read, since one side may be root."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(content))
        draft.chmod(0o644)


@contextmanager
def _exclusive_request(state_dir: Path) -> Iterator[None]:
    """Admits one request at a time, and deletes its files afterwards."""
    folder = os.open(state_dir, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        try:
            yield
        finally:
            for name in (REQUEST, ANSWER):
                (state_dir / name).unlink(missing_ok=True)
    finally:
        os.close(folder)


def _await_answer(state_dir: Path, name: str) -> dict[str, Any]:
    began = time.monotonic()
    while is_locked(state_dir):
        with suppress(FileNotFoundError, ValueError):
            if (answer := dict(json.loads((state_dir / ANSWER).read_bytes())))["id"] == name:
                return answer
        if time.monotonic() - began > REQUEST_TIMEOUT_S and (state_dir / REQUEST).exists():
            raise PipelineError("the pipeline does not answer: it may be a replay")
        time.sleep(0.02)
    raise PipelineError("the pipeline stopped before it had taken up the config")
