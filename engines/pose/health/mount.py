"""Decides whether a camera has been moved, from its colour, depth and surface cues."""

import math
from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from calibration.camera import Intrinsics
from engines.pose.finder import THUMBNAIL_SIZE, View
from engines.pose.health.corners import CornerBackground
from engines.pose.health.surfaces import DepthBackground
from engines.pose.health.verdict import Boxes, MountVerdict, SavedBackground, SmallImage

# Seconds for which a verdict must last. Someone who passes the lens hides the background briefly.
CONFIRM_AFTER_S = {MountVerdict.MOVED: 0.5, MountVerdict.UNRECOGNISED: 3.0}
CLEAR_AFTER_S = 1.0  # for which it must be steady in its old place
ACCEPT_AFTER_S = 60.0  # after which a camera that is not anchored takes its new place

CAUSES = {
    MountVerdict.MOVED: "the camera has been bumped or moved",
    MountVerdict.UNRECOGNISED: "the camera's view has changed altogether, as if moved or blocked",
}
ADVICE = "put it back, or set up its calibration, zones and bins anew"


class Mount:
    """One camera's place. It is `anchored` if a calibration, a zone or a bin depends on it."""

    def __init__(self, *, anchored: bool) -> None:
        self.anchored = anchored
        self._camera: Intrinsics | None = None
        self.accept()

    @property
    def may_have_moved(self) -> bool:
        return bool(self._alarms)

    @property
    def trouble(self) -> str:
        """The message for a move that has been confirmed, or an empty string."""
        if not self._cause:
            return ""
        advice = ADVICE if self.anchored else "its new place is accepted after a minute"
        return f"{self._cause}, so `position` is unknown: {advice}"

    def accept(self) -> None:
        """Takes the camera's present place as the right one."""
        self._corners = {"colour": CornerBackground(), "depth": CornerBackground()}
        self._surfaces: DepthBackground | None = None
        self._alarms: dict[str, float] = {}  # each cue that reports a move, and when it last did
        self._cause, self._alarmed_since = "", math.nan

    def save(self) -> SavedBackground:
        """Returns the background, which is empty if the camera has seen nothing."""
        if not self._camera:
            return {}
        saved = {"camera": np.array(astuple(self._camera))}
        for name, corners in self._corners.items():
            saved |= corners.save(name)
        return saved | dict(self._surfaces.save() if self._surfaces else {})

    def restore(self, saved: SavedBackground) -> None:
        width, height, *optics = saved["camera"].tolist()
        self._camera = Intrinsics(int(width), int(height), *optics)
        for name, corners in self._corners.items():
            corners.restore(name, saved)
        if "surfaces" in saved:
            self._surfaces = DepthBackground(self._camera.fitted(*THUMBNAIL_SIZE))
            self._surfaces.restore(saved)

    def judge(
        self, view: View, grey: SmallImage | None, depth: SmallImage | None, people: Boxes
    ) -> dict[str, MountVerdict]:
        """Returns each cue's verdict. A picture is None if there is none, or it shows nothing."""
        if view.camera != self._camera:
            self._camera = view.camera
            self.accept()
        t, learn, verdicts = view.t, not self._alarms, dict[str, MountVerdict]()
        if grey is not None:
            verdicts["colour"] = self._corners["colour"].update(t, grey, people, learn=learn)
        if depth is not None:
            small = view.small.camera
            people = _in_thumbnail(people, view.camera, small)
            self._surfaces = self._surfaces or DepthBackground(small)
            verdicts["depth"] = self._corners["depth"].update(t, depth, people, learn=learn)
            verdicts["surfaces"] = self._surfaces.update(t, view.small.depth, people, learn=learn)
        return verdicts

    def update(self, t: float, verdicts: Mapping[str, MountVerdict]) -> None:
        """Raises and clears alarms. Each cue clears its own, as a floor looks alike after a pan."""
        worst = max(verdicts.values(), default=MountVerdict.UNDECIDED)
        if verdicts.get("colour") == MountVerdict.STEADY:
            worst = MountVerdict.STEADY  # depth cannot tell a large cart from a room
        for cue, verdict in verdicts.items():
            if verdict == worst and worst in CAUSES:
                self._alarmed_since = self._alarmed_since if self._alarms else t
                self._alarms[cue] = t
            elif cue in self._alarms and self._clears_alarm(verdict, abs(t - self._alarms[cue])):
                del self._alarms[cue]
        lasted = abs(t - self._alarmed_since)
        if not self._alarms:
            self._cause = ""
        elif not self._cause and lasted >= CONFIRM_AFTER_S.get(worst, math.inf):
            self._cause = CAUSES[worst]
        elif not self.anchored and lasted >= ACCEPT_AFTER_S:
            self.accept()

    def _clears_alarm(self, verdict: MountVerdict, calm_for: float) -> bool:
        """Whether an alarm ends. A confirmed one ends only if the camera is back in its place."""
        if self._cause:
            return verdict == MountVerdict.STEADY and calm_for >= CLEAR_AFTER_S
        return verdict == MountVerdict.STEADY or calm_for >= CLEAR_AFTER_S


def _in_thumbnail(boxes: Boxes, camera: Intrinsics, small: Intrinsics) -> Boxes:
    pixels = camera.transfer(boxes * (camera.width, camera.height), small)
    return pixels / (small.width, small.height)
