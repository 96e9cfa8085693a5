"""Chooses the moments to show of each step, and encodes their pictures for the page."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from edge.studies.figures.tables import StudyFigures
from edge.studies.pictures.drawings import draw_bodies, draw_hands
from engines.study.tracks import RATE, WorkTrack
from engines.work.ergonomics.levelling import TIME_CONSTANT_S, Leveller
from nodes.files.hints import Hints

PictureStyle = Literal["blurred", "clear", "drawn"]

LOOP_STRIDE = 2  # rows between a loop's frames
MAX_LOOP_FRAMES, MAX_PAGE_FRAMES = 20, 400  # a longer step shows its middle
ITEM_LOOP_S = 2.0
LOOP_PAUSE_MS = 600  # on its last frame
QUALITY = 60
LEVELLING_ROWS = round(TIME_CONSTANT_S * RATE)  # before a loop, from which the vertical is found


class PageImage(NamedTuple):
    """A picture as `data:` addresses."""

    still: str
    loop: str | None = None


class Gallery(NamedTuple):
    """Pictures by the number of their step."""

    steps: dict[int, PageImage]
    postures: dict[int, list[PageImage]]  # from the footage, if there is any, and then drawn
    has_footage: bool


class _Loop(NamedTuple):
    track: WorkTrack
    rows: range


def make_gallery(
    figures: StudyFigures, videos: Mapping[str, Path], hints: Hints, style: PictureStyle
) -> Gallery:
    """`videos` has the recording of each source that may have pictures."""
    loops, ticks = dict(_loops(figures)), defaultdict[str, set[int]](set)
    for track, rows in loops.values():
        ticks[track.source] |= {track.first + row for row in rows}
    for posture in figures.postures:
        if posture.source and posture.t is not None:
            ticks[posture.source].add(round(posture.t * RATE))
    footage: dict[tuple[str | None, int], Image.Image] = {}
    for source in ticks.keys() & videos.keys() if style != "drawn" else ():
        from edge.studies.pictures.footage import read_pictures  # FFmpeg is slow to load

        own = read_pictures(videos[source], source, ticks[source], hints, blur=style == "blurred")
        footage |= {(source, tick): picture for tick, picture in own.items()}

    gallery = Gallery({}, {}, bool(footage))
    for number, (track, rows) in loops.items():
        keys = ((track.source, track.first + row) for row in rows)
        if frames := [footage[key] for key in keys if key in footage] or _drawn(track, rows):
            gallery.steps[number] = _encoded(frames)
    for row, _, xyz in figures.worst_postures:
        if xyz is not None and row.t is not None:
            filmed = footage.get((row.source, round(row.t * RATE)))
            pictures = filter(None, [filmed, *draw_bodies(xyz[None])])
            gallery.postures[row.number] = [_encoded([picture]) for picture in pictures]
    return gallery


def _loops(figures: StudyFigures) -> Iterator[tuple[int, _Loop]]:
    """Each step's rows in the typical cycle, or else in the first cycle that has the step."""
    most = np.clip(MAX_PAGE_FRAMES // max(len(figures.steps), 1), 1, MAX_LOOP_FRAMES)
    steps = figures.study.template.steps if figures.study.template else ()
    missing = {step.number for step in figures.steps}
    for cycle in filter(None, [figures.typical, *figures.study.cycles]):
        for index, visit in zip(cycle.step_numbers, cycle.record["steps"], strict=True):
            start, end = visit["t"], visit["t"] + visit["duration"]
            if steps[index].item:  # such a step starts as the thing is taken or put down
                start, end = start - ITEM_LOOP_S / 2, start + ITEM_LOOP_S / 2
            span = cycle.track.rows(start, end)
            if index + 1 in missing and (rows := range(span.start, span.stop, LOOP_STRIDE)):
                missing.remove(index + 1)
                yield index + 1, _Loop(cycle.track, rows[max(len(rows) - most, 0) // 2 :][:most])


def _drawn(track: WorkTrack, rows: range) -> list[Image.Image]:
    if track.in_picture:
        return draw_hands(track.points[rows.start : rows.stop], [row - rows.start for row in rows])
    levelled = Leveller().level(track.poses()[max(rows.start - LEVELLING_ROWS, 0) : rows[-1] + 1])
    return draw_bodies(levelled.xyz[np.array(rows) - rows[-1] - 1])


def _encoded(frames: Sequence[Image.Image]) -> PageImage:
    first, *others = frames = [frame.resize(frames[0].size) for frame in frames]
    still = _address(frames[len(frames) // 2])
    if not others:
        return PageImage(still)
    times = [1000 * LOOP_STRIDE // RATE] * len(others) + [LOOP_PAUSE_MS]
    return PageImage(still, _address(first, save_all=True, append_images=others, duration=times))


def _address(picture: Image.Image, **options: object) -> str:
    picture.save(file := io.BytesIO(), "WEBP", quality=QUALITY, **options)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
