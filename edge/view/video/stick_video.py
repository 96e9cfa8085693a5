"""A take as a video of stick figures, which labelling tools such as ELAN and BORIS can play."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from calibration.axes import is_seen
from calibration.poses import STANDARD, Poses
from edge.display import printable
from edge.view.video.cameras import CameraOverlays
from edge.view.video.stick_figure import FONT, HEIGHT, INK, PAPER, WIDTH, StickFigure
from engines.errors import InputError
from engines.progress import with_progress
from nodes.files.labels.contents import video_start

log = logging.getLogger(__name__)

RATE_RANGE = (10, 30)  # frames a second: the take's own, within these
HOLD_S = 0.5  # for which a pose stays in the picture when no other follows
MAX_PEOPLE = 16  # at one time
MAX_DURATION_S = 24 * 3600
BLANK_COLOUR = "#a8adb4"  # in place of a camera's picture; white and dark lines both show on it

# H.264 with a key frame each second and no frames out of order, so that stepping is exact.
ENCODING = {"preset": "veryfast", "tune": "animation", "bf": "0", "crf": "23"}


@dataclass
class _TiledPerson:
    figure: StickFigure
    t: NDArray[np.float64]  # rising
    xyz: NDArray[np.float32]
    tile: int = 0


def write_video(chunks: Iterable[Poses], cameras: CameraOverlays, place: Path, out: Path) -> None:
    """Writes a take's joints as a video of stick figures. `place` names the take in messages.

    Each of the `cameras` that saw hands gets a tile too. They may be filled as `chunks` are read.
    """
    tracks, first, last = _tracks(chunks, place)
    sketched = [name for name in cameras.sizes if cameras.overlays[name].shows_handling]
    if not tracks and not sketched:
        raise InputError(f"{place}: there is nobody to draw; choose a take that shows someone")
    start = video_start(first)
    if last - start > MAX_DURATION_S:
        raise InputError(f"{place} spans {last - start:,.0f} s, over a day; is its t in seconds?")
    if start:
        log.info(
            "the video starts at t = %.3f; labels from ELAN and BORIS are moved by that", start
        )
    steps = np.concatenate([[], *(np.diff(each.t) for each in tracks)])
    rate = int(np.clip(round(1 / np.median(steps)) if len(steps) else 0, *RATE_RANGE))
    times = start + np.arange(round((last - start) * rate) + 1) / rate
    tiles = _assign_tiles(tracks)
    if tiles > MAX_PEOPLE:
        raise InputError(f"{place}: a video shows {MAX_PEOPLE} people at once, not {tiles}")

    sketches = {tiles + n: partial(_sketch, cameras, name) for n, name in enumerate(sketched)}
    tiles += len(sketches)
    columns = math.ceil(math.sqrt(tiles))
    size = columns * WIDTH, math.ceil(tiles / columns) * HEIGHT
    with av.open(str(out.absolute()), "w", "mp4", {"movflags": "faststart"}) as video:
        stream = video.add_stream("libx264", rate, ENCODING | {"g": str(rate)})
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt = size, "yuv420p"
        shown = with_progress(times, "drawing", len(times))
        for picture in _pictures(tracks, sketches, shown, size, early=0.5 / rate):
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())


def _tracks(chunks: Iterable[Poses], place: Path) -> tuple[list[_TiledPerson], float, float]:
    """Each person's sightings, about as many as a video can show; then the first and the last t."""
    parts: dict[str, list[tuple[NDArray[np.float64], NDArray[np.float32]]]] = {}
    first, last = math.nan, -math.inf
    for poses in filter(len, chunks):
        first, last = poses.t[0] if math.isnan(first) else first, max(last, poses.t.max())
        people, seen = np.array(poses.person), is_seen(poses.xyz)
        for person in dict.fromkeys(people[seen].tolist()):
            rows = np.flatnonzero(seen & (people == person))
            rows = rows[np.diff(np.floor(poses.t[rows] * 2 * RATE_RANGE[1]), prepend=np.inf) != 0]
            parts.setdefault(person, []).append((poses.t[rows], poses.xyz[rows, : len(STANDARD)]))

    tracks = []
    for person, own in parts.items():
        t, xyz = map(np.concatenate, zip(*own, strict=True))
        rising = t > np.maximum.accumulate(np.r_[-np.inf, t[:-1]])
        if (np.diff(t) < 0).any():
            log.warning("%s: time runs back for %s, and what repeats is left out", place, person)
        tracks.append(_TiledPerson(StickFigure(person, xyz), t[rising], xyz[rising]))
    return tracks, first, last


def _assign_tiles(tracks: list[_TiledPerson]) -> int:
    """Gives each person the first tile that is free for their whole stay, and counts the tiles."""
    taken_until: dict[int, float] = {}
    for each in sorted(tracks, key=lambda each: each.t[0]):
        free = (tile for tile, until in taken_until.items() if until < each.t[0])
        each.tile = next(free, len(taken_until))
        taken_until[each.tile] = each.t[-1] + HOLD_S
    return len(taken_until)


def _sketch(cameras: CameraOverlays, name: str, t: float) -> Image.Image:
    """A tile with a camera's joints, hands, items and bins on a blank picture."""
    blank = Image.new("RGB", cameras.sizes[name], BLANK_COLOUR)
    tile = ImageOps.pad(cameras.overlays[name].draw(t, blank), (WIDTH, HEIGHT), color=PAPER)
    ImageDraw.Draw(tile).text((8, 6), f"camera {printable(name)}", INK, FONT)
    return tile


def _pictures(
    tracks: list[_TiledPerson],
    sketches: Mapping[int, Callable[[float], Image.Image]],
    times: Iterable[float],
    size: tuple[int, int],
    early: float,
) -> Iterator[Image.Image]:
    """A pose is shown from the picture nearest to it, which may be so many seconds `early`."""
    for t in times:
        tiles = {tile: sketch(t) for tile, sketch in sketches.items()}
        for each in tracks:
            if each.t[0] <= t + early and t <= each.t[-1] + HOLD_S:
                latest = each.t.searchsorted(t + early, side="right") - 1
                if t - each.t[latest] <= HOLD_S:
                    tiles[each.tile] = each.figure.draw(each.xyz[latest])
        picture = Image.new("RGB", size, PAPER)
        for tile, drawn in tiles.items():
            row, column = divmod(tile, size[0] // WIDTH)
            picture.paste(drawn, (column * WIDTH, row * HEIGHT))
        ImageDraw.Draw(picture).text((size[0] - 8, 6), f"t = {t:.2f} s", INK, FONT, "ra")
        yield picture
