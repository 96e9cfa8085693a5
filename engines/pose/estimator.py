"""From one camera's images to its people's joints: filter, find, lift to 3D, and track."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.poses import SOLE_PERSON, STANDARD, Poses
from engines.ddskel.finder import DDSkelFinder, Opener
from engines.pose.blazepose.finder import BlazePose
from engines.pose.blazepose.networks import Networks
from engines.pose.colour.scene import ColourEstimator
from engines.pose.finder import SIZE, Finder, Findings, Tracked, View
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from engines.pose.health.monitor import CameraMonitor, FrameQuality
from engines.pose.health.mount import Mount
from engines.pose.health.verdict import Boxes, box_around
from engines.pose.lifting import HEAD, NECK, Joints, lift
from engines.pose.preprocessing import Preprocessor
from engines.pose.tracking import Tracker
from engines.runtimes.graph import open_graph

HEAD_RADIUS = 0.2  # metres, with room for error
# The degrees of neck flexion that the finders give someone upright, from colour and with depth.
COLOUR_NECK_OFFSET, DEPTH_NECK_OFFSET = 20.0, 15.0
NOBODY = Tracked(
    np.full((len(STANDARD), 3), np.nan),
    np.full((len(STANDARD), 2), np.nan),
    np.zeros(len(STANDARD), np.float32),
)


class Estimate(NamedTuple):
    """What one frame gave. Pixels are those of the view's whole image."""

    view: View
    findings: Findings  # in the view's thumbnail; none where there is no depth
    poses: Poses  # tracked, and in the room's frame
    pixels: NDArray[np.float32]  # (rows, 15, 2) for each row of the poses; NaN where not seen
    confidence: NDArray[np.float32]  # (rows, 15) from 0 to 1
    heads: NDArray[np.float32]  # (n, 3) column, row and radius, also of those not yet numbered
    mounting: Mounting  # as calibrated, or as found from the people
    trouble: str = ""  # why the camera cannot be fully trusted


class PoseEstimator:
    """Takes one camera's frames, and gives its tracked people's joints in the room."""

    def __init__(
        self,
        choice: FinderChoice,
        mounting: Mounting,
        runtime: str = "onnxruntime",
        opener: Opener = open_graph,
        monitor: CameraMonitor | None = None,
    ) -> None:
        self.monitor = monitor or CameraMonitor(Mount(anchored=mounting.knows_tilt))
        self._boxes: Boxes = np.empty((0, 2, 2))  # around the people of the last frame
        self._choice, self._tracker = choice, Tracker()
        self._preprocessor = Preprocessor(SIZE, mounting)
        self._ddskel = DDSkelFinder(runtime, choice.ddskel, opener)
        self._finder: Finder = self._ddskel
        self._scene: ColourEstimator | None = None
        if choice.name == "blazepose":
            networks = Networks(runtime, choice.blazepose_files, choice.masks, opener)
            self._finder, self._scene = BlazePose(networks, self._ddskel), ColourEstimator(networks)

    def estimate(self, frame: Frame) -> Estimate:
        return self.estimate_view(self._preprocessor.view(frame))

    def estimate_view(self, view: View) -> Estimate:
        """For a frame that the preprocess node has filtered already."""
        condition = self.monitor.check(view, self._boxes)
        found, mounting = Findings(()), view.mounting
        if view.has_depth and (finder := self._finder_for(view, condition)):
            found = finder.find(view)
            people, heads = self._track(view, found)
        elif self._scene and view.colour is not None and not condition.is_blind:
            people, heads, mounting = self._scene.place(view, moved=condition.moved)
        else:
            people, heads = {}, np.empty((0, 3), np.float32)
        if condition.is_blind:
            heads = _anywhere(view.camera)
        boxes = {n: box_around(person.pixels, view.camera) for n, person in people.items()}
        self._boxes = np.reshape(list(boxes.values()), (-1, 2, 2))
        people = {n: one for n, one in people.items() if self.monitor.is_lit(view.t, boxes[n])}
        rows = {str(number): person for number, person in people.items()} or {SOLE_PERSON: NOBODY}
        columns = zip(*rows.values(), strict=True)
        xyz, pixels, confidence = (np.array(column, np.float32) for column in columns)
        poses = Poses(
            np.full(len(rows), view.t),
            list(rows),
            xyz,
            levelled=(view.mounting.knows_tilt and not condition.moved) or not view.has_depth,
            misplaced=np.ones(len(rows), bool) if condition.misplaced else None,
            neck_offset=DEPTH_NECK_OFFSET if view.has_depth else COLOUR_NECK_OFFSET,
        )
        return Estimate(
            view, found, poses, pixels, confidence, heads, mounting, self.monitor.trouble
        )

    @staticmethod
    def prefetch(views: Mapping[PoseEstimator, View]) -> None:
        """Runs what the next views of several cameras have in common, as one batch."""
        DDSkelFinder.glance({one._ddskel: view for one, view in views.items() if view.has_depth})
        flat = {one: v for one, v in views.items() if not v.has_depth and v.colour is not None}
        ColourEstimator.glance({one._scene: view for one, view in flat.items() if one._scene})

    def forget(self) -> None:
        """People get new numbers from here on."""
        self._tracker = Tracker()
        if self._scene:
            self._scene.forget()

    def _finder_for(self, view: View, condition: FrameQuality) -> Finder | None:
        """For a view with depth. In the dark depth alone will do, unless masks are wanted."""
        if condition.depth_is_blind:
            return None
        if condition.colour_is_blind:
            return None if self._choice.masks else self._ddskel
        return self._ddskel if view.colour is None and self._choice.depth_will_do else self._finder

    def _track(self, view: View, found: Findings) -> tuple[dict[int, Tracked], NDArray[np.float32]]:
        lifted = ((lift(figure, view.small, found.axis), figure) for figure in found.figures)
        kept = [(xyz, figure.confidence) for xyz, figure in lifted if xyz is not None]
        in_room = [view.mounting.to_room(xyz) for xyz, _ in kept]
        people = {}
        for number, xyz in self._tracker.follow(view.t, in_room).items():
            _, confidence = kept[np.nanmean(abs(in_room - xyz), axis=(1, 2)).argmin()]
            pixels = view.camera.project(view.mounting.to_camera(xyz))
            people[number] = Tracked(xyz, pixels, confidence)
        return people, np.array([_head(view, xyz) for xyz, _ in kept], np.float32).reshape(-1, 3)


def _anywhere(camera: Intrinsics) -> NDArray[np.float32]:
    """One head that fills the picture: a face may show where nobody can be found."""
    middle = camera.width / 2, camera.height / 2
    return np.array([[*middle, math.hypot(*middle)]], np.float32)


def _head(view: View, xyz: Joints) -> tuple[float, ...]:
    """One that was not seen is somewhere near the neck."""
    centre, radius = (
        (xyz[NECK], 2 * HEAD_RADIUS) if np.isnan(xyz[HEAD, 0]) else (xyz[HEAD], HEAD_RADIUS)
    )
    return (*view.camera.project(centre), radius * view.camera.fx / centre[2])
