"""Draws training samples, each of which is spliced anew from the labelled clips.

A sample jumps between takes where the postures match, so that the order of the work teaches
nothing. It also jumps between data sets, so that its past does not tell which actions to expect.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engines.dest.card import UNKNOWN, Card
from engines.dest.features.featurizer import Featurizer, Floats
from engines.dest.training.augment import ARMS, Augmenter
from engines.dest.training.clips import UPWARD, Clip, DataSet, drift, height, with_head
from engines.dest.training.outlier_exposure import OutlierExposure
from engines.dest.training.postures import MotionSynthesizer

P_JUMP_WITHIN = 0.25  # in each action: to go on in another example of that action
P_JUMP_BETWEEN = 0.08  # at its end: to go on with any action that starts in a similar posture
# With so few examples of each action, the best match is the action that really came next.
FEW_EXAMPLES = 3
P_SHUFFLE = 0.7  # in such a set: to go on with any action at all
P_MIX_SETS = 0.5  # for a sample to switch to a second set partway
P_OUTLIER = 0.15  # for a sample to get motion from OutlierExposure
P_SYNTHETIC = 0.25  # for a sample to get motion from the MotionSynthesizer
ARRIVAL_S = 4.0  # a sample that would start this soon after its person appears starts there

_SIDE = re.compile(
    r"(?<![a-z])(left|right)(?![a-z])|(Left|Right)(?![a-z])|(?<![A-Z])(LEFT|RIGHT)(?![A-Z])"
)


class Corpus:
    """One data set's clips, joined end to end, through which it takes random walks."""

    def __init__(self, dataset: DataSet, rate: float) -> None:
        self.all, self._rate = Clip.join(dataset.clips), rate
        self.camera_errors = dataset.camera_errors
        labels = self.all.labels
        self._cuts = np.cumsum([0, *map(len, dataset.clips)])
        changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        self._starts = np.union1d(changes, self._cuts)  # and the end of the last
        self._is_cut = set(self._cuts.tolist())
        self.frames = {name: np.flatnonzero(labels == name) for name in dict.fromkeys(labels)}
        actions, examples = len(self.frames), len(self._starts)
        self._has_few_examples = actions > FEW_EXAMPLES and examples <= FEW_EXAMPLES * actions
        self._posture = np.nan_to_num(self.all.xyz).reshape(len(labels), -1)

    def lengths(self, labels: Collection[str]) -> NDArray:
        """Returns the length in steps of each example of any of `labels`."""
        chosen = [name in labels for name in self.all.labels[self._starts[:-1]]]
        return np.diff(self._starts)[chosen]

    def random_walk(self, count: int, after: NDArray | None, random: Generator) -> list[Clip]:
        """Returns pieces that last at least `count` steps, and go on from the posture `after`."""
        labels, parts = self.all.labels, []
        at = self._random_start(random) if after is None else self._best_match(after, None, random)
        first = at
        while count > 0:
            end = self._starts[self._starts.searchsorted(at, side="right")]
            if labels[at] and not _is_indivisible(labels[at]) and random.random() < P_JUMP_WITHIN:
                jump = random.integers(at, end)
                parts.append(self.all[first:jump])
                count -= jump - at
                at = first = self._best_match(self._context(jump), self.frames[labels[at]], random)
                end = self._starts[self._starts.searchsorted(at, side="right")]
            count, at = count - (end - at), end
            if count > 0 and self._has_few_examples and random.random() < P_SHUFFLE:
                parts.append(self.all[first:end])
                at = first = int(random.choice(self._starts[:-1]))
            elif count <= 0 or end in self._is_cut or random.random() < P_JUMP_BETWEEN:
                parts.append(self.all[first:end])
                at = first = self._best_match(self._context(end - 1), None, random)
        return [part for part in parts if len(part)]

    def _random_start(self, random: Generator) -> int:
        at = int(random.integers(len(self.all)))
        arrival = int(self._cuts[self._cuts.searchsorted(at, "right") - 1])
        start = int(self._starts[self._starts.searchsorted(at, "right") - 1])
        if at - arrival < ARRIVAL_S * self._rate and random.random() < 0.7:
            return arrival
        return start if _is_indivisible(self.all.labels[at]) else at

    def _context(self, frames: int | NDArray) -> NDArray:
        """Returns (…, 2, values): the posture at each frame, and the one 0.3 s before it."""
        return self._posture[np.add.outer(frames, [0, -round(0.3 * self._rate)]).clip(0)]

    def _best_match(self, context: NDArray, among: NDArray | None, random: Generator) -> int:
        """Returns the best match among 16 random frames, by default those that start an action."""
        among = self._starts[:-1] if among is None else among
        some = among[random.integers(len(among), size=16)]
        return int(some[np.square(self._context(some) - context).sum(axis=(1, 2)).argmin()])


