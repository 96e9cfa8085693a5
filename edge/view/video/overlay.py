"""People's joints, hands and actions, and the items and bins, drawn over a camera's picture."""

import math
from bisect import bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calibration.poses import Hand
from edge.display import printable
from edge.view.handling import ITEM_SHOWN_S, PictureBins
from edge.view.palette import colours
from edge.view.video.painter import Painter
from engines.dest.card import UNKNOWN
from engines.items.item import Pixel
from engines.records import EventMessage

Pixels = NDArray[np.float32]  # (points, 2); NaN if unseen
Key = TypeVar("Key")

HOLD_S = 0.15  # for which points stay in the picture when no later ones follow
MAX_GAP_S = 0.5  # between two frames that are interpolated

_time = itemgetter(0)


class _MovingPoints(Generic[Key]):
    """Named sets of points, frame by frame, which can be looked up between the frames too."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._frames: list[Mapping[Key, Pixels]] = []

    def add(self, t: float, frame: Mapping[Key, Pixels]) -> None:
        if not self._times or t > self._times[-1]:
            self._times.append(t)
            self._frames.append(frame)

    def at(self, t: float) -> dict[Key, Pixels]:
        later = bisect_right(self._times, t)
        if not later:
            return {}
        since, before = t - self._times[later - 1], self._frames[later - 1]
        gap = self._times[later] - self._times[later - 1] if later < len(self._times) else np.inf
        after = self._frames[later] if gap <= MAX_GAP_S else {}
        return {
            key: points + np.nan_to_num(after.get(key, points) - points) * (since / gap)
            for key, points in before.items()
            if key in after or since <= HOLD_S
        }


class Overlay:
    """Collects what one camera saw, and then draws it on the picture of any time."""

    def __init__(self) -> None:
        self._joints = _MovingPoints[str]()  # by person
        self._hands = _MovingPoints[tuple[int, str, bool]]()  # by track, side and `is_measured`
        self._actions: dict[str, list[tuple[float, str]]] = {}  # each person's starts
        self._items: list[tuple[float, str, Pixel]] = []  # in the order of their `t`
        self._bins: list[tuple[float, PictureBins]] = [(-math.inf, {})]  # each from its time on
        self.has_hands = False  # in any frame

    @property
    def shows_handling(self) -> bool:
        """Whether it has any hand, item or bin."""
        return self.has_hands or bool(self._items) or len(self._bins) > 1

    def add_joints(self, t: float, people: Sequence[str], joints: NDArray[np.float32]) -> None:
        self._joints.add(t, dict(zip(people, joints, strict=True)))

    def add_hands(self, t: float, hands: Sequence[Hand]) -> None:
        self._hands.add(t, {(h.track, h.side, h.is_measured): h.pixels for h in hands})
        self.has_hands |= bool(hands)

    def add_item(self, t: float, change: str, pixel: Pixel) -> None:
        insort(self._items, (t, change, pixel), key=_time)

    def set_bins(self, t: float, bins: PictureBins) -> None:
        """These are the bins from `t` on."""
        if bins != self._bins[-1][1]:
            self._bins.append((t, bins))

    def add_event(self, event: EventMessage) -> None:
        starts = self._actions.setdefault(event["person"], [])
        if event["kind"] == "start":
            starts.append((event["t"], event["action"]))

    def draw(self, t: float, picture: Image.Image, actions: Iterable[str] = ()) -> Image.Image:
        """Draws on the picture, and returns it.

        `actions` are all that the model has, so that each gets its usual colour.
        """
        painter, tints = Painter(picture), colours([*actions, UNKNOWN])
        for name, corners in self._bins[bisect_right(self._bins, t, key=_time) - 1][1].items():
            painter.bin(printable(name), corners)
        for person, joints in self._joints.at(t).items():
            starts = self._actions.get(person, [])
            begun = bisect_right(starts, t, key=_time)
            action = starts[begun - 1][1] if begun else ""
            caption = f"{person}: {action}" if action else person
            painter.person(joints, printable(caption), tints.get(action, tints[UNKNOWN]))
        for (_, side, is_measured), points in self._hands.at(t).items():
            painter.hand(points, side, is_measured)
        first, last = (bisect_right(self._items, at, key=_time) for at in (t - ITEM_SHOWN_S, t))
        for _, change, pixel in self._items[first:last]:
            painter.item(change, pixel)
        return picture
