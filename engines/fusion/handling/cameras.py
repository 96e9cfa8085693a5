"""All of a station's cameras: the hands in their pictures, and their items as one list."""

import math
from collections.abc import Mapping, Sequence, Set

import numpy as np

from calibration.placement import Array, Placement
from calibration.poses import SOLE_PERSON, InPicture
from engines.fusion.detections import Detections
from engines.fusion.handling.camera import Identify, StationCamera
from engines.fusion.handling.merger import ItemMerger
from engines.items.item import Item


class StationCameras:
    """Adds hands and items to each instant of a station."""

    def __init__(self, placements: Sequence[Placement], identify: Identify) -> None:
        self._placements, self._identify = placements, identify
        self._cameras: dict[int, StationCamera] = {}  # by sensor, once it has shown a picture
        self._merger, self._t = ItemMerger(), -math.inf
        self._items: dict[float, Sequence[Item]] = {}

    def place(self, placements: Sequence[Placement]) -> None:
        """Takes the cameras' placements in the station's new frame."""
        self._placements = placements
        for sensor, camera in self._cameras.items():
            camera.placement = placements[sensor]

    def add(self, sensor: int, detections: Detections, offset: float) -> None:
        """Takes a sensor's frames, whose `t` plus `offset` is on the station's timeline."""
        if detections.pictures is None:
            return
        if sensor not in self._cameras:
            self._cameras[sensor] = StationCamera(sensor, self._placements[sensor], self._identify)
            self._cameras = dict(sorted(self._cameras.items()))
        self._cameras[sensor].add(detections, offset)

    def add_items(self, sensor: int, items: Sequence[Item]) -> None:
        """Takes the items that a sensor decided after its last frame."""
        if camera := self._cameras.get(sensor):
            camera.add_items(items)

    def update(
        self, t: float, bodies: Mapping[str, Array], moved: Set[int]
    ) -> dict[str, list[InPicture]]:
        """Moves on to an instant, and returns what the pictures show of each of its rows.

        The sensors that were `moved` are left out, since their pixels mean other places now.
        """
        rows: dict[str, list[InPicture]] = {person: [] for person in bodies or [SOLE_PERSON]}
        self._t, looking = t, set[int]()
        for sensor, camera in self._cameras.items():
            camera.advance(t)
            pictures, sightings = camera.pictures(bodies, next(iter(rows))), camera.sightings(t)
            if sensor in moved:
                continue
            for person, shown in pictures.items():
                rows[person] += shown
            self._merger.add(sightings)
            looking |= {sensor} if camera.is_looking else set()
        if (items := self._merger.due(t, looking)) or looking:
            self._items[float(np.round(t, 6))] = tuple(items)
        return rows

    def drain_items(self) -> dict[float, Sequence[Item]]:
        """The items of each instant since the last call, for those at which any were looked for."""
        items, self._items = self._items, {}
        return items

    def finish(self) -> Sequence[Item]:
        """The items that still wait, once no sensor gives frames."""
        for camera in self._cameras.values():
            self._merger.add(camera.sightings(self._t, is_last=True))
        return tuple(self._merger.due(self._t, None))
