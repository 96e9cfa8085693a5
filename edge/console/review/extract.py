"""Reads a take once, into the cached files that the page, the model and the training need."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD, Poses
from edge.config import Config
from edge.console.files import file_stamp, write_json
from edge.console.review import take
from edge.console.review.handling import HandlingCollector
from edge.console.review.take import MAX_DRAWN_RATE
from edge.console.review.video import VideoMuxer
from edge.console.task import Task
from edge.pipeline.configure import identify
from engines.dest.features.presence import MAX_LATENESS_S
from engines.dest.model import Model
from engines.errors import InputError
from engines.items.item import Item
from engines.pose.frame import Picture
from engines.stages.packet import Packet
from nodes.capture.recorded import recorded_sources
from nodes.capture.sources.file import FileSource
from nodes.offline import process
from nodes.source import Cue
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.footage import FootageEncoder
from nodes.storage.recordings.format import (
    Header,
    is_recording,
    pack_entry,
    read_coded_footage,
    read_entries,
    read_header,
    read_packed_inputs,
)

SOURCE = "take"  # the name of the one source in the cache's recordings of a plain file
MAX_LAG_S = 5.0  # by which one person's frames may be behind another's
SET_BACK = "The source's clock was set back here, so what follows is left out."


class TakeExtractor:
    """Writes a take's files into the task's scratch folder."""

    def __init__(self, task: Task, model: Model, config: Config, info: dict[str, Any]) -> None:
        self._task, self._model, self._config = task, model, config
        self._path, self._out = Path(info["path"]), task.scratch
        self._info: dict[str, Any] = {"stamp": file_stamp(self._path), "notes": [], **info}
        self._header = Header(
            model=identify(model), sources={SOURCE: 1.0}, undated=[SOURCE], config={}
        )
        self._people: dict[str, take.PersonInfo] = {}
        self._bodies: list[NDArray[Any]] = []
        self._start, self._end = math.inf, -math.inf
        self._video = VideoMuxer(self._out, self._people)
        self._handling, self._name = HandlingCollector(self._people), info["source"]

    def run(self) -> None:
        with closing(self._video), _recording(self._out / take.JOINTS, self._header) as write:
            for poses in self._read_recording() if is_recording(self._path) else self._read_file():
                if not self._info["notes"] and (kept := self._index(poses)):
                    write(pack_entry(Packet(SOURCE, 0, float(poses.t[0]), poses=poses[:kept])))
                    self._handling.add_hands(poses[:kept], self._name)
        if self._start > self._end:
            raise InputError(f"{self._path.name} holds no frame of this source")
        take.save_rows(self._out / take.BODIES, self._bodies, take.BODY_ROWS)
        found = {"start": self._start, "end": self._end, "people": list(self._people.values())}
        found |= {"video": self._video.info, "cameras": self._handling.write(self._out)}
        write_json(self._out / take.INFO, self._info | found)

    def _read_file(self) -> Iterator[Poses]:
        """Yields a file's joints, found in its images if need be, and keeps them as INPUTS.

        If the config plays the file, that source's tilt, axes and other settings apply.
        """
        played = self._config.source_playing(self._path)
        source = played or FileSource(name=SOURCE, path=self._path).parts()[0]
        source = source.for_model(rate := self._model.card.rate).model_copy(update={"speed": None})
        self._name = source.name
        self._info |= {"lost_after": source.lost_after, "offset": None}
        self._info["model_rate"] = rate if source.camera else None
        self._task.progress(
            "Getting ready to find people" if source.camera else "Reading the joints"
        )
        packets = (packet for output in process([source], None) for packet in output.packets)
        encoder, expected = FootageEncoder(), source.expected_frames()
        with _recording(self._out / take.INPUTS, self._header) as write:
            for count, packet in enumerate(packets):
                if packet.poses or packet.items is not None:  # the last items come with its STOP
                    write(pack_entry(packet))
                if packet.poses:
                    yield packet.poses
                self._add_items(packet.items)
                if (frame := packet.frame) and (found := packet.estimate):
                    share = count / expected if expected else None
                    self._task.progress("Finding people, hands and items", share)
                    if frame.colour is not None:
                        picture = Picture(frame.t, frame.colour, found.poses.person, found.pixels)
                        self._video.add(encoder.encode(picture), source.name)

    def _read_recording(self) -> Iterator[Poses]:
        """Copies one source of a recording, unchanged, to INPUTS, and yields its joints.

        The copy's header has no config, so the recording's own zones and rules reach no trial.
        """
        name, header, inputs = (
            self._info["source"],
            read_header(self._path),
            self._out / take.INPUTS,
        )
        length = max(self._path.stat().st_mtime - header.started, 1)
        narrowed = header.model_copy(update={"sources": {name: header.sources[name]}, "config": {}})
        with _recording(inputs, narrowed) as write:
            for unix, message in read_packed_inputs(self._path, name):
                self._task.progress("Reading the joints", (unix - header.started) / length)
                write(message)
        self._info |= {"lost_after": header.sources[name], "offset": _clock_offset(inputs, name)}
        for reading in recorded_sources([inputs], speed=None)[0].stream():
            if isinstance(reading, Poses):
                yield reading
            elif isinstance(reading, Cue):
                self._add_items(reading.items)
        if (header.config.get("record") or {}).get("images") and self._info["offset"] is not None:
            self._add_pictures(header, name)

    def _add_pictures(self, header: Header, name: str) -> None:
        """Adds a camera's pictures, or for a station those of its first camera that has any."""
        stations = {one["name"]: one["sources"] for one in header.config.get("stations") or ()}
        for camera in (one for one in stations.get(name, [name]) if one in header.mountings):
            self._task.progress("Reading the pictures")
            own = _clock_offset(self._path, camera) if camera != name else None
            for message in read_coded_footage(self._path, camera):
                shift = None if own is None else own - self._info["offset"]
                self._video.add(message, camera, shift)
            if self._video.info:
                return

    def _add_items(self, items: Sequence[Item] | None) -> None:
        if not self._info["notes"]:
            self._handling.add_items(items)

    def _index(self, poses: Poses) -> int:
        """Notes the people, labels and bodies. Returns the rows before the clock is set back."""
        seen, drawn, kept = np.ravel(np.isfinite(poses.xyz).any(axis=(1, 2))).tolist(), [], 0
        tolerance = min(self._info["lost_after"], MAX_LATENESS_S)  # as in the pipeline
        for row, (t, name) in enumerate(zip(poses.t.tolist(), poses.person, strict=True)):
            last = self._people[name]["end"] if seen[row] and name in self._people else None
            if t < self._end - MAX_LAG_S or (last is not None and t < last - tolerance):
                self._info["notes"].append(SET_BACK)
                break
            self._start, self._end, kept = min(self._start, t), max(self._end, t), row + 1
            if not seen[row] or (last is not None and t < last):
                continue
            if last is None:
                new = take.PersonInfo(name=name, index=len(self._people), start=t, end=t, labels=[])
                self._people[name] = new
            if last is None or math.floor(t * MAX_DRAWN_RATE) > math.floor(last * MAX_DRAWN_RATE):
                drawn.append(row)
            if poses.action:
                _extend_labels(self._people[name]["labels"], last, t, poses.action[row])
            self._people[name]["end"] = t
        indices = [self._people[poses.person[row]]["index"] for row in drawn]
        xyz = poses.xyz[drawn, : len(STANDARD)]
        self._bodies.append(take.make_rows(take.BODY_ROWS, poses.t[drawn], indices, xyz))
        return kept


@contextmanager
def _recording(path: Path, header: Header) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that adds a packed entry to a new recording of one source."""
    file = RecordingFile(path, header)
    yield partial(file.write, f"joints/{min(header.sources)}/", 0)
    file.finish()


def _clock_offset(path: Path, source: str) -> float | None:
    """Returns Unix time less `t` at a source's first frame in a recording, if it has one."""
    entries = read_entries(path, quiet=True, only=source)
    return next((entry.unix - float(entry.poses.t[0]) for entry in entries if entry.poses), None)


def _extend_labels(spans: list[list[Any]], before: float | None, t: float, action: str) -> None:
    """Adds one frame of a joints file's `action` column. `before` is the person's last frame."""
    continues = spans and spans[-1][1] == before
    if continues:
        spans[-1][1] = t if spans[-1][2] == action else t - 1e-7
    if action and not (continues and spans[-1][2] == action):
        spans.append([t, t, action])
