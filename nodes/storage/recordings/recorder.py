"""Writes recordings, on a thread of its own so that a slow disk never slows the live path."""

import json
import logging
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import msgpack
from pydantic import Field, field_validator

from calibration.poses import STANDARD
from engines.disk.private import make_private_folder, make_private_if_public
from engines.errors import InputError
from engines.pose.frame import Frame, Heads, Picture
from engines.records import EventMessage, RecordingStatus
from engines.records import Record as WorkMessage
from engines.stages.packet import Packet, unix_now
from nodes.settings import ConfigPath, Settings
from nodes.storage.journal import RESERVE_BYTES, free_bytes
from nodes.storage.recordings.file_writer import CHUNK_BYTES, RecordingFile
from nodes.storage.recordings.footage_writer import FootageWriter
from nodes.storage.recordings.format import GAP, Header, is_recording, pack_entry, read_header
from nodes.storage.recordings.series import first_name, number_in, numbered
from nodes.transport.packing import pack_frame

log = logging.getLogger(__name__)

FLUSH_INTERVAL_S = 0.5
MAX_QUEUED_BYTES = 64 * 2**20  # waiting for the disk; past this, frames are left out
RETRY_INTERVAL_S = 10.0  # once recording has stopped
PICTURE_WAIT_S = 1.0  # that a replay waits for room for a picture, before that is left out


class Record(Settings):
    """The config's `record` section."""

    path: ConfigPath
    enabled: bool = True
    rotate_mb: float = Field(default=256, gt=0)
    rotate_minutes: float = Field(default=60, gt=0)
    max_mb: float = Field(default=10_240, gt=0)  # for all the files; the oldest are deleted
    images: bool = False  # whether a camera's frames are kept too, beside its tracked joints
    blur_heads: bool = False  # in the colour images

    @field_validator("path")
    @classmethod
    def _is_mcap(cls, path: Path) -> Path:
        if not is_recording(path):
            raise ValueError("a recording's name ends in .mcap")
        return path

    @property
    def max_file_bytes(self) -> float:
        """The size at which a file is rotated. At least four fit into `max_mb`."""
        return min(self.rotate_mb, self.max_mb / 4) * 2**20

    @property
    def blurs_pictures(self) -> bool:
        return self.images and self.blur_heads

    def check(self) -> None:
        if self.blurs_pictures:  # now, so that the sink's first frame waits for nothing
            import_module("engines.privacy.heads")
        try:
            make_private_folder(self.path.parent)
        except OSError as error:
            raise InputError(f"record.path: {error}; choose another folder") from error

    def files(self) -> dict[int, Path]:
        """The series so far, oldest first: shift.mcap, shift.0001.mcap, and so on."""
        found = ((number_in(self.path, path), path) for path in self.path.parent.iterdir())
        return dict(sorted((number, path) for number, path in found if number is not None))


class QueuedMessage(NamedTuple):
    """A message that waits for the disk. A picture is compressed only later, for its own file."""

    topic: str
    unix: float
    data: bytes | Picture | Header  # a header begins a new file
    heads: Heads | None = None  # the tracker's, in the picture

    @property
    def size(self) -> int:
        if isinstance(self.data, Header):
            return 0
        return self.data.colour.nbytes if isinstance(self.data, Picture) else len(self.data)


