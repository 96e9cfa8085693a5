"""What one sensor saw, in a form that is the same for cameras and for sources of joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from calibration.camera import Intrinsics, Mounting
from calibration.placement import FROM_CAMERA, Array, Placement
from calibration.poses import STANDARD, InPicture, Poses
from engines.items.item import Item

if TYPE_CHECKING:
    from engines.pose.estimator import Estimate

MAX_DISTANCE_M = 1e4  # a joint beyond this was not seen
MIN_DEPTH_M = 0.1  # in front of a lens


@dataclass(frozen=True)
class Detections:
    """A row for each person in each frame. A frame that shows nobody is one row of NaN."""

    t: Array  # (rows,) on the sensor's clock
    person: Sequence[str]  # (rows,) as the sensor names them
    xyz: Array  # (rows, 15, 3) in its own frame; from colour alone, only the body's shape
    confidence: Array  # (rows, 15) from 0 to 1
    levelled: bool = False  # whether its tilt is known
    mounting: Mounting | None = None  # a camera's
    pixels: Array | None = None  # (rows, 15, 2) from a camera that has colour alone
    image: Intrinsics | None = None  # that the pixels are in
    trouble: str = ""  # why a camera's newest frame cannot be trusted
    neck_offset: float = 0.0  # as in Poses
    # (rows,) each, from a camera alone. Points in these two are in the frame of its poses.
    pictures: Sequence[Sequence[InPicture]] | None = None
    items: Sequence[Sequence[Item] | None] | None = None  # None in a row where nothing looked
    lifted: bool = False  # as in Poses

    @staticmethod
    def of(poses: Poses) -> Detections:
        xyz = poses.xyz[:, : len(STANDARD)].astype(np.float64)
        xyz[~(np.abs(xyz).sum(axis=2) < MAX_DISTANCE_M)] = np.nan
        confidence = np.ones(xyz.shape[:2])
        return Detections(
            poses.t, poses.person, xyz, confidence, poses.levelled,
            neck_offset=poses.neck_offset, lifted=poses.lifted,
        )  # fmt: skip

    @staticmethod
    def from_estimate(estimate: Estimate) -> Detections:
        """Returns a camera's people in its own frame, since an estimated mounting drifts.

        A camera that is out of its place shows nobody.
        """
        poses = replace(estimate.poses, xyz=estimate.poses.places)
        mounting, found = estimate.mounting, Detections.of(poses)
        found = replace(
            found,
            xyz=mounting.to_camera(found.xyz) @ FROM_CAMERA.T,
            confidence=estimate.confidence.astype(np.float64),
            mounting=mounting,
            trouble=estimate.trouble,
        )
        if estimate.view.has_depth:
            return found
        return replace(found, pixels=estimate.pixels.astype(np.float64), image=estimate.view.camera)

    def with_pictures(self, name: str, poses: Poses, items: Sequence[Item] | None) -> Detections:
        """Adds the hands in the same `poses` of the sensor `name`, and the items that follow them.

        Rows for which a camera was out of its place get neither. With no hands tracked, as when it
        is blind, it has a picture only where it shows someone.
        """
        if poses.pixels is None and poses.cameras is None:
            return self
        left_out = np.zeros(len(self), bool) if poses.misplaced is None else poses.misplaced
        looked = [None if is_out or items is None else () for is_out in left_out]
        if poses.pixels is not None and poses.hands is None:
            left_out = left_out | np.isnan(poses.pixels).all(axis=(1, 2))
        rows = zip(poses.in_pictures(name), left_out, strict=True)
        found = replace(self, pictures=[() if out else shown for shown, out in rows], items=looked)
        return found.with_items(items or ())

    def with_items(self, items: Sequence[Item]) -> Detections:
        """Adds items to the last row, if any were looked for there."""
        if not self.items or (last := self.items[-1]) is None:
            return self
        return replace(self, items=[*self.items[:-1], (*last, *items)])

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """Returns all of one sensor's detections in order of time, with its last mounting."""
        t = np.concatenate([part.t for part in parts])
        order, person = t.argsort(kind="stable"), [who for part in parts for who in part.person]
        pixels = [part.pixels for part in parts if part.pixels is not None]
        pictures = [row for part in parts for row in part.pictures or [()] * len(part)]
        items = [row for part in parts for row in part.items or [None] * len(part)]
        is_camera = any(part.pictures for part in parts)
        return replace(
            parts[-1],
            t=t[order],
            person=[person[row] for row in order],
            xyz=np.concatenate([part.xyz for part in parts])[order],
            confidence=np.concatenate([part.confidence for part in parts])[order],
            pixels=np.concatenate(pixels)[order] if pixels else None,
            pictures=[pictures[row] for row in order] if is_camera else None,
            items=[items[row] for row in order] if is_camera else None,
        )

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice) -> Detections:
        return replace(
            self,
            t=self.t[rows],
            person=self.person[rows],
            xyz=self.xyz[rows],
            confidence=self.confidence[rows],
            pixels=None if self.pixels is None else self.pixels[rows],
            pictures=self.pictures and self.pictures[rows],
            items=self.items and self.items[rows],
        )

    def lens_fault(self, name: str, placement: Placement) -> str:
        """Why the sensor `name`'s images cannot be those of that lens; empty if they can."""
        if not (lens := placement.lens) or not self.image or lens.fits(self.image):
            return ""
        return (
            f"{name} was calibrated at {lens.camera.width}×{lens.camera.height}, and its "
            "images have another shape: check the order of the cameras, or calibrate again"
        )

    def located(self, placement: Placement) -> Array:
        """Returns the joints in the station's frame. From colour, each is on its pixel's ray."""
        if self.pixels is None or self.image is None:
            return placement.to_station(self.xyz)
        slopes = _slopes(self.pixels, self.image, placement)
        in_camera = _on_rays(self.xyz @ FROM_CAMERA, slopes, self.confidence)
        return placement.to_station(in_camera @ FROM_CAMERA.T)

    def to_station(self, placement: Placement, points: ArrayLike) -> Array:
        """Returns (..., 3) points of its hands or items in the station's frame."""
        own = self.mounting.to_camera(points) @ FROM_CAMERA.T if self.mounting else points
        return placement.to_station(np.asarray(own, np.float64))

    def ray(self, placement: Placement, pixel: Array) -> Array | None:
        """Returns the station's direction for a pixel from 0 to 1, if this has colour alone."""
        if not (image := self.image):
            return None
        slopes = _slopes(pixel * (image.width, image.height), image, placement)
        direction = placement.rotation @ FROM_CAMERA @ np.append(slopes, 1.0)
        return direction / np.linalg.norm(direction)


