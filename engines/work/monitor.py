"""From one source's joints, scores, events, items and marks to the records of its work."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from itertools import repeat
from typing import Any, cast

from calibration.poses import Poses
from engines.dest.card import Card
from engines.dest.decoding.segmenter import Transition, Update
from engines.dest.features.featurizer import Steps
from engines.dest.features.presence import BEGIN, STEP, Moment
from engines.items.item import Item
from engines.records import MarkRecord, PostureFields, Record
from engines.work.cameras.frames import CameraWork
from engines.work.cameras.hand_router import CameraRow
from engines.work.cameras.item_rules import ITEM_RULES_KEY
from engines.work.cameras.items import ItemRecorder
from engines.work.ergonomics.assessor import Assessor
from engines.work.ergonomics.levelling import Leveller
from engines.work.ergonomics.lifts.pace import Pace
from engines.work.findings import ARMS, Saved
from engines.work.mark_receiver import MarkReceiver
from engines.work.marks.keys import Value
from engines.work.marks.station import STATION_KEY, StationState, without_names
from engines.work.outbox import POSTURE_PREFIX, Outbox
from engines.work.people.badges import SCAN_KEY, Badges
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster
from engines.work.plan import TRACKED_JOINTS, Plan, StepObservation
from engines.work.procedures.gaps import MAX_FRAME_GAP_S
from engines.work.reaches.boxes import Point
from engines.work.reaches.hands import bin_during
from engines.work.settings import Work
from engines.work.zones import Zone

PICK_OR_PLACE = re.compile(r"(?<![a-z])(pick|place)", re.IGNORECASE)  # actions that name their bin
MIN_LATE_ACTION_S = 0.3  # that must be seen of an action that began out of sight, to tell its bin
MIN_STEP_GAP_S, MAX_STEP_GAP_INTERVALS = -1e-3, 1.5  # outside these, a person's clock has jumped

Bins = dict[tuple[str, float], str]  # by the person and the time of an action's end
# A row's time and person, and where they are needed, its TRACKED_JOINTS and its pictures
FrameRow = tuple[float, str, Sequence[Point], CameraRow | None]


class WorkMonitor:
    """Follows one source's work. What it finds depends on the data alone, however that is batched.

    Commit what `drain` and `unsaved` give in one transaction, and give the saved state to the next
    monitor: then no record is lost or made twice, whenever the process dies.
    """

    def __init__(
        self,
        source: str,
        origin: str,
        card: Card,
        work: Work,
        zones: Sequence[Zone] = (),
        saved: Mapping[str, Saved] | None = None,
    ) -> None:
        self._source, self._origin, self._plan = source, origin, Plan(source, card, work, zones)
        saved = deepcopy(dict(saved or {}))
        # Until someone appears, what is left of an earlier run ends under that run's origin.
        self._station = station = StationState.restore(saved.pop(STATION_KEY, {"origin": origin}))
        self._outbox = outbox = Outbox(source, station, by_station=work.by_station)
        self._report = outbox.report
        self._roster = roster = Roster(self._plan, outbox.report)
        self._badges = Badges(roster, self._end_posture, saved.pop(SCAN_KEY, None))
        self._marks = MarkReceiver(station, roster, self._badges, outbox, self._set_handling)
        self._items = ItemRecorder(roster, outbox, saved.pop(ITEM_RULES_KEY, None), self._newest)
        self._cameras = CameraWork(roster, outbox, self._items, self._appear_as_arms, self._badges)
        self._offset = 0.0  # Unix time minus the source's
        self._pace, self._leveller = Pace.restore(saved), Leveller()
        self._first_frame: float | None = None  # its time, unless an earlier run had frames
        self._restart_assessor()
        for key, state in sorted(saved.items()):
            if key.startswith(POSTURE_PREFIX):
                outbox.record(cast(PostureFields, state), state["time"], {})
                outbox.changed.add(key)
            else:
                roster.restore(key, state)
        self._marks.apply_plan()

    def take(
        self,
        poses: Poses | None,
        scored: Steps,
        updates: Sequence[Update],
        offsets: Iterable[float] | None = None,
        items: Sequence[Item] | None = None,
        offset: float = 0.0,
    ) -> Bins:
        """Processes one batch of frames, and returns the bin of each pick or place that ended.

        `offsets` has, for each update, Unix time minus its person's time, and `offset` is the same
        for the source. `items` were decided in the last frame, and are None if nothing looked for
        any. With no `poses`, the source has fallen silent or stopped.
        """
        roster, bins, next_row = self._roster, Bins(), 0
        frames = self._frame_rows(poses, items) if poses else []
        self._offset = offset
        if poses:
            self._outbox.is_lifted = poses.lifted
        else:
            self._take_items(items)
            self._cameras.finish_frame()
        observations = iter(self._observe(poses, scored) if poses and len(scored.values) else ())
        for (moment, _, changes), own in zip(updates, offsets or repeat(0.0), strict=False):
            if frames and moment.row >= next_row:
                self._track_frames(frames[next_row : moment.row + 1])
                next_row = moment.row + 1
            observation = next(observations, None) if moment.kind == STEP else None
            if moment.kind == BEGIN:
                self._appear(moment.person, moment.t, own)
            elif not (person := roster.present.get(moment.person)):
                continue
            elif moment.kind == STEP:
                person = self._advance(person, moment, own)
                if changes:
                    self._apply_transitions(person, changes, bins)
                self._step(person, moment, observation)
            else:
                self._apply_transitions(person, changes, bins)
                self._lose_sight(person)
        if next_row < len(frames):
            self._track_frames(frames[next_row:])
        if poses:
            self._take_items(items)
        else:
            self._cameras.interrupt()
        return bins

    def mark(self, key: object, value: object, unix: float) -> MarkRecord:
        """Records a mark, or raises InputError. `unix` is its time if nobody has been seen yet."""
        return self._marks.receive(key, value, unix)

    def wait(self, seconds: float) -> None:
        """Notes that the source has been silent for so long, so that absent people time out."""
        if self._marks.silent_for is not None:
            self._marks.silent_for = seconds
        self._items.expire(self._newest + seconds)
        if away := self._roster.away.values():
            newest = max(person.last_step for person in away)
            self._roster.advance_time([max(newest, self._station.newest or newest) + seconds])

    def configure(self, work: Work, card: Card, zones: Sequence[Zone] = ()) -> None:
        """Takes up a new config. The passes and alerts of what it has dropped or changed end."""
        old, self._plan = self._plan, Plan(self._source, card, work, zones)
        self._outbox.by_station = work.by_station
        if (old.ergonomics, old.rate) != (self._plan.ergonomics, card.rate):
            self._restart_assessor()
        self._roster.configure(self._plan)
        self._items.configure(self._newest)
        self._marks.apply_plan()

    def interrupt(self) -> None:
        """Notes that frames may be missing here, so that no pass under way can be complete."""
        self.change_model()
        self._cameras.interrupt()
        self._roster.note_outage(math.inf)
        self._marks.silent_for = None

    def change_model(self) -> None:
        """Takes everyone to be out of sight until they appear again, though no frame is lost."""
        self._cameras.finish_frame()
        for person in list(self._roster.present.values()):
            self._lose_sight(person)
        # These are forgotten as in a kill, so that a replay finds the same.
        self._pace.interrupt()
        self._leveller = Leveller()
        self._restart_assessor()

    def close(self, reason: str = "stopped") -> None:
        """Breaks off every pass, and clears every alert."""
        self.interrupt()
        self._roster.close(self._newest, reason)
        self._items.close(self._newest, reason)
        self._station.clear(self._origin)
        self._badges.scan = None
        self._outbox.changed.add(STATION_KEY)
        self._restart_assessor()
        if self._origin == "replay":  # the next replay of the same file begins afresh
            self._pace.delete_saved()

    def discard(self, keys: Iterable[str]) -> None:
        """Makes the next `unsaved` delete these keys, whose state could not be restored."""
        self._outbox.changed.update(keys)

    def drain(self) -> list[Record]:
        """The records that have been made since the last call, not yet numbered."""
        return self._outbox.drain()

    @property
    def alerts(self) -> int:
        """How many alerts are raised."""
        people = () if self._plan.is_empty else self._roster.everyone
        return len(self._items.rules.alerts) + sum(len(one.alerts) for one in people)

    def progress(self, name: str | None) -> dict[str, Any] | None:
        """Where someone in view stands in their work, for a live display. None is arms alone."""
        if not (person := self._roster.present.get(name or ARMS)):
            return None
        reba, rula = self._assessor.latest_scores(person.name)
        strain = {"reba": reba, "rula": rula, "alerts": [alert["rule"] for alert in person.alerts]}
        return {"worker": person.worker, **person.progress, **strain}

    def unsaved(self, refreshed: int = 0) -> dict[str, Saved | None]:
        """The state that has changed since the last call, by its key. None deletes a key.

        The passing of time alone is no change, so the state of `refreshed` people is added in turn.
        """
        states = self._outbox.unsaved(self._roster, self._assessor, refreshed)
        states |= self._badges.unsaved() | self._pace.unsaved() | self._items.rules.unsaved()
        if self._plan.work.by_station:
            return {key: without_names(state) for key, state in states.items()}
        return states

    @property
    def _newest(self) -> float:
        return self._station.newest or 0.0

    def _frame_rows(self, poses: Poses, items: Sequence[Item] | None) -> list[FrameRow]:
        has_bins = self._plan.boxes
        points = poses.places.take(TRACKED_JOINTS, axis=1).tolist() if has_bins else repeat(())
        shown: Iterable[CameraRow | None] = self._cameras.rows(poses, items) or repeat(None)
        return list(zip(poses.t.tolist(), poses.person, points, shown, strict=False))

    def _take_items(self, items: Sequence[Item] | None) -> None:
        if items:
            self._note_clock(self._offset)
            self._cameras.add_items(items, self._offset)

    def _track_frames(self, frames: Sequence[FrameRow]) -> None:
        """Advances the source's time, and follows the hands in frames between model steps too."""
        station, roster, self._marks.silent_for = self._station, self._roster, 0.0
        if station.newest is None:
            station.newest = self._first_frame = frames[0][0]
        self._badges.note_frame(frames[0][0])
        for t, name, points, shown in frames:
            if shown:
                self._cameras.add_row(t, shown)
                if t < station.newest - MAX_FRAME_GAP_S:  # the clock has been set back
                    self._items.close(station.newest, "lost")
            if t - station.newest > MAX_FRAME_GAP_S:
                roster.note_outage(t)
            station.newest = t
            if points and (person := roster.present.get(name)):
                person.track_hands(t, points)
            if shown and roster.away:  # in step with the cameras, so that no batching shows
                roster.advance_time([t])
        if roster.away and not frames[0][3]:
            roster.advance_time(row[0] for row in frames)

    def _observe(self, poses: Poses, scored: Steps) -> Sequence[StepObservation]:
        rows = [moment.row for moment in scored.moments if moment.kind == STEP]
        upright = self._leveller.level(poses, rows)
        self._assessor.score_frames(upright)
        return () if self._plan.is_empty else self._plan.observe(poses, upright, rows, scored)

    def _appear(self, name: str, t: float, offset: float) -> PersonMonitor:
        person = self._roster.appear(name, t, offset, is_first_frame=t == self._first_frame)
        self._note_clock(offset)
        if person.is_new:
            self._badges.note_arrival(person)
        return person

    def _appear_as_arms(self, t: float) -> PersonMonitor:
        return self._appear(ARMS, t, self._offset)

    def _note_clock(self, offset: float) -> None:
        station = self._station
        if station.offset is None or station.origin != self._origin:
            self._outbox.changed.add(STATION_KEY)
        station.offset, station.origin = offset, self._origin

    def _advance(self, person: PersonMonitor, moment: Moment, offset: float) -> PersonMonitor:
        """Brings a person up to a step, across a jump of their clock or a new track number."""
        gap = moment.t - person.last_step
        if not MIN_STEP_GAP_S < gap < MAX_STEP_GAP_INTERVALS * self._plan.interval:
            self._lose_sight(person)
            person = self._appear(person.name, moment.t, offset)
            person.has_jumped = True
        person.last_step = moment.t
        if moment.continues:
            self._roster.renumber(moment.continues, person)
        return person

    def _step(self, person: PersonMonitor, moment: Moment, seen: StepObservation | None) -> None:
        if seen:
            if person.is_new:
                self._roster.reidentify(person, seen.points[-1])
            moves, found = person.settled_moves, person.step(moment.t, moment.seen, seen)
            if found or person.settled_moves != moves:
                self._report(person, found)
        self._badges.note_step(person)
        if assessed := self._assessor.step(person.name, moment.t, moment.row, person.task):
            self._report(person, assessed)

    def _apply_transitions(
        self, person: PersonMonitor, changes: Sequence[Transition], bins: Bins
    ) -> None:
        """Gives the starts and ends of actions to the lifts and the rules, and fills in `bins`."""
        for change in changes:
            person.has_jumped &= change.reason != "appeared"
            if person.has_jumped:
                continue
            lasted = self._plan.bins and PICK_OR_PLACE.search(change.action) and change.duration
            if lasted and change.late and lasted < MIN_LATE_ACTION_S:
                lasted = None
            hands = (
                (self._roster.worker_for(person.name) or person).hands.trackers if lasted else ()
            )
            if lasted and (name := bin_during(hands, change.t - lasted, change.t)):
                bins[person.name, change.t] = name
            if lifts := self._assessor.lifts.apply_transition(person.name, change, person.offset):
                self._report(person, lifts)
            if self._plan.conditions:
                self._report(person, person.apply_transition(change))

    def _lose_sight(self, person: PersonMonitor) -> None:
        self._roster.lose_sight(person)
        self._report(person, self._assessor.leave(person.name))

    def _end_posture(self, person: PersonMonitor) -> None:
        self._report(person, self._assessor.end_window(person.name))

    def _set_handling(self, key: str, value: Value) -> None:
        self._station.handling[key] = value
        if value is None:
            self._restart_assessor()
        else:
            self._assessor.mark(key, value)

    def _restart_assessor(self) -> None:
        """Sends the postures so far, and starts again with the plan's settings and the marks."""
        for person in self._roster.present.values():
            self._report(person, self._assessor.leave(person.name))
        self._assessor: Assessor = Assessor(self._plan.ergonomics, self._plan.rate, self._pace)
        for key, value in self._station.handling.items():
            self._assessor.mark(key, value)
