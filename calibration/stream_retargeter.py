"""Retargets a stream whose joint names may change from one message to the next."""

import logging
from functools import lru_cache

import numpy as np

from calibration.kinematics import Array
from calibration.layouts import Layout
from calibration.poses import MAX_JOINTS, MAX_NAME, STANDARD
from calibration.retarget import Skeleton, no_body_message, recognise

log = logging.getLogger(__name__)

MAX_BODIES = 64  # different lists of names that are remembered


class StreamRetargeter:
    """Retargets messages. It remembers whole bodies, since a partial one fits several layouts."""

    def __init__(
        self, layout: Layout | None, place: str | None, *, keypoints: bool = False
    ) -> None:
        """With no `place`, it logs nothing. `keypoints` are x, y and a confidence."""
        self._retarget = Skeleton.retarget_keypoints if keypoints else Skeleton.retarget
        self.extra: tuple[str, ...] = ()  # those of the first body with the most limbs
        self.neck_offset = 0.0  # of the newest names that had one; some may lack a head
        self._layout, self._place = layout, place
        self._bodies: list[Skeleton] = []
        self._plan = lru_cache(maxsize=1024)(self._make_plan)
        self._warned = not place

    def retarget(self, names: tuple[str, ...], xyz: Array) -> Array:
        """(rows, names, 3) to (rows, STANDARD + extra, 3).

        Raises ValueError for names that mean nothing.
        """
        if not names:
            return self.widen(xyz)
        plan = self._plan(names)
        if isinstance(plan, str):
            raise ValueError(plan)
        skeleton, columns = plan
        self.neck_offset = skeleton.neck_offset or self.neck_offset
        if columns:
            given, xyz = xyz, np.full((len(xyz), len(skeleton.names), 3), np.nan)
            xyz[:, columns] = given
        joints = self._retarget(skeleton, xyz)
        return joints if skeleton.extra == self.extra else self.widen(joints[:, : len(STANDARD)])

    def widen(self, joints: Array) -> Array:
        """Adds, as not seen, whatever `joints` lacks of STANDARD + extra."""
        lacking = len(STANDARD) + len(self.extra) - joints.shape[1]
        if not lacking:
            return joints
        return np.pad(joints, [(0, 0), (0, lacking), (0, 0)], constant_values=np.nan)

    def _make_plan(self, names: tuple[str, ...]) -> tuple[Skeleton, list[int]] | str:
        """The Skeleton for `names` and, if it has more names, their columns; or an error text."""
        if len(names) > MAX_JOINTS:
            raise ValueError(f"{len(names)} joints; the limit is {MAX_JOINTS}")
        if not all(isinstance(name, str) and len(name) <= MAX_NAME for name in names):
            raise ValueError(f"a joint's name is text of at most {MAX_NAME} characters")
        for body in self._bodies:
            if set(names) <= set(body.names):
                return body, [] if names == body.names else list(map(body.names.index, names))

        skeleton = recognise(names, self._layout)[0]
        if not skeleton.found:
            return no_body_message(names, skeleton)
        if not skeleton.missing:
            self._remember(skeleton)
        elif not self._bodies and not self._warned:
            self._warned = True
            log.warning("%s: so far %s", self._place, no_body_message(names, skeleton))
        return skeleton, []

    def _remember(self, body: Skeleton) -> None:
        if all(len(body.found) > len(known.found) for known in self._bodies):
            self.extra = body.extra
        if self._place and all(body.layout is not known.layout for known in self._bodies):
            log.info("%s: layout %s", self._place, body.layout.name)
        self._bodies = [body, *self._bodies][:MAX_BODIES]
        self._plan.cache_clear()