class Recorder:
    """Queues packets and events, and writes them to a series of files."""

    def __init__(self, settings: Record, header: Header, *, only_files: bool = False) -> None:
        """Starts the thread. Sources that are `only_files` wait for pictures to be blurred."""
        self._settings, self._header = settings, header
        self._wait_for_room = PICTURE_WAIT_S if only_files else 0.0
        self._queue: deque[QueuedMessage] = deque()
        self._queued = self._written = 0  # bytes ever; each thread counts one of them
        self._gaps: set[str] = set()
        self._dropped = 0
        self._footage: dict[str, FootageWriter] = {}  # by topic
        self._file: RecordingFile | None = None
        self._unfinished: list[RecordingFile] = []  # earlier files that await their last pictures
        self._number = -1  # of the newest file, so that none is used twice even if all are deleted
        self._fault: str | None = None
        self._retry_at = 0.0
        self._closing, self._wake = False, threading.Event()
        self._progress = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def record(self, packet: Packet) -> None:
        topic = f"joints/{packet.source}/"
        if packet.poses and self._queued - self._written > MAX_QUEUED_BYTES:
            self._dropped += len(packet.poses)
            self._gaps.add(packet.source)
            return
        if packet.source in self._gaps:
            self._gaps.remove(packet.source)
            self._put(topic, packet.unix, pack_entry(Packet(packet.source, 0, packet.unix, GAP)))
        self._put(topic, packet.unix, pack_entry(packet))
        if packet.frame and self._queued - self._written > MAX_QUEUED_BYTES / 2:
            self._dropped += 1  # images go first, since a replay needs only the joints
        elif packet.frame:
            self._record_images(packet, packet.frame)

    def _record_images(self, packet: Packet, frame: Frame) -> None:
        if frame.depth is not None:
            depth = msgpack.packb(pack_frame(replace(frame, colour=None)))
            self._put(f"images/{packet.source}/", packet.unix, depth)
        if frame.colour is not None and (poses := packet.poses) and poses.pixels is not None:
            picture = Picture(frame.t, frame.colour, poses.person, poses.pixels[:, : len(STANDARD)])
            if (topic := f"video/{packet.source}/") not in self._footage:
                self._footage[topic] = FootageWriter(packet.source, blur=self._settings.blur_heads)
            if self._footage[topic].has_room(self._wait_for_room):
                self._put(topic, packet.unix, picture, packet.heads)
            else:
                self._dropped += 1

    def reconfigure(self, header: Header) -> None:
        """Begins a new file with this header, so that each file has one config."""
        self._put("", 0, header)

    def record_event(self, event: EventMessage | WorkMessage, stream: str = "action") -> None:
        if self._queued - self._written < 2 * MAX_QUEUED_BYTES:
            data = json.dumps(event).encode() if stream == "action" else msgpack.packb(event)
            self._put(f"{stream}/{event['source']}/", unix_now(), data)

    def flush(self, wait: float = 0, *, pictures: bool = True) -> bool:
        """Has all that is queued written now. Returns whether that took at most `wait` seconds.

        Pictures that are held back for blurring are not waited for, nor any without `pictures`.
        """
        deadline = time.monotonic() + wait
        self._wake.set()
        with self._progress:
            written = self._progress.wait_for(lambda: self._written == self._queued, wait)
        writers = self._footage.values() if pictures else ()
        return written and all(writer.flush(deadline - time.monotonic()) for writer in writers)

    def status(self) -> RecordingStatus:
        file, fault = self._file, self._fault
        return {
            "state": "stopped" if fault else "recording",
            "why": fault,
            "file": file.path.name if file else None,
            "dropped": self._dropped,
            "blur_error": next(filter(None, (one.fault for one in self._footage.values())), None),
        }

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        for writer in self._footage.values():
            writer.close()
        for writer in self._footage.values():
            writer.join()

    def _put(
        self, topic: str, unix: float, data: bytes | Picture | Header, heads: Heads | None = None
    ) -> None:
        self._queue.append(entry := QueuedMessage(topic, unix, data, heads))
        self._queued += entry.size
        if self._queued - self._written >= CHUNK_BYTES:
            self._wake.set()

    def _run(self) -> None:
        with suppress(OSError):  # the first write says what is wrong with the folder
            for path in self._settings.files().values():
                make_private_if_public(path)
        closing = False
        while not closing:
            self._wake.wait(FLUSH_INTERVAL_S)
            self._wake.clear()
            closing = self._closing
            entries = [self._queue.popleft() for _ in range(len(self._queue))]
            try:
                if time.monotonic() >= self._retry_at:
                    self._write(entries)
                if closing and self._file:
                    self._file.finish()
            except OSError as error:
                self._stop(error.strerror or str(error))
            headers = [entry.data for entry in entries if isinstance(entry.data, Header)]
            self._header = headers[-1] if headers else self._header  # even if none was written
            with self._progress:
                self._written += sum(entry.size for entry in entries)
                self._progress.notify()

    def _write(self, entries: list[QueuedMessage]) -> None:
        settings = self._settings
        make_private_folder(settings.path.parent)
        # More than the journal's reserve, so that recording cannot take that once it is released.
        if free_bytes(settings.path.parent) <= RESERVE_BYTES * (4 if self._fault else 1.25):
            raise OSError("the disk is full")
        file = self._file or self._open("")
        if not file.in_place:
            log.warning("%s has been deleted or moved; recording goes on in a new file", file.path)
            file = self._rotate(file)
        for topic, unix, data, heads in entries:
            if isinstance(data, Header):
                self._header = data
                file = self._rotate(file)
                continue
            old = time.monotonic() - file.opened > settings.rotate_minutes * 60
            with_its_joints = topic.startswith(("images/", "video/"))
            if (old or file.size > settings.max_file_bytes) and not with_its_joints:
                file = self._rotate(file)
            if isinstance(data, Picture):
                assert heads is not None
                self._footage[topic].put(data, heads, file.expect_picture(topic, unix, data))
            else:
                file.write(topic, unix, data)
        file.flush()

    def _rotate(self, file: RecordingFile) -> RecordingFile:
        file.finish()
        return self._open(file.id)

    def _open(self, follows: str) -> RecordingFile:
        """Opens the next file. `follows` is the id of the one that it continues with no gap."""
        self._unfinished = [p for p in (*self._unfinished, self._file) if p and not p.is_finished]
        self._delete_oldest()
        identity = {"id": uuid.uuid4().hex, "follows": follows, "started": unix_now()}
        number = max([self._number, *self._settings.files()]) + 1
        header = self._header.model_copy(update=identity)
        self._file = RecordingFile(numbered(self._settings.path, number), header)
        self._number, self._fault = number, None
        log.info("recording to %s", self._file.path)
        return self._file

    def _delete_oldest(self) -> None:
        """Deletes the oldest files of this series, and no others, to make room for one more."""
        settings = self._settings
        sizes = {path: path.stat().st_size for path in settings.files().values()}
        sizes |= {file.path: file.size for file in self._unfinished if file.path in sizes}
        room = settings.max_mb * 2**20 - settings.max_file_bytes - CHUNK_BYTES
        for path in list(sizes)[:-1]:  # the newest stays, and with it the numbering
            if sum(sizes.values()) > room:
                with suppress(InputError):
                    if first_name(read_header(path)) == settings.path.name:
                        path.unlink()
                        log.info("deleted %s, to stay within record.max_mb", path)
                del sizes[path]

    def _stop(self, why: str) -> None:
        if self._file:
            with suppress(OSError, ValueError):
                self._file.finish()
        if not self._fault:
            log.error("recording has stopped: %s", why)
        self._file, self._fault, self._retry_at = None, why, time.monotonic() + RETRY_INTERVAL_S
