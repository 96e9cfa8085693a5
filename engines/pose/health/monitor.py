"""Judges each of a camera's frames: can it see, and does it still hang where it did?"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.pose.finder import View
from engines.pose.health import pictures
from engines.pose.health.freeze import FreezeDetector
from engines.pose.health.mount import Mount
from engines.pose.health.verdict import Boxes, MountVerdict, Picture

FROZEN_AFTER = 5.0  # seconds
MIN_MOVEMENTS = 5  # in a video that has been live: a still photograph must give its people
COVERED = 0.25  # the share of its usual detail under which a lost background means a covered lens
MOSTLY_DARK = 0.7  # the share of a picture; in a brighter one, a dark person wears dark clothes
TOLD_FOR = 2.0  # seconds after the last blind frame, so that a flickering light is one fault

DARK = "the picture is too dark to see anyone; check the lights and the lens"
BLANK = "the picture is blank; check whether the lens is covered"
FROZEN = "the picture is frozen; check the camera"
NO_DEPTH = "the camera measures no depth; check whether it is covered"


class FrameQuality(NamedTuple):
    """What one frame is good for."""

    colour_is_blind: bool = False
    depth_is_blind: bool = False
    misplaced: bool = False  # whether the camera may be out of its place
    moved: bool = False  # whether that has lasted, and so is certain

    @property
    def is_blind(self) -> bool:
        return self.colour_is_blind or self.depth_is_blind


class CameraMonitor:
    """Follows one camera's pictures. Only their own times count, so a replay judges alike."""

    def __init__(self, mount: Mount, *, live: bool = False) -> None:
        """The driver of a `live` video notices a frozen picture itself, and opens it again."""
        self.mount, self._live = mount, live
        self._colour_freeze, self._depth_freeze = FreezeDetector(), FreezeDetector()
        self._gloomy: Picture | None = None  # the last frame, if it was mostly dark
        self._usual_detail = 0.0
        self._blindness, self._blinded = "", -math.inf

    @property
    def trouble(self) -> str:
        """Why the camera cannot be fully trusted; empty if it can."""
        return "; ".join(filter(None, (self._blindness, self.mount.trouble)))

    def check(self, view: View, people: Boxes) -> FrameQuality:
        """`people` were in the frame before. They are no part of the background."""
        grey = None if view.colour is None else pictures.grey_picture(view.colour)
        depth = pictures.depth_picture(view.small.depth) if view.has_depth else None
        of_colour = "" if grey is None else self._colour_fault(view, grey)
        of_depth = "" if depth is None else self._depth_fault(view, depth)
        grey, depth = None if of_colour else grey, None if of_depth else depth
        verdicts = self.mount.judge(view, grey, depth, people)
        if grey is not None and self._is_covered(grey, verdicts["colour"]):
            of_colour = BLANK
            del verdicts["colour"]
        self.mount.update(view.t, verdicts)
        is_gloomy = grey is not None and not of_colour and pictures.is_dark(grey, MOSTLY_DARK)
        self._gloomy = grey if is_gloomy else None

        if blindness := of_colour or of_depth:
            self._blindness, self._blinded = blindness, view.t
        elif not 0 <= view.t - self._blinded < TOLD_FOR:
            self._blindness = ""
        return FrameQuality(
            colour_is_blind=bool(of_colour),
            depth_is_blind=bool(of_depth),
            misplaced=self.mount.is_in_doubt,
            moved=bool(self.mount.trouble),
        )

    def is_lit(self, t: float, box: NDArray[np.float64]) -> bool:
        """Whether someone in the last frame can be believed. A lamp or a screen keeps a picture
        from being dark, though it lights nobody.
        """
        if self._gloomy is None:
            return True
        (left, top), (right, bottom) = (box.clip(0, 1) * self._gloomy.shape[::-1]).astype(int)
        if dark := pictures.is_dark(self._gloomy[top:bottom, left:right]):
            self._blindness, self._blinded = DARK, t
        return not dark

    def _colour_fault(self, view: View, grey: Picture) -> str:
        if pictures.is_dark(grey):
            return DARK
        if pictures.is_blank(grey):
            return BLANK
        if self._live and not view.has_depth:
            return ""
        return FROZEN if _is_frozen(self._colour_freeze, view.t, grey) else ""

    def _depth_fault(self, view: View, depth: Picture) -> str:
        if pictures.has_no_depth(view.small.depth):
            return NO_DEPTH
        return FROZEN if _is_frozen(self._depth_freeze, view.t, np.fmax(depth, 0)) else ""

    def _is_covered(self, grey: Picture, verdict: MountVerdict) -> bool:
        """A cloth or a hand lets some light through, and is too near to be in focus."""
        detail = pictures.detail(grey)
        if verdict == MountVerdict.STEADY:
            self._usual_detail = detail
        return detail < COVERED * self._usual_detail


def _is_frozen(detector: FreezeDetector, t: float, picture: Picture) -> bool:
    return detector.still_for(t, picture) > FROZEN_AFTER and detector.movements >= MIN_MOVEMENTS