class Sampler:
    """Draws augmented training samples from labelled clips, each set as often as its share says."""

    def __init__(
        self, sets: Sequence[DataSet], card: Card, postures: MotionSynthesizer | None
    ) -> None:
        self._card, self._postures, self._augmenter = card, postures, Augmenter(card)
        self.corpora = [Corpus(dataset, card.rate) for dataset in sets]
        self._shares = np.array([dataset.share for dataset in sets]) / sum(s.share for s in sets)
        # Motion that is labelled `unknown` must not make an outlier look usual.
        every = Clip.join([corpus.all for corpus in self.corpora])
        work = every.xyz[[UNKNOWN not in label for label in every.labels]]
        self._outliers = OutlierExposure(work if len(work) > 1 else every.xyz, card)
        self._twins = _mirrored_joints(with_head(card))
        self._mirrored = _mirrored_labels({name for c in self.corpora for name in c.frames})

    def draw(self, steps: int, random: Generator) -> tuple[Floats, NDArray[np.object_]]:
        """Returns one sample's features (steps, joints, FEATURES) and labels (steps,)."""
        tempo = np.exp(random.normal(0, 0.15) + 0.15 * drift(steps, 30, 1, random)[:, 0])
        at = tempo.cumsum() - tempo[0]
        sets = [self.corpora[n] for n in random.choice(len(self.corpora), 2, p=self._shares)]
        clip = _retimed(self._splice(sets, int(at[-1]) + 2, random), at)
        if self._twins and random.random() < 0.5 and {*clip.labels} <= self._mirrored.keys():
            labels = np.array([self._mirrored[label] for label in clip.labels], object)
            clip = Clip(clip.xyz[:, self._twins] * [1, -1, 1], clip.moves * [1, -1, 1, -1], labels)

        hidden, extra = self._augmenter.draw_hidden_joints(random), random.random()
        if not any(map(_is_indivisible, {*clip.labels})):
            if extra < P_OUTLIER:
                for _ in range(2):
                    self._outliers.add(clip.xyz, clip.labels, random)
            elif extra < P_OUTLIER + P_SYNTHETIC and self._postures:
                self._postures.add(clip, "knee" not in hidden, random)
        if hidden == ARMS:
            needs_arms = {*self._card.hand_actions, UNKNOWN}
            clip.labels[[self._card.classes.get(n, n) in needs_arms for n in clip.labels]] = ""
        camera_errors = random.random() < sets[0].camera_errors
        poses = self._augmenter.augment(clip, hidden, camera_errors, random)
        return Featurizer(self._card).push(poses).values, clip.labels

    def _splice(self, sets: list[Corpus], count: int, random: Generator) -> Clip:
        """Joins random walks through one or two sets, and smooths the seams."""
        mixed = len(self.corpora) > 1 and random.random() < P_MIX_SETS
        in_first = int(random.integers(count)) + 1 if mixed else count
        parts = sets[0].random_walk(in_first, None, random)
        posture = np.nan_to_num(parts[-1].xyz[-1]).ravel()
        parts += sets[1].random_walk(count - sum(map(len, parts)), posture, random)
        clip = Clip.join(parts)
        for seam in np.cumsum([len(part) for part in parts[:-1]], dtype=int):
            clip.moves[seam, UPWARD] = height(clip.xyz[seam]) - height(clip.xyz[seam - 1])
            after = clip.xyz[seam : seam + 2]
            jump = np.nan_to_num(clip.xyz[seam - 1] - clip.xyz[seam])
            after += jump * np.array([2 / 3, 1 / 3])[: len(after), None, None]
        return clip


def _retimed(clip: Clip, at: NDArray) -> Clip:
    """Resamples a clip at the fractional steps `at`."""
    low, part = at.astype(int), (at % 1)[:, None]
    xyz = (1 - part[..., None]) * clip.xyz[low] + part[..., None] * clip.xyz[low + 1]
    path = clip.moves.cumsum(axis=0)[low] + part * clip.moves[low + 1]
    return Clip(xyz, np.diff(path, axis=0, prepend=path[:1]), clip.labels[at.round().astype(int)])


def _is_indivisible(label: str) -> bool:
    """Whether the label is true only of all its frames together."""
    return "somewhere:" in label


def _mirrored_joints(card: Card) -> list[int]:
    """Returns each joint's mirror twin, by their rest positions, or [] if one has no twin."""
    figure = np.array([bone.rest for bone in card.layout])
    for joint, parent in enumerate(card.parents):
        figure[joint] += figure[parent]
    twins = np.linalg.norm(figure[:, None] * [1, -1, 1] - figure, axis=-1).argmin(axis=1)
    return twins.tolist() if (twins[twins] == np.arange(len(twins))).all() else []


def _other_side(name: str) -> str:
    for one, other in (("left", "right"), ("Left", "Right"), ("LEFT", "RIGHT")):
        name = other.join(part.replace(other, one) for part in name.split(one))
    return name


def _mirrored_labels(labels: Collection[str]) -> dict[str, str]:
    """Maps each label to its mirror image. One that names a side and has no twin is left out."""
    twins = {label: _other_side(label) for label in labels}
    sideless = {label: label for label in labels if not _SIDE.search(label)}
    return sideless | {label: twin for label, twin in twins.items() if twin in labels}
