"""Writes one file of a recording, in the form that format.py describes."""

import logging
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engines.disk.private import private_opener
from engines.pose.frame import Picture
from nodes.storage.recordings.format import HEADER, Header

if TYPE_CHECKING:
    from nodes.storage.recordings.footage import FootageEncoder

log = logging.getLogger(__name__)

CHUNK_BYTES = 64 * 1024  # after which what has been written is flushed
PICTURE_COMPRESSION_RATIO = 100  # a low guess at how many times smaller a picture is as H.264
MESSAGE_HEADER_BYTES = 31  # in MCAP
EVENT_SCHEMA = b'{"type":"object"}'


class RecordingFile:
    """One file of the series. Its pictures may come later, each camera's from its own thread."""

    def __init__(self, path: Path, header: Header) -> None:
        from mcap.writer import Writer

        self.path, self.id, self.opened = path, header.id, time.monotonic()
        self._file = open(self.path, "xb", opener=private_opener)  # noqa: SIM115
        self._writer, self._channels = Writer(self._file, chunk_size=CHUNK_BYTES), dict[str, int]()
        self._encoders: dict[str, FootageEncoder] = {}
        self._lock = threading.RLock()
        self._expected = 0  # bytes of the pictures that are still to come, before compression
        self._ending = False
        self._error: OSError | None = None  # from a camera's thread, for the next flush to raise
        self._writer.start()
        self._writer.add_metadata(HEADER, {"json": header.model_dump_json()})
        self._schema = self._writer.register_schema("edge.Event", "jsonschema", EVENT_SCHEMA)
        self.flush()

    @property
    def in_place(self) -> bool:
        """Whether the file is still at its path. A write to a deleted one would not fail."""
        opened = os.fstat(self._file.fileno())
        return self.path.exists() and os.path.samestat(self.path.stat(), opened)

    @property
    def is_finished(self) -> bool:
        return self._file.closed

    @property
    def size(self) -> int:
        """Its size in bytes, with an estimate for the pictures that are still to come."""
        return self._flushed + self._expected // PICTURE_COMPRESSION_RATIO

    def write(self, topic: str, unix: float, data: bytes) -> None:
        with self._lock:
            if topic not in self._channels:
                form = ("json", self._schema) if topic.startswith("action/") else ("msgpack", 0)
                self._channels[topic] = self._writer.register_channel(topic, *form)
            self._writer.add_message(self._channels[topic], int(unix * 1e9), data, int(unix * 1e9))
            self._unflushed += len(data) + MESSAGE_HEADER_BYTES
            if self._unflushed >= CHUNK_BYTES:
                self.flush()

    def expect_picture(self, topic: str, unix: float, raw: Picture) -> Callable[[Picture], None]:
        """Returns the function that writes this picture. The file stays open until then."""
        with self._lock:
            self._expected += raw.colour.nbytes
        return partial(self._write_picture, topic, unix)

    def flush(self) -> None:
        with self._lock:
            if self._error:
                raise self._error
            self._unflushed = 0
            self._writer.flush()
            self._flushed = self._file.tell()

    def finish(self) -> None:
        """Closes the file, now or after the last picture that it expects."""
        with self._lock:
            self._ending = True
            if self._expected:
                self._writer.flush()
            elif not self.is_finished:
                with self._file:
                    self._writer.finish()

    def _write_picture(self, topic: str, unix: float, picture: Picture) -> None:
        from nodes.storage.recordings.footage import FootageEncoder

        if topic not in self._encoders:
            self._encoders[topic] = FootageEncoder()
        try:
            try:
                self.write(topic, unix, self._encoders[topic].encode(picture))
            finally:
                with self._lock:
                    self._expected -= picture.colour.nbytes
                    if self._ending:
                        self.finish()
        except Exception as error:  # of the disk or the encoder; the camera's thread must go on
            if self._ending and not self._error:
                log.error("%s lacks its last pictures: %s", self.path, error)
            self._error = error if isinstance(error, OSError) else OSError(str(error))
