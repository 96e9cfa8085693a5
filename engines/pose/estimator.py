"""From one camera's images to its people's joints: filter, find, lift to 3D, and track."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics, Mounting
from calibration.poses import SOLE_PERSON, STANDARD, Hand, Poses
from calibration.skeleton import HEAD, NECK, Joints
from engines.pose.blazepose import model_files
from engines.pose.blazepose.finder import BlazePose
from engines.pose.blazepose.networks import Networks
from engines.pose.colour.estimator import ColourEstimator
from engines.pose.depth.ddskel_finder import DDSkelFinder
from engines.pose.depth.lifting import lift
from engines.pose.depth.tracker import JointTracker
from engines.pose.finder import THUMBNAIL_SIZE, Finder, Findings, Opener, TrackedPerson, View
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame, Heads
from engines.pose.hands.wrists import with_wrists_of
from engines.pose.health.monitor import CameraMonitor, FrameQuality
from engines.pose.health.mount import Mount
from engines.pose.health.verdict import Boxes, box_around
from engines.pose.preprocessing import Preprocessor
from engines.pose.rotation.bodies import MAX_TILT
from engines.pose.rotation.monitor import RotationMonitor
from engines.runtimes.graph import open_graph

if TYPE_CHECKING:
    from engines.pose.hands.estimator import HandEstimator

HEAD_RADIUS_M = 0.2  # with room for error
# The degrees of neck flexion that the finders give someone upright, from colour and with depth.
COLOUR_NECK_OFFSET, DEPTH_NECK_OFFSET = 20.0, 15.0
NOBODY = TrackedPerson(
    np.full((len(STANDARD), 3), np.nan),
    np.full((len(STANDARD), 2), np.nan),
    np.zeros(len(STANDARD), np.float32),
)


class Estimate(NamedTuple):
    """The people in one frame. Pixels are those of the view's whole image."""

    view: View
    findings: Findings  # in the view's thumbnail; none where there is no depth
    poses: Poses  # tracked, and in the room's frame
    pixels: NDArray[np.float32]  # (rows, 15, 2) for each row of the poses; NaN where not seen
    confidence: NDArray[np.float32]  # (rows, 15) from 0 to 1
    heads: Heads  # also of people who have no number yet
    mounting: Mounting  # as calibrated, or as found from the people
    trouble: str = ""  # why the camera cannot be fully trusted


