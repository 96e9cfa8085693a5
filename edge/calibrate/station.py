"""A station's calibration, from one person who moves about in it."""

import json
import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.placement import Rig
from edge.config import load_config
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.extras import extra
from engines.fusion.alignment.offline import align
from engines.fusion.detections import Detections
from engines.fusion.motion import SAMPLE_HZ
from engines.fusion.registration import MAX_TRACE_S, Registration, register
from nodes.capture.detections import read_detections
from nodes.files.calibration_text import is_toml
from nodes.files.camera_toml import as_toml
from nodes.files.station_calibration import StationFile
from nodes.source import Source
from nodes.station import Station

log = logging.getLogger(__name__)

APPEARANCE_TIMEOUT_S = 60.0  # for someone to walk into the view of live sensors


def calibrate(config: Path, name: str, seconds: float, out: Path | None, as_json: bool) -> None:
    settings = load_config(config)
    station = _named(name, settings.stations, config)
    out = out or station.calibration or config.parent / f"{name}.json"
    if not 0 < seconds <= MAX_TRACE_S:
        raise InputError(f"--duration {seconds:g}: give seconds above 0, and up to {MAX_TRACE_S:g}")
    if is_toml(out) and station.calibration and is_toml(station.calibration):
        _align(station, seconds, settings.runtime, out, as_json)
        return
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: edge writes a .json file, so name one with --out")
    with extra("camera"):
        import matplotlib  # noqa: F401 (so that nobody walks about in vain)

    logs = _record(station.sensors, seconds, settings.runtime)
    found = register(station.sources, [one.detections() for one in logs])
    rig = _with_delays(found.rig, logs) if station.origin != "replay" else found.rig
    stored = StationFile.of(station.sources, rig)
    with _writing(out) as draft:
        _draw(station.sources, found, out.with_suffix(".png"))
        draft.write_text(stored.model_dump_json(exclude_none=True, indent=2) + "\n", "utf-8")
    log.info("wrote %s; check it against the plan in %s", out, out.with_suffix(".png"))
    if out != station.calibration:
        log.info("to use it, give that file as the station's 'calibration'")
    if as_json:
        worst = max(entry.error for entry in stored.sensors.values())
        summary = {"error": worst, "overlap": min(found.overlaps)}
        print(json.dumps(stored.model_dump(exclude_none=True) | summary))
        return
    for sensor, one, overlap in zip(station.sources, rig.placements, found.overlaps, strict=True):
        print(f"{sensor}: {one.describe()}, from {overlap:.0f} s of overlap")


def _align(station: Station, seconds: float, runtime: str, out: Path, as_json: bool) -> None:
    """Writes another program's calibration again, in metres with Z up."""
    assert station.calibration
    if out.resolve() == station.calibration.resolve():
        raise InputError(
            f"{out} is never overwritten: with --out, name another .toml for its cameras in metres "
            "with Z up, or a .json to place them anew"
        )
    stated, sensors = station.rig, []
    for one in _record(station.sensors, seconds, runtime):
        seen = one.detections()
        lag = 0.0 if station.origin == "replay" else one.min_lag  # live clocks start apart
        sensors.append(replace(seen, t=seen.t + lag))
    rig = align(station.sources, stated, sensors)
    with _writing(out) as draft:
        draft.write_text(as_toml(station.sources, rig), "utf-8")
    log.info("wrote %s; to use it, give that file as the station's 'calibration'", out)
    if as_json:
        print(StationFile.of(station.sources, rig).model_dump_json(exclude_none=True))
        return
    for name, placement in zip(station.sources, rig.placements, strict=True):
        print(f"{name}: {placement.describe()}")


@contextmanager
def _writing(out: Path) -> Iterator[Path]:
    try:
        with replacing(out, private=False) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose another place with --out") from error


