"""From one source's joints, scores, events and marks to the records of its work."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from itertools import repeat
from typing import Any

from calibration.poses import Poses
from engines.dest.card import Card
from engines.dest.decoding.segmenter import Transition, Update
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import BEGIN, STEP, Moment
from engines.work.checks import Area
from engines.work.ergonomics.assessor import Assessor
from engines.work.ergonomics.levelling import Leveller
from engines.work.ergonomics.lifts.pace import Pace
from engines.work.marks.badges import SCAN, Badges
from engines.work.marks.keys import ACK, BADGE, GRIP, LOAD, Value, anonymous, check_mark
from engines.work.marks.station import STATION, StationState, without_names
from engines.work.outbox import POSTURE, Outbox
from engines.work.person import PersonMonitor
from engines.work.plan import POINTS, Plan, Sight
from engines.work.procedures.gaps import LONGEST_FRAME_GAP
from engines.work.reaches.hands import Point, bin_during
from engines.work.records import Record, Saved
from engines.work.roster import Roster
from engines.work.settings import Work

HANDLING = re.compile(r"(?<![a-z])(pick|place)", re.IGNORECASE)  # actions that name their bin
BARELY_SEEN = 0.3  # seconds of an action that began out of sight, too few to tell its bin

Bins = dict[tuple[str, float], str]  # by the person and the time of an action's end
Frame = tuple[float, str, Sequence[Point]]  # a row's time, its person, and its POINTS if needed


class WorkMonitor:
    """Follows one source's work. What it finds depends on the data alone, however that is split.

    Commit what `drain` and `unsaved` give in one transaction, and give the saved state to the next
    monitor: then no record is lost or made twice, whenever the process dies.
    """

    def __init__(
        self,
        source: str,
        origin: str,
        card: Card,
        work: Work,
        zones: Sequence[Area] = (),
        saved: Mapping[str, Saved] | None = None,
    ) -> None:
        self._source, self._origin, self._plan = source, origin, Plan(source, card, work, zones)
        saved = deepcopy(dict(saved or {}))
        # Until someone appears, what is left of an earlier run ends under that run's origin.
        self._station = StationState.restore(saved.pop(STATION, {"origin": origin}))
        self._outbox = Outbox(source, self._station, by_station=work.by_station)
        self._report = self._outbox.report
        self._roster = Roster(self._plan, self._report)
        self._badges = Badges(self._roster, self._end_posture, saved.pop(SCAN, None))
        self._pace, self._leveller = Pace.restore(saved), Leveller()
        self._first_frame: float | None = None  # its time, unless an earlier run had frames
        self._silent_for: float | None = None  # seconds; None until this run has had a frame
        self._assessor = self._new_assessor()
        for name, state in sorted(saved.items()):
            if name.startswith(POSTURE):
                self._outbox.record(state, state["time"])
                self._outbox.changed.add(name)
            else:
                self._roster.restore(name, state)
        self._review()

    def take(
        self,
        poses: Poses | None,
        scored: Steps,
        updates: Sequence[Update],
        offsets: Iterable[float] | None = None,
    ) -> Bins:
        """`offsets` has, for each update, Unix time less its person's. Returns the picks' bins."""
        roster, bins, passed = self._roster, Bins(), 0
        sights = iter(self._look(poses, scored) if poses and len(scored.values) else ())
        frames = self._frames(poses) if poses else []
        for (moment, _, changes), offset in zip(updates, offsets or repeat(0.0), strict=False):
            if frames and moment.row >= passed:
                self._pass_frames(frames[passed : moment.row + 1])
                passed = moment.row + 1
            sight = next(sights, None) if moment.kind == STEP else None
            if moment.kind == BEGIN:
                self._appear(moment.person, moment.t, offset)
            elif not (person := roster.present.get(moment.person)):
                continue
            elif moment.kind == STEP:
                if not -1e-3 < moment.t - person.last < 1.5 * self._plan.interval:
                    person = self._cross_jump(person, moment.t, offset)
                person.last = moment.t
                if moment.continues:
                    roster.renumber(moment.continues, person)
                if changes:
                    self._change(person, changes, bins)
                self._step(person, moment, sight)
            else:
                self._change(person, changes, bins)
                self._lose_sight(person)
        if passed < len(frames):
            self._pass_frames(frames[passed:])
        return bins

    def mark(self, key: object, value: object, unix: float) -> Record:
        """Raises InputError for a bad mark. `unix` is its time if nobody has been seen yet."""
        if self._plan.work.by_station:
            key, value = anonymous(key, value)
        key, value = check_mark(key, value)
        station, people = self._station, list(self._roster.present.values())
        if key == BADGE:
            worker = self._take_badge(value, unix)
            people = [one for one in people if one.worker == worker]
        elif len(people) > 1:
            people = [one for one in people if one.is_in_a_pass]
        if key in (LOAD, GRIP):
            self._take_handling(key, value)
        t = station.newest or 0.0
        for order in self._plan.orders.values() if key != ACK else ():
            station.hold(order.procedure.name, {"t": t, "key": key, "value": value})
        self._outbox.changed.add(STATION)
        person = people[0] if len(people) == 1 else None
        who = {"person": person and person.name, "worker": person and person.worker}
        time = unix if station.offset is None else t + station.offset
        return self._outbox.record(
            {"type": "mark", "t": t, "key": key, "value": value, **who}, time
        )

    def wait(self, seconds: float) -> None:
        """The source has been silent for so long. It hastens what its next frame would bring."""
        if self._silent_for is not None:
            self._silent_for = seconds
        if away := self._roster.away.values():
            newest = max(person.last for person in away)
            self._roster.pass_time([max(newest, self._station.newest or newest) + seconds])

    def configure(self, work: Work, card: Card, zones: Sequence[Area] = ()) -> None:
        """Rules and procedures that are still there run on. The others' passes and alerts end."""
        old, self._plan = self._plan, Plan(self._source, card, work, zones)
        self._outbox.by_station = work.by_station
        if (old.ergonomics, old.rate) != (self._plan.ergonomics, card.rate):
            self._renew_assessor()
        self._roster.configure(self._plan)
        self._review()

    def interrupt(self) -> None:
        """Frames may be missing here, so no pass that is under way can be complete."""
        self.change_model()
        self._roster.note_outage(math.inf)
        self._silent_for = None

    def change_model(self) -> None:
        """Everyone is out of sight until they appear again, though no frame is lost."""
        for person in list(self._roster.present.values()):
            self._lose_sight(person)
        # These are forgotten as in a kill, so that a replay finds the same.
        self._pace.interrupt()
        self._leveller = Leveller()
        self._renew_assessor()

    def close(self, reason: str = "stopped") -> None:
        """Breaks off every pass, and clears every alert."""
        self.interrupt()
        self._roster.close(self._station.newest or 0.0, reason)
        self._station.clear(self._origin)
        self._badges.scan = None
        self._outbox.changed.add(STATION)
        self._renew_assessor()
        if self._origin == "replay":  # the next replay of the same file begins afresh
            self._pace.delete_saved()

    def discard(self, keys: Iterable[str]) -> None:
        """Has saved state deleted that could not be given to it."""
        self._outbox.changed.update(keys)

    def drain(self) -> list[Record]:
        """The records that have come about since the last call."""
        return self._outbox.drain()

    @property
    def alerts(self) -> int:
        """How many are raised."""
        return 0 if self._plan.is_empty else sum(len(one.alerts) for one in self._roster.everyone)

    def progress(self, name: str) -> dict[str, Any] | None:
        """Where someone in view stands in their work, for a live display."""
        if not (person := self._roster.present.get(name)):
            return None
        reba, rula = self._assessor.latest(name) if self._assessor else (None, None)
        alerts = [alert["rule"] for alert in person.alerts]
        return {
            "worker": person.worker,
            **person.progress,
            "reba": reba,
            "rula": rula,
            "alerts": alerts,
        }

    def unsaved(self, refreshed: int = 0) -> dict[str, Saved | None]:
        """The state that has changed since the last call, by its key. None deletes a key.

        Time alone is no change, so as many people as are `refreshed` are added, in turn.
        """
        roster, outbox = self._roster, self._outbox
        if refreshed and roster.present:
            outbox.refresh(roster.present, refreshed, postures=bool(self._assessor))
        changed, outbox.changed = outbox.changed, set()
        states: dict[str, Saved | None] = {}
        for name in changed - {STATION}:
            if name.startswith(POSTURE):
                states[name] = self._posture_so_far(name.removeprefix(POSTURE))
            else:
                person = roster.present.get(name) or roster.away.get(name)
                states[name] = person.save() if person else None
        if STATION in changed:
            blank = self._station == StationState(self._station.origin)
            states[STATION] = None if blank else asdict(self._station)
        states |= self._badges.unsaved() | self._pace.unsaved()
        if self._plan.work.by_station:
            return {key: without_names(state) for key, state in states.items()}
        return states

    def _posture_so_far(self, name: str) -> Saved | None:
        person = self._roster.present.get(name)
        if not (person and self._assessor and (owed := self._assessor.owed(name))):
            return None
        who = {"person": name, "worker": person.worker}
        return owed[0] | who | {"time": owed[0]["t"] + person.offset}

    def _frames(self, poses: Poses) -> list[Frame]:
        points = poses.places.take(POINTS, axis=1).tolist() if self._plan.boxes else repeat(())
        return list(zip(poses.t.tolist(), poses.person, points, strict=False))

    def _pass_frames(self, frames: Sequence[Frame]) -> None:
        station, roster, self._silent_for = self._station, self._roster, 0.0
        if station.newest is None:
            station.newest = self._first_frame = frames[0][0]
        self._badges.note_frame(frames[0][0])
        for t, name, points in frames:
            if t - station.newest > LONGEST_FRAME_GAP:
                roster.note_outage(t)
            station.newest = t
            if points and (person := roster.present.get(name)):
                person.track_hands(t, points)
        if roster.away:
            roster.pass_time(t for t, _, _ in frames)

    def _look(self, poses: Poses, scored: Steps) -> Sequence[Sight]:
        upright = self._leveller.level(poses, [m.row for m in scored.moments if m.kind == STEP])
        if self._assessor:
            self._assessor.look(upright)
        return () if self._plan.is_empty else self._plan.look(poses, scored, upright)

    def _appear(self, name: str, t: float, offset: float) -> PersonMonitor:
        person = self._roster.appear(name, t, offset, is_first_frame=t == self._first_frame)
        station = self._station
        if station.offset is None or station.origin != self._origin:
            self._outbox.changed.add(STATION)
        station.offset, station.origin = offset, self._origin
        if person.is_new:
            self._badges.note_arrival(person)
        return person

    def _cross_jump(self, person: PersonMonitor, t: float, offset: float) -> PersonMonitor:
        self._lose_sight(person)
        person = self._appear(person.name, t, offset)
        person.has_jumped = True
        return person

    def _step(self, person: PersonMonitor, moment: Moment, sight: Sight | None) -> None:
        if sight:
            if person.is_new:
                self._roster.recognise(person, sight.points[-1])
            moves, found = person.moves, person.step(moment.t, moment.seen, sight)
            if found or person.moves != moves:
                self._report(person, found)
        self._badges.note_step(person)
        if self._assessor:
            task = person.task if person.passes else None
            if assessed := self._assessor.step(person.name, moment.t, moment.row, task):
                self._report(person, assessed)

    def _change(self, person: PersonMonitor, changes: Sequence[Transition], bins: Bins) -> None:
        for change in changes:
            person.has_jumped &= change.reason != "appeared"
            if person.has_jumped:
                continue
            lasted = self._plan.boxes and HANDLING.search(change.action) and change.duration
            if lasted and change.late and lasted < BARELY_SEEN:
                lasted = None
            if lasted and (name := bin_during(person.hands, change.t - lasted, change.t)):
                bins[person.name, change.t] = name
            assessor = self._assessor
            if assessor and (assessed := assessor.change(person.name, change, person.offset)):
                self._report(person, assessed)
            if self._plan.conditions:
                self._report(person, person.change(change))

    def _lose_sight(self, person: PersonMonitor) -> None:
        self._roster.lose_sight(person)
        self._report(person, self._assessor.leave(person.name) if self._assessor else ())

    def _end_posture(self, person: PersonMonitor) -> None:
        self._report(person, self._assessor.end_minute(person.name) if self._assessor else ())

    def _take_badge(self, badge: Value, unix: float) -> str | None:
        """Returns it as a name. It is timed at the newest frame, plus any silence since."""
        if badge is None:
            self._badges.forget_all()
            return None
        worker, station, t = str(badge), self._station, None
        if station.newest is not None and self._silent_for is not None:
            t = station.newest + self._silent_for
        time = unix if t is None or station.offset is None else t + station.offset
        self._badges.take(worker, t, time)
        return worker

    def _take_handling(self, key: str, value: Value) -> None:
        self._station.handling[key] = value
        if value is None:
            self._renew_assessor()
        elif self._assessor:
            self._assessor.mark(key, value)

    def _new_assessor(self) -> Assessor | None:
        if not self._plan.ergonomics.enabled:
            return None
        assessor = Assessor(self._plan.ergonomics, self._plan.rate, self._pace)
        for key, value in self._station.handling.items():
            if value is not None:
                assessor.mark(key, value)
        return assessor

    def _renew_assessor(self) -> None:
        for person in self._roster.present.values():
            self._report(person, self._assessor.leave(person.name) if self._assessor else ())
        self._assessor = self._new_assessor()

    def _review(self) -> None:
        """Brings what is kept into line with the plan."""
        before = deepcopy(self._station)
        self._station.keep_for({order.procedure.name for order in self._plan.orders.values()})
        if self._plan.work.by_station:
            self._badges.forget_all()
            self._outbox.changed |= {POSTURE + name for name in self._roster.present}
            self._station.waiting = without_names(self._station.waiting)
        if self._station != before:
            self._outbox.changed.add(STATION)
