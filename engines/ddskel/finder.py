"""Finds people in depth alone: wide looks to notice them, then a close-up of each.

A close-up answers for the one person at its middle, so joints never have to be grouped, and it is
also the judge of whether that is a person at all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines.ddskel.card import BUNDLED, INT8_GRAPH, DDSkelCard, graph_in
from engines.ddskel.facing import UNKNOWN, Belief, carried, choose
from engines.ddskel.prediction import Prediction
from engines.ddskel.window import DepthCrop, centre_of, reframe, resample
from engines.errors import InputError
from engines.model_folder import required
from engines.pose.finder import TRUNK, Figure, Findings, View
from engines.runtimes import Graph
from engines.runtimes.graph import open_graph, takes_tensorrt

Opener = Callable[[Path, str], Graph]  # from a graph's path and a runtime's name

NOTICED = 0.08  # the chance of a centre in a wide window that earns a close-up
ACCEPTED = 0.99  # the score of a close-up that makes a person; furniture often reaches 0.9
ACCEPTED_ABOVE = 0.95  # the same from straight above, where a person scores less
KEPT = 0.6  # the same for someone who was there a moment ago
_MOMENT = 0.5  # seconds
_BRISK = 0.11  # seconds between frames, up to which the wide windows take turns
_STRANGERS = 6  # proposals tried in one frame; in a crowd the rest wait for the next
_WELL_AIMED = 0.12  # metres from a close-up's middle to the centre that it finds
# Metres from the surface to a person's centre, and how many more when they are seen from above.
_HALF_A_CHEST, _UNDER_SHOULDERS = 0.1, 0.3
_APART = 0.35  # metres: two centres that are nearer are one person


@dataclass(frozen=True)
class _DepthTrack:
    prediction: Prediction
    joints: NDArray[np.float64]  # (15, 3) metres in the camera's frame
    confidence: NDArray[np.float32]  # (15,)
    belief: Belief

    @property
    def score(self) -> float:
        return self.prediction.person

    @cached_property
    def centre(self) -> NDArray[np.float64]:
        return centre_of(self.joints)


def graph_of(folder: Path) -> Path:
    """The graph of a model that can find joints."""
    if DDSkelCard.read(folder).size != "edge":
        raise InputError(f"{folder} is of the size 'paper', which finds no joints: train 'edge'")
    return graph_in(folder)


class DDSkelFinder:
    """The Finder for depth images."""

    def __init__(
        self,
        runtime: str = "onnxruntime",
        folder: Path | None = None,
        opener: Opener = open_graph,
    ) -> None:
        graph = graph_of(folder := folder or BUNDLED)
        if DDSkelCard.read(folder).int8 and not takes_tensorrt(graph, runtime):
            graph, runtime = required(folder / INT8_GRAPH), "onnxruntime"
        self._graph = opener(graph, runtime)
        self._then, self._frames, self._people = -np.inf, 0, list[_DepthTrack]()
        self._glanced: tuple[View | None, list[Prediction]] = (None, [])

    @staticmethod
    def glance(views: Mapping[DDSkelFinder, View]) -> None:
        """Takes each finder's first looks ahead of its `find`, in one batch for each graph.

        Those are the looks that wait on no answer: at everyone known, and at the room.
        """
        for graph in {finder._graph for finder in views}:
            windows = {f: f._first_windows(view) for f, view in views.items() if f._graph is graph}
            looks = iter(_look(graph, [(views[f], w) for f, own in windows.items() for w in own]))
            for finder, own in windows.items():
                finder._glanced = views[finder], list(islice(looks, len(own)))

    def find(self, view: View) -> Findings:
        if self._glanced[0] is not view:
            self.glance({self: view})
        known, looks = self._known(view), self._glanced[1]
        people: list[_DepthTrack] = []
        figures: list[Figure] = []

        def add(person: _DepthTrack) -> None:
            if _is_clear(person.centre, people):
                figure = _figure(person, view)
                if not any(_overlap(figure, other) for other in figures):
                    people.append(person)
                    figures.append(figure)

        up, elapsed = view.mounting.rotation[2], view.t - self._then
        for was, close_up in zip(known, looks, strict=False):
            belief = carried(was.belief, was.prediction, close_up, up, elapsed)
            if (person := self._examine(view, close_up, belief)).score >= KEPT:
                add(person)
        steepness = up[2] ** 2  # 0 for a level camera, and 1 for one that looks straight down
        buried = _HALF_A_CHEST + _UNDER_SHOULDERS * steepness
        accepted = ACCEPTED + (ACCEPTED_ABOVE - ACCEPTED) * steepness**4
        proposals = [p for wide in looks[len(known) :] for p in wide.proposals(NOTICED, buried)]
        tried: list[NDArray[np.float64]] = []
        for _, centre in sorted(proposals, key=lambda proposal: -proposal[0]):
            is_new = all(math.dist(centre, other) > _APART for other in tried)
            if is_new and len(tried) < _STRANGERS and _is_clear(centre, people):
                tried.append(centre)
                person = self._examine(view, self._close_up(view, centre), UNKNOWN)
                if self._is_believed(person.prediction, accepted):
                    add(person)
        self._then, self._people, self._glanced = view.t, people, (None, [])
        self._frames += 1

        axis = np.zeros(view.small.depth.shape, np.float32)
        for prediction in (person.prediction for person in people):
            resample(prediction.axis, prediction.window.camera, view.small.camera, axis)
        return Findings(figures, axis)

    def _known(self, view: View) -> list[_DepthTrack]:
        return self._people if 0 < view.t - self._then <= _MOMENT else []

    def _first_windows(self, view: View) -> list[DepthCrop]:
        wide = DepthCrop.wide(view.camera)
        if 0 < view.t - self._then <= _BRISK:
            wide = (wide[self._frames % len(wide)],)
        return [*(DepthCrop.close_up(person.centre) for person in self._known(view)), *wide]

    def _close_up(self, view: View, centre: NDArray[np.float64]) -> Prediction:
        return _look(self._graph, [(view, DepthCrop.close_up(centre))])[0]

    def _examine(self, view: View, close_up: Prediction, belief: Belief) -> _DepthTrack:
        """Looks again if someone is there but the aim was poor."""
        person = _DepthTrack(close_up, *choose(close_up, belief))
        if person.score < NOTICED or math.dist(person.centre, close_up.window.middle) < _WELL_AIMED:
            return person
        close_up = self._close_up(view, person.centre)
        return _DepthTrack(close_up, *choose(close_up, belief))

    def _is_believed(self, close_up: Prediction, needed: float) -> bool:
        """By the mean of its score and its mirror image's: furniture seldom passes both ways."""
        rest = 2 * needed - close_up.person
        if rest > 1:
            return False
        planes = close_up.window.encode(close_up.depth[:, ::-1])
        return bool(self._graph.run({"planes": planes[None]})["person"][0] >= rest)


