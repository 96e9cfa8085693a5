"""From what a station's sensors see to one body for each person."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from calibration.placement import Array, Rig
from calibration.poses import SOLE_PERSON, STANDARD, InPicture, Poses
from engines.fusion.alignment.aligner import Aligner
from engines.fusion.body import BodyView, Instant, Views, body_views
from engines.fusion.clocks import MAX_JUMP_S, Clocks
from engines.fusion.detections import Detections
from engines.fusion.geometry import MAX_INTERPOLATION_S
from engines.fusion.handling.cameras import StationCameras
from engines.fusion.health.calibration_drift import CalibrationDriftDetector
from engines.fusion.health.stuck import StuckDetector
from engines.fusion.synchronizer import People, Synchronizer
from engines.fusion.tracker import StationTracker

NOBODY = np.full((len(STANDARD), 3), np.nan)
MAX_LATE_S = 1.0  # for which a sensor's frames must all be too late, before that is a fault
MAX_MOTION_WAIT_S = 1.5  # that newcomers have to move, where the sensors differ on them
STUCK = "its tracker is stuck on one pose, which is left out; check the tracker"


class _Row(NamedTuple):
    t: float
    person: str
    xyz: Array
    misplaced: bool
    pictures: Sequence[InPicture]


class Fusion:
    """Takes each sensor's detections as they come, and gives the station's people.

    Live sensors hold each other up by `wait` seconds at most. With no `wait` they are recordings,
    which keep their calibrated clocks, and the result is the same in whatever turns they are read.
    What the rig leaves `unknown` is found from the first people.
    """

    def __init__(self, names: Sequence[str], rig: Rig, wait: float | None = None) -> None:
        self._names, self._rig = names, rig
        self.aligner = Aligner(names, rig, live=wait is not None)
        self._clocks = None if wait is None else Clocks(rig.placements)
        self._synchronizer = Synchronizer(len(names), math.inf if wait is None else wait)
        self._tracker, self._stuck = StationTracker(len(names)), StuckDetector()
        self.cameras = StationCameras(self.aligner.rig.placements, self._tracker.identify)
        self._calibration_drift = CalibrationDriftDetector(self.aligner.rig.placements)
        self._held: list[Instant] = []  # those that wait for a newcomer to move
        self._camera_troubles = [""] * len(names)
        self._neck_offsets: dict[int, float] = {}  # of the sensors that have been heard
        self._colour_only = [False] * len(names)
        self._is_lifted = False  # whether any sensor has given 2D keypoints
        self._newest = [-math.inf] * len(names)  # of each recording's own times
        self._late: dict[int, tuple[float, float]] = {}  # when each was first and last late
        self.faults: dict[int, str] = {}  # why a sensor's newest frames were left out

    @property
    def trouble(self) -> str:
        """Why the result cannot be fully trusted; empty if it can."""
        troubles = list(filter(None, [*self.faults.values(), self.aligner.trouble]))
        troubles += [
            f"{name}: {why}" for n, name in enumerate(self._names) if (why := self.trouble_of(n))
        ]
        for (a, b), gap in self._calibration_drift.gaps_m.items():
            suspect = self._names[b if b in self._calibration_drift.suspects else a]
            troubles.append(
                f"{self._names[a]} and {self._names[b]} see one person {100 * gap:.0f} cm apart, "
                f"as if {suspect} had been knocked or moved: calibrate the station again"
            )
        troubles += [
            f"{self._names[sensor]} comes too late to be used: raise the station's `wait`, or "
            "calibrate it live if that clock has started again"
            for sensor, (since, last) in self._late.items()
            if last - since > MAX_LATE_S
        ]
        return "; ".join(troubles[:2])

    def trouble_of(self, sensor: int) -> str:
        """Returns what is wrong with that sensor itself, or an empty string."""
        return self._camera_troubles[sensor] or (STUCK if sensor in self._stuck.sensors else "")

    def needs(self, sensor: int) -> bool:
        """Whether nothing more can be given without this sensor's next frame."""
        return self._synchronizer.is_behind(sensor)

    def push(self, sensor: int, detections: Detections, now: float = 0.0) -> Poses | None:
        """Takes detections that arrived at `now`, on any steady clock. Returns the frames due."""
        placement = self._rig.placements[sensor]
        if fault := self._fault_in(sensor, detections):
            self.faults[sensor] = fault
            return self.stop_waiting_for(sensor, now)
        self.faults.pop(sensor, None)
        self._camera_troubles[sensor] = detections.trouble
        self._neck_offsets[sensor] = detections.neck_offset
        self._colour_only[sensor] = detections.pixels is not None
        self._is_lifted |= detections.lifted
        is_camera = detections.mounting is not None
        joints = np.dstack([detections.located(placement), detections.confidence])
        is_jump = np.abs(np.diff(detections.t)) > MAX_JUMP_S
        jumps: list[int] = (np.flatnonzero(is_jump) + 1).tolist() if self._clocks else []
        for first, end in zip([0, *jumps], [*jumps, len(detections)], strict=True):
            t, offset = detections.t[first:end], placement.offset
            if self._clocks:
                offset = self._clocks.offset(sensor, t, now, from_zero=is_camera)
                self._note_lateness(sensor, t[-1] + offset, now)
            people = detections.person[first:end]
            self._synchronizer.add(sensor, t + offset, people, joints[first:end], now, is_camera)
            self.cameras.add(sensor, detections[first:end] if jumps else detections, offset)
        return self.due(now)

    def stop_waiting_for(self, sensor: int, now: float = 0.0) -> Poses | None:
        """Goes on without a sensor that has ended or fallen silent. Returns the frames due."""
        self._synchronizer.stop_waiting_for(sensor)
        self._late.pop(sensor, None)
        self._camera_troubles[sensor] = ""
        if self._clocks:
            self._clocks.forget(sensor)
        return self.due(now)

    def due(self, now: float) -> Poses | None:
        """Returns the fused frames that no longer wait for any sensor, if there are any."""
        rows = list[_Row]()
        for t, sampled in self._synchronizer.instants(now):
            sensors = [self._views(sensor, people) for sensor, people in enumerate(sampled)]
            rows += self._take(self.aligner.push(t, sensors))
        if not self._synchronizer.awaits_any:
            rows += self._take(self.aligner.flush()) + self._release()
        if not rows:
            return None
        times, people, xyz, misplaced, pictures = zip(*rows, strict=True)
        return Poses(
            np.array(times).round(6),
            people,
            np.array(xyz, np.float32),
            levelled=self.aligner.rig.levelled,
            misplaced=np.array(misplaced) if any(misplaced) else None,
            neck_offset=round(fmean(self._neck_offsets.values()), 1),
            cameras=pictures if any(pictures) else None,
            lifted=self._is_lifted,
        )

    def _take(self, instants: Sequence[Instant]) -> list[_Row]:
        """Takes instants that are in the station's frame, and returns the rows that are due."""
        self.cameras.place(self.aligner.rig.placements)
        rows = list[_Row]()
        for t, sensors in instants:
            self._stuck.update(t, sensors)
            self._held.append((t, sensors))
            if not self._awaits_motion():
                rows += self._release()
        return rows

    def _awaits_motion(self) -> bool:
        """Whether an empty station's sensors disagree on a newcomer who has not moved yet.

        That newcomer may be a stuck pose, which must never be given a number.
        """
        (began, _), (t, sensors) = self._held[0], self._held[-1]
        if not self._tracker.is_empty(began):
            return False
        views = [view for seen in self._stuck.filter(sensors) for view in seen]
        motionless = {
            view.name
            for view in views
            if not (view.colour_only or self._stuck.has_moved(view)) and _stands_apart(view, views)
        }
        if motionless and t - began < MAX_MOTION_WAIT_S:
            return True
        if len(motionless) < len(views):
            self._stuck.leave_out(motionless)
        return False

    def _release(self) -> list[_Row]:
        held, self._held = self._held, []
        return [row for t, sensors in held for row in self._fuse(t, self._stuck.filter(sensors))]

    def _fuse(self, t: float, sensors: Views) -> list[_Row]:
        drift = self._calibration_drift
        trusted = [[] if n in drift.suspects else views for n, views in enumerate(sensors)]
        misplaced = not any(trusted)  # only a sensor that was moved sees anyone
        tracks = self._tracker.update(t, sensors if misplaced else trusted)
        self._stuck.compare(t, self._tracker.people)
        drift.update(t, sensors, [track.views for track in tracks], self._tracker.last_jumps)
        bodies = {str(track.number): track.body.xyz for track in tracks}
        shown = self.cameras.update(t, bodies, drift.suspects)
        rows = [_Row(t, person, xyz, misplaced, shown[person]) for person, xyz in bodies.items()]
        return rows or [_Row(t, SOLE_PERSON, NOBODY, False, shown[SOLE_PERSON])]

    def _views(self, sensor: int, people: People) -> list[BodyView]:
        origin, colour_only = self._rig.placements[sensor].position, self._colour_only[sensor]
        return body_views(sensor, people, origin, colour_only)

    def _note_lateness(self, sensor: int, t: float, now: float) -> None:
        if t < self._synchronizer.t - MAX_INTERPOLATION_S / 4:
            self._late[sensor] = self._late.get(sensor, (now, now))[0], now
        else:
            self._late.pop(sensor, None)

    def _fault_in(self, sensor: int, detections: Detections) -> str:
        name = self._names[sensor]
        if fault := detections.lens_fault(name, self._rig.placements[sensor]):
            return fault
        if not self._clocks:
            newest = np.maximum.accumulate(np.r_[self._newest[sensor], detections.t])
            self._newest[sensor] = float(newest[-1])
            if (back := newest[1:] - detections.t > MAX_INTERPOLATION_S).any():
                return (
                    f"{name}: its time goes back to {detections.t[back][0]:g} s, so it cannot be "
                    "kept in step with the others: sort its rows by time, or split it there"
                )
        return ""


def _stands_apart(view: BodyView, views: Sequence[BodyView]) -> bool:
    """Whether other sensors see someone, and none of them sees anyone in this place."""
    others = [other for other in views if other.sensor != view.sensor]
    return bool(others) and not any(map(view.is_near, others))
