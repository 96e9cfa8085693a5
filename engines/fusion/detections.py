"""What one sensor saw, in a form that is the same for cameras and for sources of joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from calibration.camera import Intrinsics, Mounting
from calibration.placement import FROM_CAMERA, Array, Placement
from calibration.poses import STANDARD, Poses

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

    @staticmethod
    def of(poses: Poses) -> Detections:
        xyz = poses.xyz[:, : len(STANDARD)].astype(np.float64)
        xyz[~(np.abs(xyz).sum(axis=2) < MAX_DISTANCE_M)] = np.nan
        confidence = np.ones(xyz.shape[:2])
        return Detections(
            poses.t, poses.person, xyz, confidence, poses.levelled, neck_offset=poses.neck_offset
        )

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

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """Returns all of one sensor's detections in order of time, with its last mounting."""
        t = np.concatenate([part.t for part in parts])
        order, person = t.argsort(kind="stable"), [who for part in parts for who in part.person]
        pixels = [part.pixels for part in parts if part.pixels is not None]
        return replace(
            parts[-1],
            t=t[order],
            person=[person[row] for row in order],
            xyz=np.concatenate([part.xyz for part in parts])[order],
            confidence=np.concatenate([part.confidence for part in parts])[order],
            pixels=np.concatenate(pixels)[order] if pixels else None,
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
        )

    def located(self, placement: Placement) -> Array:
        """Returns the joints in the station's frame. From colour, each is on its pixel's ray."""
        if self.pixels is None or self.image is None:
            return placement.to_station(self.xyz)
        if placement.lens:
            slopes = placement.lens.slopes(self.pixels, self.image)
        else:
            camera = self.image.with_fov(placement.fov) if placement.fov else self.image
            slopes = camera.deproject(self.pixels, np.ones(self.pixels.shape[:2]))[..., :2]
        in_camera = _on_rays(self.xyz @ FROM_CAMERA, slopes, self.confidence)
        return placement.to_station(in_camera @ FROM_CAMERA.T)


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
