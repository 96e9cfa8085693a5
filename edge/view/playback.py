"""A recording or a video as the messages that a pipeline publishes, computed in this process."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibration.camera import Mounting
from calibration.poses import Poses
from edge.view.feed import Message
from engines.dest.decoding.segmenter import Update
from engines.dest.model import Model
from engines.dest.recognizer import ActionRecognizer
from engines.dest.scorer import Scorer
from engines.pose.estimator import PoseEstimator
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame, Picture
from engines.progress import with_progress
from engines.runtimes import open_runtime
from engines.runtimes.selection import choose_runtime
from engines.stages.packet import SILENCE, Packet
from nodes.capture.cameras.source import CameraSource
from nodes.inference.camera import picture
from nodes.sink.debug_topics import joints_message
from nodes.storage.recordings.format import (
    Header,
    read_entries,
    read_footage,
    read_images,
    read_recorded_events,
)
from nodes.storage.recordings.series import in_order

Sent = tuple[str, Message, float]  # a topic's first word, the message, and its Unix time


class Playback:
    """Turns recordings and videos into a pipeline's messages."""

    def __init__(self, model: Model) -> None:
        self._card = model.card
        self._scorer = Scorer(model.card, open_runtime("numba", model))
        self._recognizers: dict[str, ActionRecognizer] = {}
        self._estimators: dict[str, PoseEstimator] = {}

    def play(self, files: Sequence[Path]) -> Iterator[Sent]:
        """A file goes on from the one before, until a mark says that its source broke off."""
        for file, header in in_order(files).items():
            yield "status", self._status(header.sources), header.started
            events = (
                ("action", event, event["time"] + event["seen"] - event["t"] + 1e-3)
                for event in read_recorded_events(file)
            )
            yield from heapq.merge(self._frames(file, header), events, key=lambda sent: sent[2])

    def play_film(self, film: CameraSource) -> Iterator[Sent]:
        """A video or a depth camera's take, whose own times stand for Unix time."""
        name, source = film.name, film.for_model(self._card.rate)
        yield "status", self._status([name]), 0.0
        estimator = PoseEstimator(film.choice, film.mounting, choose_runtime("auto")[0])
        recognizer = ActionRecognizer(self._card, self._scorer, name, source.lost_after)
        for frame in with_progress(source.stream(), "finding people", source.expected_frames()):
            if isinstance(frame, Frame):
                found = estimator.estimate(frame)
                steps, updates = recognizer.push(found.poses)
                packet = Packet(name, 0, frame.t, poses=found.poses, steps=steps)
                yield "joints", joints_message(packet, self._card), frame.t
                if frame.colour is not None:
                    shown = Picture(frame.t, frame.colour, found.poses.person, found.pixels)
                    yield "colour", {"source": name, "picture": shown}, frame.t
                for kind in ("depth", "axis") if found.view.has_depth else ():
                    yield kind, {"source": name, **picture(kind, found)}, frame.t
                yield from _events(name, updates)
        yield from _events(name, recognizer.push(None)[1])

    def _status(self, sources: Iterable[str]) -> Message:
        look_ahead = self._card.decoding.look_ahead / self._card.rate
        model = {"actions": self._card.actions, "look_ahead": look_ahead}
        return {"model": model, "sources": sources}

    def _frames(self, file: Path, header: Header) -> Iterator[Sent]:
        images = read_images(file) if header.mountings else iter(())
        # Each camera's pictures are in order, but one camera's may be stored later than another's.
        footage = {camera: read_footage(file, camera) for camera in header.mountings}
        image = next(images, None)
        pictures = {camera: next(own, None) for camera, own in footage.items()}
        for source, unix, mark, poses in read_entries(file):
            if mark == SILENCE and source in self._recognizers:
                self._recognizers[source].push(None)
            elif poses is None or source not in self._recognizers:
                self._scorer.forget(source)
                self._recognizers[source] = ActionRecognizer(
                    self._card, self._scorer, source, header.sources.get(source, 1.0)
                )
            if poses is None:
                continue
            for frame in _each_frame(poses):
                steps, _ = self._recognizers[source].push(frame)
                packet = Packet(source, 0, unix, poses=frame, steps=steps)
                yield "joints", joints_message(packet, self._card), unix
            if image and (image[0], image[1].t) == (source, poses.t[0]):
                yield from self._pictures(source, image[1], header.mountings[source], unix)
                image = next(images, None)
            if (shown := pictures.get(source)) and shown[1].t == poses.t[0]:
                yield "colour", {"source": source, "picture": shown[1]}, unix
                pictures[source] = next(footage[source], None)

    def _pictures(self, name: str, frame: Frame, mounting: Mounting, unix: float) -> Iterator[Sent]:
        if name not in self._estimators:
            self._estimators[name] = PoseEstimator(FinderChoice("ddskel"), mounting)
        estimate = self._estimators[name].estimate(frame)
        for kind in ("depth", "axis"):
            yield kind, {"source": name, **picture(kind, estimate)}, unix


def _events(source: str, updates: Sequence[Update]) -> Iterator[Sent]:
    for moment, _, changes in updates:
        for change in changes:
            who = {"source": source, "person": moment.person, "origin": "replay"}
            yield "action", {**change._asdict(), **who, "time": change.t}, change.seen


def _each_frame(poses: Poses) -> Iterator[Poses]:
    """A file's frames come many at a time."""
    cuts = (np.flatnonzero(np.diff(poses.t)) + 1).tolist()
    return (poses[first:end] for first, end in pairwise([0, *cuts, len(poses)]))
