"""One camera's hands and items, brought to its station's clock, frame and people."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from calibration.placement import Array, Placement
from calibration.poses import HAND_POINTS, Hand, InPicture
from calibration.skeleton import WRISTS
from engines.fusion.detections import Detections
from engines.fusion.geometry import MAX_INTERPOLATION_S
from engines.fusion.handling.locus import Locus
from engines.fusion.handling.merger import MEMORY_S, Sighting
from engines.fusion.synchronizer import SAME_INSTANT_S
from engines.fusion.tracker import Identity
from engines.items.item import Item

# Between a bare arm's wrist and a person's, for the hand to become theirs and to stay so.
MAX_TIE_GAP_M, MAX_KEPT_GAP_M = 0.2, 0.4
MAX_ITEM_DISTANCE = 0.25  # in the picture, from 0 to 1, between an item and the hand that moved it

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = "left", "right"
UNSEEN_WRISTS = np.full((2, 2), np.nan, np.float32)
UNKNOWN_POINTS = np.full((HAND_POINTS, 3), np.nan, np.float32)


Identify = Callable[[int, str], Identity | None]  # takes a sensor, and its name for a person


class _Owner(NamedTuple):
    person: str
    side: Side

    @staticmethod
    def of(known: Identity, seen_as: Side) -> "_Owner":
        return _Owner(known.person, SIDES[SIDES.index(seen_as) ^ known.is_mirrored])


class _CameraFrame(NamedTuple):
    t: float  # on the station's timeline
    rows: list[tuple[str, InPicture]]  # each with the sensor's name for its person
    has_looked: bool  # for items


class _TiedHand(NamedTuple):
    t: float
    pixel: Array  # (2,) its middle, from 0 to 1
    owner: _Owner


class StationCamera:
    """Holds what one camera saw until the station's instants reach it."""

    def __init__(self, sensor: int, placement: Placement, identify: Identify) -> None:
        self._sensor, self.placement, self._identify = sensor, placement, identify
        self._newest: Detections | None = None  # which knows the camera's lens and mounting
        self._offset = 0.0  # from its timeline to the station's
        self._ahead: deque[_CameraFrame] = deque()
        self._frame = _CameraFrame(-math.inf, [], has_looked=False)  # the one for the last instant
        self._items: list[Item] = []  # on the station's timeline
        self._owners: dict[int, _Owner] = {}  # of the hands that it sees with no body, by track
        self._tied: deque[_TiedHand] = deque()  # where those hands were lately

    def add(self, detections: Detections, offset: float) -> None:
        """Takes its next frames. `offset` brings their times to the station's timeline."""
        assert detections.pictures is not None and detections.items is not None
        self._newest, self._offset = detections, offset
        times = (detections.t + offset).tolist()
        rows = zip(times, detections.person, detections.pictures, detections.items, strict=True)
        for t, person, pictures, items in rows:
            if not self._ahead or t - self._ahead[-1].t > SAME_INSTANT_S:
                self._ahead.append(_CameraFrame(t, [], has_looked=items is not None))
            self._ahead[-1].rows.extend((person, shown) for shown in pictures)
            self.add_items(items or ())

    def add_items(self, items: Sequence[Item]) -> None:
        for item in items:
            t, seen = round(item.t + self._offset, 6), item.seen + self._offset
            self._items.append(item._replace(t=t, seen=seen))

    def advance(self, t: float) -> None:
        """Moves on to its newest frame at the instant `t`, or to none if that is too old."""
        while self._ahead and self._ahead[0].t <= t + SAME_INSTANT_S:
            self._frame = self._ahead.popleft()
        if t - self._frame.t > MAX_INTERPOLATION_S:
            self._frame = _CameraFrame(t, [], has_looked=False)
        while self._tied and t - self._tied[0].t > MEMORY_S:
            self._tied.popleft()

    @property
    def is_looking(self) -> bool:
        """Whether items were looked for in that frame."""
        return self._frame.has_looked

    def pictures(self, bodies: Mapping[str, Array], first: str) -> dict[str, list[InPicture]]:
        """What that frame shows of each of the station's `bodies`, and with `first`, of nobody."""
        sizes = {shown.camera: shown.size for _, shown in self._frame.rows}
        wrists = {(first, camera): UNSEEN_WRISTS for camera in sizes}
        hands = defaultdict[tuple[str, str], list[Hand]](list)
        earlier, self._owners = self._owners, {}
        for name, shown in self._frame.rows:
            known = self._identify(self._sensor, name)
            known = known if known and known.person in bodies else None
            if known:
                wrists[known.person, shown.camera] = shown.wrists[:: -1 if known.is_mirrored else 1]
            for hand in shown.hands:
                if known and hand.has_person:
                    owner: _Owner | None = _Owner.of(known, hand.side)
                else:
                    owner = self._tie(hand, shown, bodies, earlier.get(hand.track))
                person, side = owner or (first, hand.side)
                wrists.setdefault((person, shown.camera), UNSEEN_WRISTS)
                placed = hand._replace(side=side, has_person=bool(owner), xyz=self._placed(hand))
                hands[person, shown.camera].append(placed)
        rows = defaultdict[str, list[InPicture]](list)
        for (person, camera), pair in wrists.items():
            rows[person].append(InPicture(camera, sizes[camera], pair, (*hands[person, camera],)))
        return rows

    def sightings(self, t: float, *, is_last: bool = False) -> list[Sighting]:
        """Gives up the items that it had seen by the instant `t`, or at the last one, all."""
        due = [item for item in self._items if is_last or item.seen <= t + SAME_INSTANT_S]
        self._items = [item for item in self._items if item not in due]
        return [self._sighting(item, t) for item in due]

    def _sighting(self, item: Item, t: float) -> Sighting:
        person, side = self._owner_of(item) or (None, item.hand)
        locus = self._locus(np.array(item.pixel), item.position)
        return Sighting(self._sensor, item._replace(person=person, hand=side), locus, t)

    def _tie(
        self, hand: Hand, shown: InPicture, bodies: Mapping[str, Array], earlier: _Owner | None
    ) -> _Owner | None:
        """Finds whose hand it is from the wrists that the other sensors see."""
        locus = self._locus(hand.pixels[0] / shown.size, hand.xyz[0].tolist())
        gaps = {
            _Owner(person, side): locus.gap_to(Locus(wrist))
            for person, xyz in bodies.items()
            for side, wrist in zip(SIDES, xyz[WRISTS], strict=True)
            if locus and np.isfinite(wrist).all() and (person, side) not in self._owners.values()
        }
        if earlier and gaps.get(earlier, math.inf) < MAX_KEPT_GAP_M:
            owner = earlier
        elif min(gaps.values(), default=math.inf) < MAX_TIE_GAP_M:
            owner = min(gaps, key=gaps.__getitem__)
        else:
            return None
        self._owners[hand.track] = owner
        self._tied.append(_TiedHand(self._frame.t, hand.pixels.mean(axis=0) / shown.size, owner))
        return owner

    def _owner_of(self, item: Item) -> _Owner | None:
        if known := item.person and self._identify(self._sensor, item.person):
            return _Owner.of(known, item.hand)
        near = (
            (math.dist(hand.pixel, item.pixel), hand.owner)
            for hand in self._tied
            if abs(hand.t - item.t) <= MAX_INTERPOLATION_S
        )
        distance, owner = min(near, default=(math.inf, None))
        return owner if distance <= MAX_ITEM_DISTANCE else None

    def _locus(self, pixel: Array, point: Sequence[float] | None) -> Locus | None:
        """Where a thing is, from its pixel (0 to 1) and its point as the camera gives that."""
        assert self._newest
        if (direction := self._newest.ray(self.placement, pixel)) is not None:
            return Locus(self.placement.position, direction)
        if point is None or not np.isfinite(point).all():
            return None
        return Locus(self._newest.to_station(self.placement, point))

    def _placed(self, hand: Hand) -> np.ndarray:
        """The hand's points in the station's frame. Colour alone only guesses their distance."""
        assert self._newest
        if self._newest.pixels is not None:
            return UNKNOWN_POINTS
        return self._newest.to_station(self.placement, hand.xyz).astype(np.float32)
