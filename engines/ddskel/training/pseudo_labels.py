"""Labels a site's own frames with what a teacher, BlazePose, finds in their colour."""

from collections.abc import Iterable

import numpy as np

from calibration.poses import STANDARD
from engines.ddskel.datasets.postures import place_spine
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.window import centre_of
from engines.pose.estimator import Estimate
from engines.pose.finder import Findings, Thumbnail
from engines.pose.lifting import lift

MOST = 2000  # frames kept; a longer recording is thinned evenly
_STEADY = 1.0  # seconds either side of a frame in which the teacher must see no more people
_MARGIN = 0.25  # metres before and behind the joints, beyond which a mask has spilled on the room


def pseudo_labelled(teacher: Iterable[Estimate]) -> list[DepthSample]:
    """In order. A frame in which the teacher seems to have missed someone is left out."""
    kept: list[tuple[float, DepthSample]] = []
    times, counts, every = [], [], 1
    for index, (view, found, *_) in enumerate(teacher):
        sample = _labelled(view.small, found)
        times.append(view.t)
        counts.append(len(sample.joints))
        if index % every == 0:
            kept.append((view.t, sample))
        if len(kept) > MOST:
            kept, every = kept[::2], 2 * every
    when, seen = np.array(times), np.array(counts)
    return [
        sample
        for t, sample in kept
        if len(sample.joints) == seen[np.abs(when - t) <= _STEADY].max()
    ]


def _labelled(image: Thumbnail, found: Findings) -> DepthSample:
    person, people = np.zeros(image.depth.shape, np.uint8), []
    for figure in found.figures:
        joints = lift(figure, image, found.axis)
        if joints is None or figure.mask is None:
            continue
        place_spine(joints)
        if np.isfinite(centre_of(joints)).all():
            people.append(joints)
            near, far = np.nanmin(joints[:, 2]) - _MARGIN, np.nanmax(joints[:, 2]) + _MARGIN
            fits = (image.depth == 0) | ((image.depth > near) & (image.depth < far))
            person[figure.mask & fits] = len(people)
    return DepthSample(
        image.camera, image.depth, person, np.reshape(people, (-1, len(STANDARD), 3))
    )
