"""The packet: one source's frames, and all that the stages have made of them so far."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.poses import Poses
from engines.dest.features.featurizer import Steps
from engines.fusion.detections import Detections
from engines.items.item import Item
from engines.pose.finder import View
from engines.pose.frame import Frame

if TYPE_CHECKING:
    from engines.dest.decoding.segmenter import Update
    from engines.pose.estimator import Estimate

# The kinds of packet that have no frames. Signals tell of the source itself.
RESTART = "restart"  # what came before may have holes: forget it
SILENCE = "silence"  # nothing has come for longer than `lost_after`
STOP = "stop"  # it has ended
# Notes tell what a recording says took place between two frames. Their `text` is JSON.
MARK = "mark"  # another system sent the key and value in `text`
RELOAD = "reload"  # the settings changed to those of the file that was started at `unix`
WAIT = "wait"  # the source was still silent at `unix`, and work records came of that
DIED = "died"  # the sink died here; `text` has when the open actions were last seen
RESUME = "resume"  # a sink began the file started at `unix`; `text` has the work that it took up
TAKE = "take"  # the frames that follow are from another file, which `text` identifies
NOTES = (MARK, RELOAD, WAIT, DIED, RESUME, TAKE)


@dataclass(slots=True)
class Packet:
    """What passes from stage to stage. Each adds its part, and passes the rest on."""

    source: str
    number: int  # counts the source's packets; the sink acknowledges it
    unix: float  # the wall clock when the first frame came, or when the packet was made
    kind: str = ""  # a signal or a note; empty if it has frames
    text: str = ""  # a note's JSON, or else the reason that `why` gives
    stamps: tuple[float, ...] = ()  # monotonic: when it came into each node, and when it left
    poses: Poses | None = None  # from capture, or for a camera from inference
    steps: Steps | None = None  # features from preprocess, then scores from inference
    model: int = 0  # the number of the Setup that brought the model of those steps
    frame: Frame | None = None  # from a camera; it goes past preprocess only to be recorded
    view: View | None = None  # that frame from preprocess
    pictures: Mapping[str, Any] | None = None  # from inference: the message for each image topic
    heads: NDArray[np.float32] | None = None  # (n, 3) column, row and radius in a kept frame
    # From inference: what was decided in the last frame, or just before a signal. It is None where
    # nothing looked for items.
    items: Sequence[Item] | None = None
    # The rest stays in the process that made it.
    estimate: Estimate | None = None  # all that was found in a camera's frame
    detections: Detections | None = None  # in place of poses, from a view that was read beforehand
    updates: Sequence[Update] = ()  # each moment's state and transitions, from the sink stage

    @property
    def why(self) -> str:
        """Why the source is silent, or why these joints cannot be fully trusted."""
        return "" if self.kind in NOTES else self.text

    @property
    def rows(self) -> int:
        """What the nodes count as frames: each person in each frame of joints, or one image."""
        return len(self.poses) if self.poses else int(bool(self.frame or self.view))

    def sensed(self) -> Detections | None:
        """Its frames as a station takes them from a sensor, or None if it has none."""
        if not (poses := self.poses):
            return self.detections
        found = Detections.from_estimate(self.estimate) if self.estimate else Detections.of(poses)
        return found.with_pictures(self.source, poses, self.items)


def unix_now() -> float:
    """The wall clock, which dates input. No action may depend on it."""
    return time.time()  # noqa: TID251
