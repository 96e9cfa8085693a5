"""A recording or a video as the messages that a pipeline publishes, computed in this process."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from calibration.poses import Poses
from edge.display import decided_at
from edge.replay.models import choose_models
from edge.view.feed import Message
from engines.dest.card import Card
from engines.dest.model import Model
from engines.pose.finders import FinderChoice
from engines.pose.frame import Picture
from engines.processor import Output, PacketProcessor
from engines.progress import with_progress
from engines.stages.spec import CameraSpec, SourceSpec
from engines.stages.topics import joints_message, picture
from engines.work.site import Site
from nodes.capture.cameras.source import CameraSource
from nodes.capture.recorded import RecordedSource, recorded_sources
from nodes.offline import process
from nodes.setups import recorded_site
from nodes.source import Cue, Reading
from nodes.storage.recordings.format import (
    Header,
    read_footage,
    read_images,
    read_recorded_events,
    read_recorded_work,
)
from nodes.storage.recordings.series import in_order, runs_of

Sent = tuple[str, Message, float]  # a topic's first word, the message, and its Unix time

DEPTH_TOPICS = ("depth", "axis")
EVENT_LAG_S = 1e-3  # puts an event after the frame that settled it


def play_recordings(files: Sequence[Path], model: str | None = None) -> Iterator[Sent]:
    """What was recorded, with scores from each file's model or `model`."""
    models = choose_models(model, None, files)[0]
    runs = (run.items() for run in runs_of(list(in_order(files))))
    parts = (part for run in runs for part in groupby(run, lambda file: models[file[1].started]))
    return (sent for own, headers in parts for sent in _play(dict(headers), own))


def play_film(film: CameraSource, model: Model, site: Site | None = None) -> Iterator[Sent]:
    """What a replay finds in a video or a depth camera's take. Its `t` stands for Unix time."""
    outputs = process([film], model, site)  # refuses a bad file before anything is drawn
    frames = film.for_model(model.card.rate).expected_frames()
    return _film_messages(film.name, model.card, with_progress(outputs, "finding people", frames))


def _film_messages(name: str, card: Card, outputs: Iterable[Output]) -> Iterator[Sent]:
    yield "status", _status(card, [name]), 0.0
    for output in outputs:
        for packet in output.packets:
            if (found := packet.estimate) and (frame := packet.frame):
                yield "joints", joints_message(packet, card), frame.t
                if frame.colour is not None:
                    shown = Picture(frame.t, frame.colour, found.poses.person, found.pixels)
                    yield "colour", {"source": name, "picture": shown}, frame.t
                for kind in DEPTH_TOPICS if found.view.has_depth else ():
                    yield kind, {"source": name, **picture(kind, found)}, frame.t
        yield from (("action", {**e.to_message(), "time": e.t}, e.seen) for e in output.events)
        items = (record for record in output.records if record["type"] == "item")
        yield from (("work", {**item, "time": item["t"]}, item["seen"]) for item in items)


class _FrameByFrame(RecordedSource):
    """A recording's source that gives one frame at a time, since the viewer draws every one."""

    def stream(self) -> Iterator[Reading]:
        unix = 0.0
        for reading in super().stream():
            if isinstance(reading, Poses):
                cuts = (np.flatnonzero(np.diff(reading.t)) + 1).tolist()
                for first, end in pairwise([0, *cuts, len(reading)]):
                    yield Cue(unix + float(reading.t[first] - reading.t[0]))
                    yield reading[first:end]
            else:
                unix = reading.unix if isinstance(reading, Cue) else unix
                yield reading


def _play(headers: Mapping[Path, Header], model: Model) -> Iterator[Sent]:
    """The messages of files that one sink wrote with one model, in the order of time."""
    sources = [_FrameByFrame(**dict(one)) for one in recorded_sources(list(headers), speed=None)]
    first, header = next(iter(headers.items()))
    status = _status(model.card, [source.name for source in sources])
    yield "status", status | {"site": recorded_site(header, first)}, header.started
    events = (
        ("action", event, decided_at(event) + EVENT_LAG_S)
        for file in headers
        for event in read_recorded_events(file)
    )
    items = (
        ("work", record, decided_at(record) + EVENT_LAG_S)
        for file in headers
        for record in read_recorded_work(file)
        if record["type"] == "item"
    )
    frames = (_frames(source, header, model) for source in sources)
    yield from heapq.merge(*frames, events, items, key=lambda sent: sent[2])


def _frames(source: RecordedSource, header: Header, model: Model) -> Iterator[Sent]:
    """One source's joints and scores, each frame followed by the pictures that were kept of it."""
    name, mounting = source.name, header.mountings.get(source.name)
    files = source.paths if mounting else ()
    colours = (shown for file in files for _, shown in read_footage(file, name))
    depths = (frame for file in files for camera, frame in read_images(file) if camera == name)
    colour, depth = next(colours, None), next(depths, None)
    if depth and mounting:
        camera = CameraSpec(FinderChoice("ddskel"), mounting, DEPTH_TOPICS)
        finder = PacketProcessor([SourceSpec(name, camera=camera)], None)
    packets = (p for output in process([source], model, work=False) for p in output.packets)
    for packet in packets:
        if not packet.poses:
            continue
        yield "joints", joints_message(packet, model.card), packet.unix
        if depth and depth.t == packet.poses.t[0]:
            for kind, shown in (finder.feed(name, depth).packets[0].pictures or {}).items():
                yield kind, {"source": name, **shown}, packet.unix
            depth = next(depths, None)
        if colour and colour.t == packet.poses.t[0]:
            yield "colour", {"source": name, "picture": colour}, packet.unix
            colour = next(colours, None)


def _status(card: Card, sources: Iterable[str]) -> Message:
    model = {"actions": card.actions, "look_ahead": card.decoding.look_ahead / card.rate}
    return {"model": model, "sources": sources}
