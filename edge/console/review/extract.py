"""Reads a take once, into the forms that the page, the model and the training need."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.poses import STANDARD, Poses
from edge.config import Config
from edge.console.files import stamp, write_json
from edge.console.review.film import Film
from edge.console.review.take import ABOUT, BODIES, BODY_ROWS, JOINTS, make_rows, save_rows
from edge.console.task import Task
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.errors import InputError
from engines.pose.estimator import PoseEstimator
from engines.pose.frame import Frame, Picture
from engines.runtimes.selection import choose_runtime
from engines.stages.packet import Packet
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.source import CameraSource
from nodes.capture.takes import Hints, is_filmed, read_poses
from nodes.source import Source
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.footage import FootageEncoder
from nodes.storage.recordings.format import (
    Header,
    is_recording,
    pack_entry,
    read_coded_footage,
    read_entries,
    read_header,
)

DRAWN_RATE = 20  # frames a second, at most
BATCH = 128  # entries
OUT_OF_ORDER = 5.0  # seconds by which one person's frames may be behind another's


class Extraction:
    """Writes a take's files into the task's scratch folder."""

    def __init__(self, task: Task, model: Model, config: Config, about: dict[str, Any]) -> None:
        self._task, self._model, self._about = task, model, about
        self._path, self._out = Path(about["path"]), task.scratch
        played = (s for s in config.sources if getattr(s, "path", None) == self._path)
        self._source: Source | None = next(played, None)  # whose tilt, axes and so on then apply
        self._people: dict[str, dict[str, Any]] = {}
        self._bodies: list[NDArray[Any]] = []
        self._start, self._end, self._lost_after = math.inf, -math.inf, 1.0
        self._offset: float | None = None  # Unix time less the take's
        self._film = Film(self._out, self._people)

    def run(self) -> None:
        read_at, notes = stamp(self._path), []
        header = Header(model=identify(self._model), sources={"take": 1.0}, config={})
        joints = RecordingFile(self._out / JOINTS, header)
        with closing(self._film):
            for poses in filter(len, self._read()):
                if kept := self._note(poses):
                    entry = pack_entry(Packet("take", 0, float(poses.t[0]), poses=poses[:kept]))
                    joints.write("joints/take/", 0, entry)
                if kept < len(poses):
                    notes.append(
                        "The source's clock was set back here, so what follows is left out."
                    )
                    break
            if is_recording(self._path) and self._offset is not None:
                self._add_pictures(self._offset)
        joints.finish()
        if self._start > self._end:
            raise InputError(f"{self._path.name} holds no frame of this source")
        save_rows(self._out / BODIES, self._bodies, BODY_ROWS)
        found = {"stamp": read_at, "start": self._start, "end": self._end, "notes": notes}
        found |= {"offset": self._offset, "lost_after": self._lost_after}
        found |= {"people": list(self._people.values()), "video": self._film.about}
        write_json(self._out / ABOUT, self._about | found)

    def _read(self) -> Iterator[Poses]:
        path, source = self._path, self._source
        self._lost_after = source.lost_after if source else self._lost_after
        if is_recording(path):
            return self._recorded()
        if is_filmed(path):
            own = source if isinstance(source, CameraSource) else None
            return self._filmed(own or filmed("camera", path, Hints(), None))
        self._task.progress("Reading the joints")
        return read_poses(path, source if isinstance(source, Hints) else Hints(), labels=False)

    def _recorded(self) -> Iterator[Poses]:
        """A live recording has an entry for each frame, and a batch is quicker."""
        source, batch = self._about["source"], list[Poses]()
        self._lost_after = read_header(self._path).sources[source]
        began, ended = self._about["started"], self._path.stat().st_mtime
        for entry in read_entries(self._path, quiet=True, only=source):
            if not (poses := entry.poses):
                continue
            if self._offset is None:
                self._offset = entry.unix - float(poses.t[0])
            if batch and (
                len(batch) == BATCH or len(poses) > BATCH or poses.extra != batch[0].extra
            ):
                self._task.progress(
                    "Reading the joints", (entry.unix - began) / max(ended - began, 1)
                )
                yield Poses.join(batch)
                batch = []
            batch.append(poses)
        if batch:
            yield Poses.join(batch)

    def _add_pictures(self, offset: float) -> None:
        """A station has those of its first camera, whose clock and track numbers are its own."""
        header, source = read_header(self._path), self._about["source"]
        stations = {one["name"]: one["sources"] for one in header.config.get("stations") or ()}
        cameras = (name for name in stations.get(source, [source]) if name in header.mountings)
        for camera in cameras if (header.config.get("record") or {}).get("images") else ():
            self._task.progress("Reading the pictures")
            shift = None
            for entry in (
                read_entries(self._path, quiet=True, only=camera) if camera != source else ()
            ):
                if entry.poses:
                    shift = entry.unix - float(entry.poses.t[0]) - offset
                    break
            for message in read_coded_footage(self._path, camera):
                self._film.add(message, shift)
            if self._film.about:
                return

    def _filmed(self, source: CameraSource) -> Iterator[Poses]:
        self._task.progress("Getting ready to find people")
        source = source.for_model(self._model.card.rate).model_copy(update={"speed": None})
        source.check()
        estimator = PoseEstimator(source.choice, source.mounting, choose_runtime("auto")[0])
        encoder, expected = FootageEncoder(), source.expected_frames()
        for count, frame in enumerate(source.stream()):
            if isinstance(frame, Frame):
                self._task.progress("Finding people", count / expected if expected else None)
                found = estimator.estimate(frame)
                yield found.poses
                if frame.colour is not None:
                    picture = Picture(frame.t, frame.colour, found.poses.person, found.pixels)
                    self._film.add(encoder.encode(picture))

    def _note(self, poses: Poses) -> int:
        """Returns how many rows come before any in which time runs back."""
        seen, drawn, kept = np.ravel(np.isfinite(poses.xyz).any(axis=(1, 2))).tolist(), [], 0
        for row, (t, name) in enumerate(zip(poses.t.tolist(), poses.person, strict=True)):
            person = self._people.get(name)
            if t < self._end - OUT_OF_ORDER or (person and seen[row] and t < person["end"]):
                break
            self._start, self._end, kept = min(self._start, t), max(self._end, t), row + 1
            if not seen[row]:
                continue
            if not person or math.floor(t * DRAWN_RATE) > math.floor(person["end"] * DRAWN_RATE):
                drawn.append(row)
            if not person:
                person = {"name": name, "index": len(self._people), "start": t, "labels": []}
                self._people[name] = person
            if poses.action:
                _note_label(person["labels"], person.get("end"), t, poses.action[row])
            person["end"] = t
        indices = [self._people[poses.person[row]]["index"] for row in drawn]
        xyz = poses.xyz[drawn, : len(STANDARD)]
        self._bodies.append(make_rows(BODY_ROWS, poses.t[drawn], indices, xyz))
        return kept


def _note_label(spans: list[list[Any]], before: float | None, t: float, action: str) -> None:
    """From a joints file's own `action` column."""
    goes_on = spans and spans[-1][1] == before
    if goes_on:
        spans[-1][1] = t if spans[-1][2] == action else t - 1e-7
    if action and not (goes_on and spans[-1][2] == action):
        spans.append([t, t, action])
