"""Gathers what a take's cameras saw of hands and items, and reads the hands back for the page."""

import math
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.poses import HAND_POINTS, Poses
from edge.console.files import write_json
from edge.console.review import take
from engines.items.item import Item

NOBODY = -1  # in place of a person's index
NO_HANDS = -1  # in place of a camera's index, in the one row of a frame in which the hands are gone
HAND_ROWS = np.dtype(
    [
        ("t", "<f8"),
        ("person", "<i4"),
        ("camera", "<i2"),  # an index into INFO's `cameras`
        ("side", "S5"),
        ("measured", "?"),
        ("pixels", "<f4", (HAND_POINTS, 2)),  # shares of the picture's width and height
        ("xyz", "<f4", (HAND_POINTS, 3)),  # metres
    ]
)


class HandlingCollector:
    """Writes HANDS and ITEMS."""

    def __init__(self, people: Mapping[str, take.PersonInfo]) -> None:
        self._people, self._cameras = people, dict[str, dict[str, Any]]()
        self._hands, self._items = list[NDArray[Any]](), list[Item]()
        self._has_looked = self._had_hands = False
        self._last_tick = -math.inf

    def add_hands(self, poses: Poses, source: str) -> None:
        """Keeps the hands of up to MAX_DRAWN_RATE frames a second."""
        if not any(pictures := poses.in_pictures(source)):
            return
        rows = zip(poses.t.tolist(), poses.person, pictures, strict=True)
        for t, frame in groupby(rows, lambda row: row[0]):
            if (tick := math.floor(t * take.MAX_DRAWN_RATE)) <= self._last_tick:
                continue
            hands = list[tuple[Any, ...]]()
            for _, name, views in frame:
                for view in views:
                    camera = self._camera_index(view.camera, view.size)
                    for hand in view.hands:
                        owner = self._people.get(name) if hand.has_person else None
                        person = owner["index"] if owner else NOBODY
                        points = (hand.pixels + 0.5) / view.size, hand.xyz
                        hands.append((t, person, camera, hand.side, hand.is_measured, *points))
            if hands or self._had_hands:
                gone = t, NOBODY, NO_HANDS, "", False, np.nan, np.nan
                self._hands.append(np.array(hands or [gone], HAND_ROWS))
            self._last_tick, self._had_hands = tick, bool(hands)

    def add_items(self, items: Iterable[Item] | None) -> None:
        """Takes a packet's items, which are None if nothing looked for any."""
        self._has_looked |= items is not None
        self._items += items or ()

    def write(self, folder: Path) -> list[dict[str, Any]]:
        """Writes the files, and returns each camera's name and the size of its pictures."""
        take.save_rows(folder / take.HANDS, self._hands, HAND_ROWS)
        in_order = sorted(self._items, key=lambda item: item.t)
        items = [item._replace(t=round(item.t, 6))._asdict() for item in in_order]
        write_json(folder / take.ITEMS, items if self._has_looked else None)
        return list(self._cameras.values())

    def _camera_index(self, name: str, size: tuple[int, int]) -> int:
        self._cameras.setdefault(name, {"name": name, "width": size[0], "height": size[1]})
        return list(self._cameras).index(name)


def hand_frames(folder: Path, start: float, end: float) -> list[list[Any]]:
    """Returns each frame's time and its hands, whose points are in thousandths or None."""
    rows = take.rows_between(folder / take.HANDS, start, end, HAND_ROWS)
    pixels, xyz = (take.in_thousandths(rows[name]) for name in ("pixels", "xyz"))
    frames = dict[float, list[dict[str, Any]]]()
    for row, (t, person, camera, side, measured, *_) in enumerate(rows.tolist()):
        hands = frames.setdefault(t, [])
        if camera != NO_HANDS:
            hand = {"person": None if person == NOBODY else person, "camera": camera}
            hand |= {"side": side.decode(), "measured": measured, "pixels": pixels[row]}
            hands.append(hand | {"xyz": xyz[row] if any(xyz[row]) else None})
    return [[t, hands] for t, hands in frames.items()]