def _named(name: str, stations: Sequence[Station], config: Path) -> Station:
    known = {station.name: station for station in stations}
    if name not in known:
        cure = f"give one of {', '.join(known)}" if known else "list it under `stations`"
        raise InputError(f"{config} has no station {name!r}: {cure}")
    return known[name]


class _SensorLog:
    """What one sensor has seen so far."""

    def __init__(self, source: Source) -> None:
        self.source, self._parts = source, list[Detections]()
        self.appeared = math.inf  # when it first saw someone
        self.min_lag = math.inf  # the least of arrival minus `t`

    def fill(self, runtime: str, stop: threading.Event) -> None:
        with closing(read_detections(self.source, runtime, self._note_arrival)) as feed:
            for seen in feed:
                if stop.is_set():
                    return
                if seen:
                    self._parts.append(seen)
                    if self.appeared == math.inf and np.isfinite(seen.xyz).any():
                        self.appeared = time.monotonic()

    def detections(self) -> Detections:
        if not self._parts:
            raise InputError(f"{self.source.name} sent nothing: check it with 'edge doctor'")
        return Detections.join(self._parts)

    def _note_arrival(self, t: float) -> None:
        self.min_lag = min(self.min_lag, time.monotonic() - t)


def _record(sensors: Sequence[Source], seconds: float, runtime: str) -> list[_SensorLog]:
    """Reads recordings whole, and live sensors for `seconds` from when two see someone."""
    recorded = all(sensor.origin == "replay" for sensor in sensors)
    if recorded:
        sensors = [sensor.model_copy(update={"speed": None}) for sensor in sensors]
    logs, stop = [_SensorLog(sensor.for_model(SAMPLE_HZ)) for sensor in sensors], threading.Event()
    for one in logs:
        one.source.check()
    if not recorded:
        log.info("walk about and move your arms for %g s, where the sensors' views meet", seconds)
    deadline = time.monotonic() + APPEARANCE_TIMEOUT_S
    with ThreadPoolExecutor(len(logs)) as threads:
        jobs = [threads.submit(one.fill, runtime, stop) for one in logs]
        try:
            while not all(job.done() for job in jobs):
                began = sorted(one.appeared for one in logs)[1]
                over = time.monotonic() > (began + seconds if began < deadline else deadline)
                if (over and not recorded) or any(job.done() and job.exception() for job in jobs):
                    break
                time.sleep(0.05)
        finally:
            stop.set()
    for job in jobs:
        job.result()
    return logs


def _with_delays(rig: Rig, logs: Sequence[_SensorLog]) -> Rig:
    """Adds how late each live sensor's frames arrive, which outlasts a restart of its clock."""
    lags = [one.min_lag - place.offset for one, place in zip(logs, rig.placements, strict=True)]
    delays = np.clip(np.subtract(lags, lags[0]), -60, 60).tolist()
    placed = (replace(one, delay=delay) for one, delay in zip(rig.placements, delays, strict=True))
    return replace(rig, placements=tuple(placed))


def _draw(names: Sequence[str], found: Registration, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 8), layout="constrained")
    plan = figure.subplots()
    for name, one, walked in zip(names, found.rig.placements, found.paths, strict=True):
        (line,) = plan.plot(*walked[:, :2].T, ".", markersize=3)
        place, ahead = one.position[:2], one.rotation[:2, 1]
        if np.nansum((walked[:, :2] - place) @ ahead) < 0:  # as with a Kinect's joints
            ahead = -ahead
        plan.plot(*place, "s", color=line.get_color())
        plan.arrow(*place, *(0.5 * ahead), width=0.015, color=line.get_color())
        label = f"{name} (error {100 * one.error:.0f} cm)"
        plan.annotate(label, tuple(place), (8, -12), textcoords="offset points", parse_math=False)
    plan.set(title="From above: where the sensors' paths overlap, they should coincide")
    plan.set(aspect="equal", xlabel="X, metres", ylabel="Y, metres")
    plan.margins(0.2)
    plan.grid(alpha=0.3)
    figure.savefig(path)
