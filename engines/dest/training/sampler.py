"""Training runs, made anew from the labelled takes each time.

A run hops between takes wherever the posture allows, so that the order of the work teaches nothing,
and between data sets, so that what came before does not tell which actions to expect.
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

HOP_WITHIN = 0.25  # the chance, in each action, of going on in another example of that action
HOP_BETWEEN = 0.08  # and of going on, at its end, with any action that starts in a like posture
# With so few examples of each action, the likest posture is that of the one which really came next.
FEW = 3
SHUFFLED = 0.7  # so there, the chance of going on with any action at all
MIXED = 0.5  # the share of runs that draw a second set partway
OUTLIERS = 0.15  # the share of runs that get some motion unlike any of the work
POSTURES = 0.25  # and of those that get a made-up posture, where there are any
ARRIVING = 4.0  # seconds: a run that would start this soon after its person appears starts there

_SIDE = re.compile(
    r"(?<![a-z])(left|right)(?![a-z])|(Left|Right)(?![a-z])|(?<![A-Z])(LEFT|RIGHT)(?![A-Z])"
)


class Corpus:
    """One data set's clips, end to end, and the ways through them."""

    def __init__(self, dataset: DataSet, rate: float) -> None:
        self.all, self.guessed, self._rate = Clip.join(dataset.clips), dataset.guessed, rate
        labels = self.all.labels
        self._cuts = np.cumsum([0, *map(len, dataset.clips)])
        changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        self._starts = np.union1d(changes, self._cuts)  # and the end of the last
        self._is_cut = set(self._cuts.tolist())
        self.frames = {name: np.flatnonzero(labels == name) for name in dict.fromkeys(labels)}
        self._is_a_script = len(self.frames) > FEW and len(self._starts) <= FEW * len(self.frames)
        self._posture = np.nan_to_num(self.all.xyz).reshape(len(labels), -1)

    def lengths(self, labels: Collection[str]) -> NDArray:
        """In steps, of each example of any of `labels`."""
        return np.diff(self._starts)[
            [name in labels for name in self.all.labels[self._starts[:-1]]]
        ]

    def wander(self, count: int, after: NDArray | None, random: Generator) -> list[Clip]:
        """Whole actions for `count` steps or more, which go on from the posture `after`."""
        labels, parts = self.all.labels, []
        at = first = self._anywhere(random) if after is None else self._alike(after, None, random)
        while count > 0:
            end = self._starts[self._starts.searchsorted(at, side="right")]
            if labels[at] and not _is_whole(labels[at]) and random.random() < HOP_WITHIN:
                hop = random.integers(at, end)
                parts.append(self.all[first:hop])
                count -= hop - at
                at = first = self._alike(self._past(hop), self.frames[labels[at]], random)
                end = self._starts[self._starts.searchsorted(at, side="right")]
            count, at = count - (end - at), end
            if count > 0 and self._is_a_script and random.random() < SHUFFLED:
                parts.append(self.all[first:end])
                at = first = int(random.choice(self._starts[:-1]))
            elif count <= 0 or end in self._is_cut or random.random() < HOP_BETWEEN:
                parts.append(self.all[first:end])
                at = first = self._alike(self._past(end - 1), None, random)
        return [part for part in parts if len(part)]

    def _anywhere(self, random: Generator) -> int:
        at = int(random.integers(len(self.all)))
        arrival, start = (
            int(e[e.searchsorted(at, "right") - 1]) for e in (self._cuts, self._starts)
        )
        if at - arrival < ARRIVING * self._rate and random.random() < 0.7:
            return arrival
        return start if _is_whole(self.all.labels[at]) else at

    def _past(self, frames: int | NDArray) -> NDArray:
        """(…, 2, values): the posture, and where it came from."""
        return self._posture[np.add.outer(frames, [0, -round(0.3 * self._rate)]).clip(0)]

    def _alike(self, past: NDArray, among: NDArray | None, random: Generator) -> int:
        """The best match of a few frames, by default of those where an action starts."""
        among = self._starts[:-1] if among is None else among
        some = among[random.integers(len(among), size=16)]
        return int(some[np.square(self._past(some) - past).sum(axis=(1, 2)).argmin()])