class PoseEstimator:
    """Takes one camera's frames, and gives its tracked people's joints and hands in the room."""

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
        self._rotation = RotationMonitor()
        self._choice, self._tracker = choice, JointTracker()
        self._preprocessor = Preprocessor(THUMBNAIL_SIZE, mounting)
        self._ddskel = DDSkelFinder(runtime, choice.ddskel, opener)
        self._finder: Finder = self._ddskel
        self._colour: ColourEstimator | None = None
        if choice.name == "blazepose":
            networks = Networks(runtime, choice.blazepose_files, choice.masks, opener)
            self._finder = BlazePose(networks, self._ddskel)
            self._colour = ColourEstimator(networks)
        self._hands = _hand_estimator(choice, runtime, opener) if choice.tracks_hands else None

    def estimate(self, frame: Frame) -> Estimate:
        """Preprocesses a frame, and estimates the people in it."""
        return self.estimate_view(self._preprocessor.view(frame))

    def estimate_view(self, view: View) -> Estimate:
        """Estimates the people in a frame that has been preprocessed already."""
        quality = self.monitor.check(view, self._boxes)
        found, mounting = Findings(()), view.mounting
        if view.has_depth and (finder := self._finder_for(view, quality)):
            found = finder.find(view)
            people, heads = self._track(view, found)
        elif self._colour and view.colour is not None and not quality.is_blind:
            people, heads, mounting = self._colour.estimate(view, moved=quality.moved)
        else:
            people, heads = {}, np.empty((0, 3), np.float32)
        if quality.is_blind:
            heads = _whole_picture(view.camera)
        boxes = {n: box_around(person.pixels, view.camera) for n, person in people.items()}
        self._boxes = np.reshape(list(boxes.values()), (-1, 2, 2))
        people = {n: one for n, one in people.items() if self.monitor.is_lit(view.t, boxes[n])}
        hands = None
        if self._hands and view.colour is not None:
            owned = self._hands.estimate(view, people, mounting)
            people = {n: with_wrists_of(owned.get(n, ()), one) for n, one in people.items()}
            hands = None if quality.colour_is_blind else _by_row(owned, people)
        rows = {str(number): person for number, person in people.items()} or {SOLE_PERSON: NOBODY}
        columns = zip(*rows.values(), strict=True)
        xyz, pixels, confidence = (np.array(column, np.float32) for column in columns)
        poses = Poses(
            np.full(len(rows), view.t),
            list(rows),
            xyz,
            levelled=(view.mounting.knows_tilt and not quality.moved) or not view.has_depth,
            misplaced=np.ones(len(rows), bool) if quality.misplaced else None,
            neck_offset=DEPTH_NECK_OFFSET if view.has_depth else COLOUR_NECK_OFFSET,
            hands=hands,
        )
        if quality.moved:  # perhaps onto its side
            self._rotation = RotationMonitor()
        elif not self._choice.is_upright and view.mounting.tilt < MAX_TILT:
            self._rotation.update(people.values(), view.camera, mounting)
        trouble = "; ".join(filter(None, (self.monitor.trouble, self._rotation.trouble)))
        return Estimate(view, found, poses, pixels, confidence, heads, mounting, trouble)

    def forget(self) -> None:
        """Drops all tracks, so that people get new numbers."""
        self._tracker = JointTracker()
        if self._colour:
            self._colour.forget()
        if self._hands:
            self._hands.forget()

    def _finder_for(self, view: View, quality: FrameQuality) -> Finder | None:
        """Chooses the finder for a view with depth. In the dark only DDSkel can work."""
        if quality.depth_is_blind:
            return None
        if quality.colour_is_blind:
            return None if self._choice.masks else self._ddskel
        return (
            self._ddskel
            if view.colour is None and self._choice.fall_back_to_depth
            else self._finder
        )

    def _track(self, view: View, found: Findings) -> tuple[dict[int, TrackedPerson], Heads]:
        """Lifts the figures to 3D and tracks them. Returns the numbered people, and all heads."""
        lifted = ((lift(figure, view.small, found.axis), figure) for figure in found.figures)
        kept = [(xyz, figure.confidence) for xyz, figure in lifted if xyz is not None]
        in_room = [view.mounting.to_room(xyz) for xyz, _ in kept]
        people = {}
        for number, xyz in self._tracker.update(view.t, in_room).items():
            _, confidence = kept[np.nanmean(abs(in_room - xyz), axis=(1, 2)).argmin()]
            pixels = view.camera.project(view.mounting.to_camera(xyz))
            people[number] = TrackedPerson(xyz, pixels, confidence)
        return people, np.array([_head(view, xyz) for xyz, _ in kept], np.float32).reshape(-1, 3)


def _hand_estimator(choice: FinderChoice, runtime: str, opener: Opener) -> HandEstimator:
    # Imported here, so that only a process that tracks hands loads OpenCV.
    from engines.pose.hands.estimator import HandEstimator
    from engines.pose.hands.networks import HandNetworks

    graphs = [opener(path, runtime) for path in model_files.hand_graphs(choice.blazepose_files)]
    return HandEstimator(HandNetworks(*graphs) if graphs else None)


def _by_row(hands: Mapping[int | None, list[Hand]], people: Iterable[int]) -> list[list[Hand]]:
    """Returns each person's hands, with those of nobody in the first row."""
    first, *others = [hands.get(number, []) for number in people] or [[]]
    return [first + hands.get(None, []), *others]


def _whole_picture(camera: Intrinsics) -> Heads:
    """Returns one head that fills the picture, as a face may show where nobody can be found."""
    middle = camera.width / 2, camera.height / 2
    return np.array([[*middle, math.hypot(*middle)]], np.float32)


def _head(view: View, xyz: Joints) -> tuple[float, ...]:
    """Returns a circle around the head, or a larger one around the neck if the head is unseen."""
    seen = not np.isnan(xyz[HEAD, 0])
    centre, radius = (xyz[HEAD], HEAD_RADIUS_M) if seen else (xyz[NECK], 2 * HEAD_RADIUS_M)
    return (*view.camera.project(centre), radius * view.camera.fx / centre[2])