def _slopes(pixels: Array, image: Intrinsics, placement: Placement) -> Array:
    """Returns x / z and y / z in the camera frame for (..., 2) pixels."""
    if placement.lens:
        return placement.lens.slopes(pixels, image)
    camera = image.with_fov(placement.fov) if placement.fov else image
    return camera.deproject(pixels, np.ones(pixels.shape[:-1]))[..., :2]


def _on_rays(shape: Array, slopes: Array, confidence: Array) -> Array:
    """Puts the joints on their rays, at the distance where each body is as large as its image."""
    seen = np.isfinite(shape[..., :1] + slopes[..., :1])
    weights = seen * (confidence[..., None] + 0.05)
    weights /= weights.sum(axis=1, keepdims=True).clip(min=1e-9)

    def centred(points: Array) -> Array:
        points = np.where(seen, points, 0.0)
        return points - (weights * points).sum(axis=1, keepdims=True)

    def spread(points: Array) -> Array:
        return np.sqrt((weights * centred(points) ** 2).sum(axis=(1, 2), keepdims=True))

    relative_depth = centred(shape[..., 2:])
    distance = spread(shape[..., :2] - slopes * relative_depth) / spread(slopes).clip(min=1e-6)
    depth = np.where(seen, (distance + relative_depth).clip(min=MIN_DEPTH_M), np.nan)
    return np.concatenate([slopes * depth, depth], axis=2)
