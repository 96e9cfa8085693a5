"""Whether a camera still hangs where it did, from all the ways in which its pictures show that."""

import math
from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from calibration.camera import Intrinsics
from engines.pose.finder import SIZE, View
from engines.pose.health.corners import Corners
from engines.pose.health.surfaces import Surfaces
from engines.pose.health.verdict import Boxes, MountVerdict, Picture, Saved

# Seconds for which a verdict must last. Someone who passes the lens hides the background briefly.
CONFIRMED_AFTER = {MountVerdict.MOVED: 0.5, MountVerdict.UNRECOGNISED: 3.0}
BACK_AFTER = 1.0  # seconds for which it must be steady in its old place
ACCEPTED_AFTER = 60.0  # seconds, after which a camera that is not anchored takes its new place

CAUSES = {
    MountVerdict.MOVED: "the camera has been bumped or moved",
    MountVerdict.UNRECOGNISED: "the camera's view has changed altogether, as if moved or blocked",
}
CURE = "put it back, or set up its calibration, zones and bins anew"


class Mount:
    """A camera is `anchored` if a calibration, a zone or a bin depends on its place."""

    def __init__(self, *, anchored: bool) -> None:
        self.anchored = anchored
        self._camera: Intrinsics | None = None
        self.accept()

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._alarms)

    @property
    def trouble(self) -> str:
        """Empty until a doubt is confirmed."""
        if not self._cause:
            return ""
        cure = CURE if self.anchored else "its new place is accepted after a minute"
        return f"{self._cause}, so `position` is unknown: {cure}"

    def accept(self) -> None:
        """Takes the camera's present place as the right one."""
        self._corners = {"colour": Corners(), "depth": Corners()}
        self._surfaces: Surfaces | None = None
        self._alarms: dict[str, float] = {}  # the cues that are in doubt, and when each last was
        self._cause, self._doubted = "", math.nan

    def save(self) -> Saved:
        """Empty if it has seen nothing."""
        if not self._camera:
            return {}
        saved = {"camera": np.array(astuple(self._camera))}
        for name, corners in self._corners.items():
            saved |= corners.save(name)
        return saved | dict(self._surfaces.save() if self._surfaces else {})

    def restore(self, saved: Saved) -> None:
        width, height, *optics = saved["camera"].tolist()
        self._camera = Intrinsics(int(width), int(height), *optics)
        for name, corners in self._corners.items():
            corners.restore(name, saved)
        if "surfaces" in saved:
            self._surfaces = Surfaces(self._camera.fitted(*SIZE))
            self._surfaces.restore(saved)

    def judge(
        self, view: View, grey: Picture | None, depth: Picture | None, people: Boxes
    ) -> dict[str, MountVerdict]:
        """What each cue says. A picture is None if the camera has none, or it shows nothing."""
        if view.camera != self._camera:
            self._camera = view.camera
            self.accept()
        t, learn, verdicts = view.t, not self._alarms, dict[str, MountVerdict]()
        if grey is not None:
            verdicts["colour"] = self._corners["colour"].see(t, grey, people, learn=learn)
        if depth is not None:
            small = view.small.camera
            people = _in_thumbnail(people, view.camera, small)
            self._surfaces = self._surfaces or Surfaces(small)
            verdicts["depth"] = self._corners["depth"].see(t, depth, people, learn=learn)
            verdicts["surfaces"] = self._surfaces.see(t, view.small.depth, people, learn=learn)
        return verdicts

    def update(self, t: float, verdicts: Mapping[str, MountVerdict]) -> None:
        """Only the cue that raised a doubt can end it: a bare floor looks the same after a pan."""
        worst = max(verdicts.values(), default=MountVerdict.UNDECIDED)
        if (
            verdicts.get("colour") == MountVerdict.STEADY
        ):  # depth cannot tell a large cart from a room
            worst = MountVerdict.STEADY
        for cue, verdict in verdicts.items():
            if verdict == worst and worst in CAUSES:
                self._doubted = self._doubted if self._alarms else t
                self._alarms[cue] = t
            elif cue in self._alarms and self._ends_doubt(verdict, abs(t - self._alarms[cue])):
                del self._alarms[cue]
        if not self._alarms:
            self._cause = ""
        elif not self._cause and abs(t - self._doubted) >= CONFIRMED_AFTER.get(worst, math.inf):
            self._cause = CAUSES[worst]
        elif not self.anchored and abs(t - self._doubted) >= ACCEPTED_AFTER:
            self.accept()

    def _ends_doubt(self, verdict: MountVerdict, calm_for: float) -> bool:
        """One that was never confirmed needs no proof that the camera is back."""
        if self._cause:
            return verdict == MountVerdict.STEADY and calm_for >= BACK_AFTER
        return verdict == MountVerdict.STEADY or calm_for >= BACK_AFTER


def _in_thumbnail(boxes: Boxes, camera: Intrinsics, small: Intrinsics) -> Boxes:
    pixels = camera.transfer(boxes * (camera.width, camera.height), small)
    return pixels / (small.width, small.height)
