"""Draws hands, items and bins in Rerun: in each camera's pane, and in the room where it can."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import rerun as rr

from edge.display import printable
from edge.view.feed import Message
from edge.view.handling import ITEM_SHOWN_S, PictureBins, hand_lines, picture_bins
from edge.view.layout import path, set_time
from edge.view.palette import BIN_COLOUR, CHANGE_COLOURS, SIDE_COLOURS, rgb
from engines.records import ItemRecord
from engines.work.site import Site

MAX_IMAGE_SIDE = 640  # pixels, since the viewer holds every colour image in memory
MIN_SHOWN_LIVE_S = 1.0  # for which an item stays after it is known, however old it is by then
ITEM_ENTITIES = 32  # which are used in turn, so that their number does not grow
FRAME_COLOUR = 128, 128, 128


class HandlingScene:
    """The hands, items and bins of all cameras. Each `at` is a Unix time."""

    def __init__(self, stream: rr.RecordingStream) -> None:
        self._stream, self._numbers = stream, count()
        self.site: Site | None = None  # has the bins
        self.panes: dict[
            str, tuple[int, int]
        ] = {}  # each camera's width and height, as it is shown
        self._bins: dict[str, PictureBins] = {}  # as they were last drawn
        self._hands: dict[str, set[str]] = {}  # for each source: the entities that now show hands
        self._items: dict[str, dict[str, float]] = {}  # the same for items, with the time to go

    def add_pane(self, camera: str, size: Sequence[int], at: float) -> tuple[int, int]:
        """Draws the edge and the bins of a picture of that size. Returns the size to show it at."""
        scale, bins = min(MAX_IMAGE_SIDE / max(size), 1), picture_bins(self.site, camera)
        shown = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        if (self.panes.get(camera), self._bins.get(camera)) != (shown, bins):
            self.panes[camera], self._bins[camera] = shown, bins
            corners = np.sort(np.reshape([*bins.values()], (-1, 2, 2)) * shown, axis=1)
            boxes = rr.Boxes2D(
                mins=corners[:, 0],
                sizes=corners[:, 1] - corners[:, 0],
                labels=[*map(printable, bins)],
                colors=[rgb(BIN_COLOUR)],
                show_labels=True,
            )
            edge = rr.Boxes2D(mins=[(0, 0)], sizes=[shown], colors=[FRAME_COLOUR])
            set_time(self._stream, at)
            self._stream.log(path("colour", camera, "edge"), edge)
            self._stream.log(path("colour", camera, "bins"), boxes)
        return shown

    def draw_hands(self, source: str, hands: Sequence[Message], at: float) -> None:
        """Replaces the source's hands with those of a `joints` message, and removes old items."""
        lines: dict[str, list[tuple[np.ndarray, tuple[int, ...]]]] = {}  # by entity
        for hand in hands:
            shown = self.add_pane(hand["camera"], hand["size"], at)
            places = {path("colour", hand["camera"], "hands"): np.multiply(hand["pixels"], shown)}
            if hand["xyz"] and hand["measured"]:
                places[path("room", source, "hands")] = np.array(hand["xyz"])
            for entity, points in places.items():
                colour = rgb(SIDE_COLOURS[hand["side"]])
                own = [(line, colour) for line in hand_lines(points, hand["measured"])]
                lines.setdefault(entity, []).extend(own)
        items, drawn = self._items.get(source, {}), {entity for entity in lines if lines[entity]}
        old = [entity for entity, until in items.items() if until < at]
        gone, self._hands[source] = self._hands.get(source, set()) - drawn, drawn
        if drawn or gone or old:
            set_time(self._stream, at)
        for entity in drawn:
            strips, colours = zip(*lines[entity], strict=True)
            kind = rr.LineStrips2D if strips[0].shape[1] == 2 else rr.LineStrips3D
            self._stream.log(entity, kind(strips, colors=colours, radii=rr.Radius.ui_points(1.2)))
        for entity in (*gone, *old):
            items.pop(entity, None)
            self._stream.log(entity, rr.Clear(recursive=False))

    def draw_item(self, item: ItemRecord, at: float) -> None:
        """Marks the thing's place from `at`, which is its `t`."""
        source, camera, name = (
            item["source"],
            item["camera"],
            str(next(self._numbers) % ITEM_ENTITIES),
        )
        shown = self.panes.get(camera) or self.add_pane(camera, (MAX_IMAGE_SIDE,) * 2, at)
        pixel = np.multiply(item["pixel"], shown)
        markers: dict[str, Any] = {path("colour", camera, "items", name): (rr.Points2D, pixel)}
        if item["position"]:
            markers[path("room", source, "items", name)] = rr.Points3D, item["position"]
        until = at + max(ITEM_SHOWN_S, item["seen"] - item["t"] + MIN_SHOWN_LIVE_S)
        colour, radius = rgb(CHANGE_COLOURS[item["change"]]), rr.Radius.ui_points(7)
        set_time(self._stream, at)
        for entity, (kind, place) in markers.items():
            marker = kind([place], colors=[colour], labels=[item["change"]], radii=radius)
            self._stream.log(entity, marker)
            self._items.setdefault(source, {})[entity] = until
