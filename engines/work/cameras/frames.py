"""The part of a source's work that its cameras show: hands in the pictures, and items."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from calibration.poses import Poses
from engines.items.item import Item
from engines.work.cameras.hand_router import CameraRow, HandRouter
from engines.work.cameras.items import ItemRecorder
from engines.work.findings import ARMS
from engines.work.outbox import Outbox
from engines.work.people.badges import Badges
from engines.work.people.person import PersonMonitor
from engines.work.people.roster import Roster
from engines.work.procedures.gaps import MAX_FRAME_GAP_S

log = logging.getLogger(__name__)


@cache
def _warn_of_missing_size(source: str) -> None:
    log.warning("%s: bins in the picture see nothing until its keypoints have `image_size`", source)


class CameraWork:
    """Follows hands and items on the frames' own clock, which runs with nobody in view too.

    A frame is taken when the next begins, since only then are all of its rows known to have come.
    """

    def __init__(
        self,
        roster: Roster,
        outbox: Outbox,
        items: ItemRecorder,
        appear: Callable[[float], PersonMonitor],
        badges: Badges,
    ) -> None:
        """`appear` is as for HandRouter."""
        self._roster, self._report, self._items, self._badges = roster, outbox.report, items, badges
        self._router = HandRouter(roster, outbox.report, appear)
        self._t, self._rows = -math.inf, list[CameraRow]()  # the newest frame
        self._has_camera = self._looks = self._has_loose_item = False

    def rows(self, poses: Poses, items: Sequence[Item] | None) -> list[CameraRow] | None:
        """Begins a batch. Returns the rows to give to `add_row`, or None if there is no need."""
        plan = self._roster.plan
        if self._looks != (items is not None):
            self.finish_frame()
            self._end_watch()
            self._looks = items is not None
        self._has_camera |= self._looks or poses.pixels is not None or poses.cameras is not None
        if not (self._has_camera or plan.needs_pictures):
            return None
        if poses.lifted and plan.picture_bins and not (poses.image_size or poses.cameras):
            _warn_of_missing_size(plan.source)
        has_body = np.isfinite(poses.xyz[..., 0]).sum(axis=1) > 0
        people = (name if seen else None for name, seen in zip(poses.person, has_body, strict=True))
        misplaced = [False] * len(poses) if poses.misplaced is None else poses.misplaced.tolist()
        return list(map(CameraRow, people, misplaced, poses.in_pictures(plan.source)))

    def add_row(self, t: float, row: CameraRow) -> None:
        if t != self._t:
            self.finish_frame()
            if not 0 < t - self._t <= MAX_FRAME_GAP_S:
                self.interrupt()
        self._t = t
        self._rows.append(row)

    def add_items(self, items: Sequence[Item], offset: float) -> None:
        """Records the items that were decided in the newest frame."""
        cameras = {p.camera for row in self._rows if not row.is_misplaced for p in row.pictures}
        if any(row.is_misplaced for row in self._rows):
            items = [item._replace(position=None) for item in items]
        for item in items:
            self._items.record(item, cameras, offset)
            self._has_loose_item |= not self._roster.worker_for(item.person)

    def interrupt(self) -> None:
        """Settles all that waits for items, and takes the arms to be out of sight."""
        self.finish_frame()
        self._router.interrupt()
        self._end_watch()

    def finish_frame(self) -> None:
        """Takes the newest frame, unless that has been done."""
        if not self._rows:
            return
        t, roster, watch = self._t, self._roster, self._roster.watch
        rows, self._rows, watch.now = self._rows, [], t
        if self._looks:
            watch.since = min(watch.since, t)
        if roster.plan.is_empty:
            self._router.interrupt()
        else:
            self._router.see(t, rows, has_loose_item=self._has_loose_item)
        if arms := roster.present.get(ARMS):
            self._badges.note_step(arms)
        self._has_loose_item = False
        self._items.advance_time(t)
        self._catch_up(is_final=False)

    def _end_watch(self) -> None:
        self._items.hand_on(until=math.inf)
        self._catch_up(is_final=True)
        self._roster.watch.since = math.inf

    def _catch_up(self, *, is_final: bool) -> None:
        if self._roster.watch.is_on:
            for person in self._roster.everyone:
                moves, found = person.settled_moves, person.catch_up(is_final=is_final)
                if found or person.settled_moves != moves:
                    self._report(person, found)
