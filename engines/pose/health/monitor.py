"""Judges each of a camera's frames: can it see, and does it still hang where it did?"""

import math
from typing import NamedTuple

import numpy as np

from calibration.kinematics import Array
from engines.pose.finder import View
from engines.pose.health import pictures
from engines.pose.health.freeze import FreezeDetector
from engines.pose.health.mount import Mount
from engines.pose.health.verdict import Boxes, MountVerdict, SmallImage

FROZEN_AFTER_S = 5.0
MIN_MOVEMENTS = 5  # in a video that has been live: a still photograph must give its people
MIN_DETAIL_SHARE = 0.25  # of the usual detail: with less, a lost background is a covered lens
MIN_DARK_SHARE = 0.7  # of a picture; in a brighter one, a dark person wears dark clothes
FAULT_HOLD_S = 2.0  # after the last blind frame, so that a flickering light is one fault

DARK = "the picture is too dark to see anyone; check the lights and the lens"
BLANK = "the picture is blank; check whether the lens is covered"
FROZEN = "the picture is frozen; check the camera"
NO_DEPTH = "the camera measures no depth; check whether it is covered"


class FrameQuality(NamedTuple):
    """Which of a frame's images can be used, and whether the camera is in its place."""

    colour_is_blind: bool = False
    depth_is_blind: bool = False
    misplaced: bool = False  # whether the camera may be out of its place
    moved: bool = False  # whether that has lasted, and so is certain

    @property
    def is_blind(self) -> bool:
        return self.colour_is_blind or self.depth_is_blind


class CameraMonitor:
    """Checks one camera's frames, by their own times, so that a replay gets the same verdicts."""

    def __init__(self, mount: Mount, *, live: bool = False) -> None:
        """A `live` video is not checked for a frozen picture, since its driver does that."""
        self.mount, self._live = mount, live
        self._colour_freeze, self._depth_freeze = FreezeDetector(), FreezeDetector()
        self._dim_picture: SmallImage | None = None  # the last frame, if it was mostly dark
        self._usual_detail = 0.0
        self._fault, self._last_fault = "", -math.inf

    @property
    def trouble(self) -> str:
        """Why the camera cannot be fully trusted; empty if it can."""
        return "; ".join(filter(None, (self._fault, self.mount.trouble)))

    def check(self, view: View, people: Boxes) -> FrameQuality:
        """Judges one frame. `people` are those of the frame before, and are not background."""
        grey = None if view.colour is None else pictures.grey_picture(view.colour)
        depth = pictures.depth_picture(view.small.depth) if view.has_depth else None
        colour_fault = "" if grey is None else self._colour_fault(view, grey)
        depth_fault = "" if depth is None else self._depth_fault(view, depth)
        grey, depth = None if colour_fault else grey, None if depth_fault else depth
        verdicts = self.mount.judge(view, grey, depth, people)
        if grey is not None and self._is_covered(grey, verdicts["colour"]):
            colour_fault = BLANK
            del verdicts["colour"]
        self.mount.update(view.t, verdicts)
        is_dim = grey is not None and not colour_fault and pictures.is_dark(grey, MIN_DARK_SHARE)
        self._dim_picture = grey if is_dim else None

        if fault := colour_fault or depth_fault:
            self._fault, self._last_fault = fault, view.t
        elif not 0 <= view.t - self._last_fault < FAULT_HOLD_S:
            self._fault = ""
        return FrameQuality(
            colour_is_blind=bool(colour_fault),
            depth_is_blind=bool(depth_fault),
            misplaced=self.mount.may_have_moved,
            moved=bool(self.mount.trouble),
        )

    def is_lit(self, t: float, box: Array) -> bool:
        """Whether a person's box in the last frame has enough light for their joints to be real.

        A lamp or a screen keeps a picture from being dark, though it lights nobody.
        """
        if self._dim_picture is None:
            return True
        (left, top), (right, bottom) = (box.clip(0, 1) * self._dim_picture.shape[::-1]).astype(int)
        if dark := pictures.is_dark(self._dim_picture[top:bottom, left:right]):
            self._fault, self._last_fault = DARK, t
        return not dark

    def _colour_fault(self, view: View, grey: SmallImage) -> str:
        if pictures.is_dark(grey):
            return DARK
        if pictures.is_blank(grey):
            return BLANK
        if self._live and not view.has_depth:
            return ""
        return FROZEN if _is_frozen(self._colour_freeze, view.t, grey) else ""

    def _depth_fault(self, view: View, depth: SmallImage) -> str:
        if pictures.has_no_depth(view.small.depth):
            return NO_DEPTH
        return FROZEN if _is_frozen(self._depth_freeze, view.t, np.fmax(depth, 0)) else ""

    def _is_covered(self, grey: SmallImage, verdict: MountVerdict) -> bool:
        """Whether the picture has lost its detail, as behind a cloth or a hand."""
        detail = pictures.detail(grey)
        if verdict == MountVerdict.STEADY:
            self._usual_detail = detail
        return detail < MIN_DETAIL_SHARE * self._usual_detail


def _is_frozen(detector: FreezeDetector, t: float, picture: SmallImage) -> bool:
    return detector.still_for(t, picture) > FROZEN_AFTER_S and detector.movements >= MIN_MOVEMENTS