def _look(graph: Graph, aims: Sequence[tuple[View, DepthCrop]]) -> list[Prediction]:
    shown = [(window, reframe(view.depth, view.camera, window.camera)) for view, window in aims]
    answers = graph.run_all([{"planes": window.encode(depth)[None]} for window, depth in shown])
    return [Prediction.of(*seen, answer) for seen, answer in zip(shown, answers, strict=True)]


def _is_clear(centre: NDArray[np.float64], people: list[_DepthTrack]) -> bool:
    return all(math.dist(centre, person.centre) > _APART for person in people)


def _overlap(one: Figure, other: Figure) -> bool:
    assert one.mask is not None and other.mask is not None
    return bool((one.mask & other.mask).sum() > 0.5 * min(one.mask.sum(), other.mask.sum()))


def _figure(person: _DepthTrack, view: View) -> Figure:
    """The network places limbs beyond the image's edge too, but those are guesses."""
    camera, pixels = view.small.camera, view.camera.project(person.joints)
    seen = ((pixels >= 0) & (pixels < (view.camera.width, view.camera.height))).min(axis=1)
    seen[TRUNK] = True
    return Figure(
        camera.project(person.joints).astype(np.float32),
        person.confidence * seen,
        depth=person.joints[:, 2].astype(np.float32),
        mask=reframe(person.prediction.mask, person.prediction.window.camera, camera),
    )
