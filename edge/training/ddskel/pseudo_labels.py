"""Labels a site's own frames with what a teacher, BlazePose, finds in their colour."""

from collections.abc import Iterable

import numpy as np

from calibration.poses import STANDARD
from engines.ddskel.datasets.postures import place_spine
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.window import chest_centre
from engines.pose.depth.lifting import lift
from engines.pose.estimator import Estimate
from engines.pose.finder import Findings, Thumbnail

MAX_FRAMES = 2000  # a longer recording is thinned evenly
_STEADY_S = 1.0  # either side of a frame in which the teacher must see no more people
_MARGIN_M = 0.25  # before and behind the joints, beyond which a mask has spilled on the room


def pseudo_labelled(teacher: Iterable[Estimate]) -> list[DepthSample]:
    """Returns the labelled frames in order, but none in which the teacher has missed someone."""
    kept: list[tuple[float, DepthSample]] = []
    times, counts, every = [], [], 1
    for index, (view, found, *_) in enumerate(teacher):
        sample = _labelled(view.small, found)
        times.append(view.t)
        counts.append(len(sample.joints))
        if index % every == 0:
            kept.append((view.t, sample))
        if len(kept) > MAX_FRAMES:
            kept, every = kept[::2], 2 * every
    when, seen = np.array(times), np.array(counts)
    return [one for t, one in kept if len(one.joints) == seen[abs(when - t) <= _STEADY_S].max()]


def _labelled(image: Thumbnail, found: Findings) -> DepthSample:
    person, people = np.zeros(image.depth.shape, np.uint8), []
    for figure in found.figures:
        joints = lift(figure, image, found.axis)
        if joints is None or figure.mask is None:
            continue
        place_spine(joints)
        if np.isfinite(chest_centre(joints)).all():
            people.append(joints)
            near, far = np.nanmin(joints[:, 2]) - _MARGIN_M, np.nanmax(joints[:, 2]) + _MARGIN_M
            fits = (image.depth == 0) | ((image.depth > near) & (image.depth < far))
            person[figure.mask & fits] = len(people)
    all_joints = np.reshape(people, (-1, len(STANDARD), 3))
    return DepthSample(image.camera, image.depth, person, all_joints)