class Sampler:
    """Draws augmented training runs from labelled clips, each set as often as its share says."""

    def __init__(
        self, sets: Sequence[DataSet], card: Card, postures: MotionSynthesizer | None
    ) -> None:
        self._card, self._postures, self._augmenter = card, postures, Augmenter(card)
        self.corpora = [Corpus(dataset, card.rate) for dataset in sets]
        self._shares = np.array([dataset.share for dataset in sets]) / sum(s.share for s in sets)
        # Motion that is already known to be no work must not make made-up motion look usual.
        every = Clip.join([corpus.all for corpus in self.corpora])
        work = every.xyz[[UNKNOWN not in label for label in every.labels]]
        self._outliers = OutlierExposure(work if len(work) > 1 else every.xyz, with_head(card))
        self._twins = _mirrored_joints(with_head(card))
        self._mirrored = _mirrored_labels({name for c in self.corpora for name in c.frames})

    def draw(self, steps: int, random: Generator) -> tuple[Floats, NDArray[np.object_]]:
        """Features (steps, joints, FEATURES) and labels (steps,)."""
        tempo = np.exp(random.normal(0, 0.15) + 0.15 * drift(steps, 30, 1, random)[:, 0])
        at = tempo.cumsum() - tempo[0]
        sets = [self.corpora[n] for n in random.choice(len(self.corpora), 2, p=self._shares)]
        run = _retimed(self._wander(sets, int(at[-1]) + 2, random), at)
        if self._twins and random.random() < 0.5 and {*run.labels} <= self._mirrored.keys():
            labels = np.array([self._mirrored[label] for label in run.labels], object)
            run = Clip(run.xyz[:, self._twins] * [1, -1, 1], run.moves * [1, -1, 1, -1], labels)

        hidden, extra = self._augmenter.view(random), random.random()
        if not any(map(_is_whole, {*run.labels})):
            if extra < OUTLIERS:
                for _ in range(2):
                    self._outliers.add(run.xyz, run.labels, random)
            elif extra < OUTLIERS + POSTURES and self._postures:
                self._postures.add(run, "knee" not in hidden, random)
        if hidden == ARMS:
            told_by_arms = {*self._card.hand_actions, UNKNOWN}
            run.labels[[self._card.classes.get(n, n) in told_by_arms for n in run.labels]] = ""
        poses = self._augmenter.poses(run, hidden, random.random() < sets[0].guessed, random)
        return Featurizer(self._card).push(poses).values, run.labels

    def _wander(self, sets: list[Corpus], count: int, random: Generator) -> Clip:
        mixed = len(self.corpora) > 1 and random.random() < MIXED
        parts = sets[0].wander(int(random.integers(count)) + 1 if mixed else count, None, random)
        posture = np.nan_to_num(parts[-1].xyz[-1]).ravel()
        parts += sets[1].wander(count - sum(map(len, parts)), posture, random)
        run = Clip.join(parts)
        for seam in np.cumsum([len(part) for part in parts[:-1]], dtype=int):
            run.moves[seam, UPWARD] = height(run.xyz[seam]) - height(run.xyz[seam - 1])
            after, jump = run.xyz[seam : seam + 2], np.nan_to_num(run.xyz[seam - 1] - run.xyz[seam])
            after += jump * np.array([2 / 3, 1 / 3])[: len(after), None, None]
        return run


def _retimed(clip: Clip, at: NDArray) -> Clip:
    low, part = at.astype(int), (at % 1)[:, None]
    xyz = (1 - part[..., None]) * clip.xyz[low] + part[..., None] * clip.xyz[low + 1]
    path = clip.moves.cumsum(axis=0)[low] + part * clip.moves[low + 1]
    return Clip(xyz, np.diff(path, axis=0, prepend=path[:1]), clip.labels[at.round().astype(int)])


def _is_whole(label: str) -> bool:
    """Whether the label is true only of all its frames together."""
    return "somewhere:" in label


def _mirrored_joints(card: Card) -> list[int]:
    """Each joint's twin in a mirror, found by its place at rest; nothing if one has no twin."""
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
    """What labels are called in a mirror. One that names a side and has no twin is left out."""
    twins = {label: _other_side(label) for label in labels}
    sideless = {label: label for label in labels if not _SIDE.search(label)}
    return sideless | {label: twin for label, twin in twins.items() if twin in labels}
