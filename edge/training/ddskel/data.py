"""Reads what DDSkel is trained and scored on, through the pipeline's own readers and filters."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Mounting
from calibration.poses import STANDARD
from edge.training.ddskel.joint_scores import JointScores
from engines.ddskel.datasets.postures import place_spine
from engines.ddskel.datasets.samples import DepthSample
from engines.ddskel.window import chest_centre
from engines.errors import InputError
from engines.pose.depth.lifting import lift
from engines.pose.estimator import Estimate, PoseEstimator
from engines.pose.finder import Findings, Thumbnail
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from nodes.capture.cameras import read_frames
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints

log = logging.getLogger(__name__)

_MIN_FRAMES = 5  # with a person in them, to teach from
_HELD_OUT_SHARE = 0.15  # the last of those, on which the tuned model is scored
_MIN_FRAME_GAP_S = 0.095  # between the frames that are labelled
_MAX_FRAMES = 2000  # a longer recording is thinned evenly
_STEADY_S = 1.0  # either side of a frame in which the teacher must see no more people
_MARGIN_M = 0.25  # before and behind the joints, beyond which a mask has spilled on the room


def poses_in(paths: Sequence[Path]) -> NDArray[np.float32]:
    """Returns (poses, 15, 3) joints: every third row of the recordings, if it has all joints."""
    chunks = (chunk for take in find_takes(paths) for chunk in read_poses(take, Hints()))
    rows = [chunk.xyz[::3, : len(STANDARD)] for chunk in chunks]
    poses = np.concatenate([np.empty((0, len(STANDARD), 3), np.float32), *rows])
    whole = poses[np.isfinite(poses).all(axis=(1, 2))]
    if paths and not len(whole):
        raise InputError(f"{paths[0]} shows nobody whole: give recordings with all 15 joints")
    return whole


def frame_of(sample: DepthSample, t: float) -> Frame:
    millimetres = np.rint(sample.depth * 1000).clip(0, 65535).astype(np.uint16)
    return Frame(t, sample.camera, millimetres, 0.001, sample.colour)


def score_samples(samples: Iterable[DepthSample], estimator: PoseEstimator) -> JointScores:
    """Scores each sample alone: they are a minute apart, so none gets help from the one before."""
    scores = JointScores()
    for index, sample in enumerate(samples):
        view, found, *_ = estimator.estimate(frame_of(sample, 60.0 * index))
        scores.add(found, view.small, sample.joints)
    return scores


def depth_estimator(model: Path, runtime: str = "onnxruntime") -> PoseEstimator:
    return PoseEstimator(FinderChoice("ddskel", model), Mounting(), runtime)


@dataclass(frozen=True)
class PseudoLabelled:
    """A site's own frames, labelled with what a teacher, BlazePose, finds in their colour."""

    training: list[DepthSample]
    held_out: list[DepthSample]
    agreement: dict[str, float]  # of the model that is to be tuned

    @staticmethod
    def of(recording: Path, blazepose: Path | None, student: Path) -> PseudoLabelled:
        log.info("labelling %s with BlazePose", recording)
        finder = FinderChoice("blazepose", student, blazepose, masks=True, hands=False)
        teacher = PoseEstimator(finder, Mounting())
        samples = _pseudo_labels(map(teacher.estimate, _colour_frames(recording)))
        usable = [index for index, sample in enumerate(samples) if len(sample.joints)]
        if len(usable) < _MIN_FRAMES:
            raise InputError(
                f"{recording}: BlazePose found people in {len(usable)} frames, and teaching takes "
                f"at least {_MIN_FRAMES}: record a few minutes of work, with the head in view"
            )
        cut = usable[int(len(usable) * (1 - _HELD_OUT_SHARE))]
        log.info("%d frames are labelled, and %d of them show people", len(samples), len(usable))
        agreement = score_samples(samples[cut:], depth_estimator(student)).summary()
        return PseudoLabelled(samples[:cut], samples[cut:], agreement)

    def score(self, model: Path) -> dict[str, float]:
        return score_samples(self.held_out, depth_estimator(model)).summary()


def _colour_frames(recording: Path) -> Iterator[Frame]:
    last, coloured = -np.inf, False
    for frame in read_frames(recording, colour=True):
        if frame.colour is not None and not 0 <= frame.t - last < _MIN_FRAME_GAP_S:
            last, coloured = frame.t, True
            yield frame
    if not coloured:
        raise InputError(f"{recording} has no colour, which BlazePose teaches from: record both")


def _pseudo_labels(teacher: Iterable[Estimate]) -> list[DepthSample]:
    """Returns the labelled frames in order, but none in which the teacher has missed someone."""
    kept: list[tuple[float, DepthSample]] = []
    times, counts, every = [], [], 1
    for index, (view, found, *_) in enumerate(teacher):
        sample = _labelled(view.small, found)
        times.append(view.t)
        counts.append(len(sample.joints))
        if index % every == 0:
            kept.append((view.t, sample))
        if len(kept) > _MAX_FRAMES:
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
