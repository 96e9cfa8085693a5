"""A station of simulated sensors, and what fusing them costs."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from calibration.placement import Placement, Rig, rotation_from_angles
from calibration.poses import Poses
from edge.bench import pipelines
from edge.bench.harness import Row
from edge.bench.load import LOOP_S, ticks
from engines.dest.model import Model
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.simulation.worker import Worker
from nodes.files.station_calibration import StationFile
from nodes.source import Origin, Reading, Source
from nodes.station import Station

NAME = "station"
SPACING_M = 5.0  # between two people's places of work
NOISE_M = 0.01  # on each axis
TIMED_FRAMES = 200


def placement(sensor: int) -> Placement:
    """Where the sensor with this number stands. The first has the station's own frame."""
    return Placement(
        rotation_from_angles(70 * sensor, 0, 0), np.array([0.5 * sensor, -0.3 * sensor, 0.0])
    )


def seen_by(sensor: int, poses: Poses) -> Poses:
    """The same people in that sensor's own frame, with noise of its own."""
    place, random = placement(sensor), np.random.default_rng(sensor)
    xyz = (poses.xyz - place.position) @ place.rotation + random.normal(0, NOISE_M, poses.xyz.shape)
    return replace(poses, xyz=xyz.astype(np.float32))


def station_of(sensors: list[Source], folder: Path) -> Station:
    """A station of sensors that each give what is `seen_by` it, with a calibration in `folder`."""
    names, path = tuple(sensor.name for sensor in sensors), folder / f"{NAME}.json"
    path.write_text(StationFile.of(names, _rig(len(names))).model_dump_json(), "utf-8")
    station = Station(name=NAME, sources=names, calibration=path)
    return station.among(dict(zip(names, sensors, strict=True)))


class SimulatedSensor(Source):
    """One sensor's view of simulated people. Its `t` is the monotonic time at which it is due."""

    kind: Literal["simulated-sensor"] = "simulated-sensor"
    sensor: int
    people: int
    rate: float
    origin: ClassVar[Origin] = "simulated"

    def frames(self, seconds: float) -> list[Poses]:
        t, names = np.arange(0, seconds, 1 / self.rate), tuple(map(str, range(self.people)))
        work = [
            Worker(n).perform(t)[0] + np.array([SPACING_M * n, 0, 0]) for n in range(self.people)
        ]
        xyz = np.stack(work, axis=1).reshape(-1, *work[0].shape[1:])
        whole = seen_by(self.sensor, Poses(t.repeat(self.people), names * len(t), xyz))
        return [whole[row : row + self.people] for row in range(0, len(whole), self.people)]

    def stream(self) -> Iterator[Reading]:
        frames = self.frames(LOOP_S)
        frames += frames[-2:0:-1]  # and back again, so that nobody leaps
        for number, due in ticks(self.rate):
            yield replace(frames[number % len(frames)], t=np.full(self.people, due))


def measure(
    sensors: int, people: int, model: Model, runtime: str, seconds: float, scratch: Path
) -> Row:
    """Measures the latency through a real pipeline and Fusion's own time for a frame."""
    views = [
        SimulatedSensor(name=f"sensor-{n}", sensor=n, people=people, rate=model.card.rate)
        for n in range(sensors)
    ]
    row = {"sensors": sensors, "people": people, "fusion_ms": _fusion_ms(views)}
    station = station_of([*views], scratch)
    return row | pipelines.measure(views, model, runtime, seconds, stations=(station,))


def _rig(sensors: int) -> Rig:
    return Rig(tuple(map(placement, range(sensors))))


def _fusion_ms(views: list[SimulatedSensor]) -> float:
    fusion, spans = Fusion([view.name for view in views], _rig(len(views)), wait=1.0), []
    for frames in zip(*(view.frames(TIMED_FRAMES / view.rate) for view in views), strict=True):
        start = time.perf_counter()
        for sensor, frame in enumerate(frames):
            fusion.push(sensor, Detections.of(frame), frame.t[0])
        spans.append(time.perf_counter() - start)
    return round(1000 * float(np.median(spans)), 3)
