"""Slow motion and time-lapse: a file that is played at another rate than it was filmed at."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

ANDROID_RATE, APPLE_MODE = "com.android.capture.fps", "com.apple.photos.capturemode"
# In the XML at the end of a Sony's clip, and in NAMEM01.XML beside it. `i` counts fields.
SONY_RATE = re.compile(rb'<VideoFrame\b[^>]*\bcaptureFps="([0-9.]+)([pi]?)"')
SONY_TAIL_BYTES = 1 << 16

MIN_RATIO = 1.15  # between the two rates, below which they are the same
# Phones tag ordinary clips too, with a rate that they miss in dim light. Such a clip has sound.
MAX_USUAL_RATE, MAX_RATE_WITH_SOUND, MAX_SHORTFALL = 31, 61, 2.5
MIN_FAST_SHARE = 0.1  # of the frames: if so many come at the tagged rate, the times are real


class Speed(NamedTuple):
    """What a file's tags say of its times."""

    scale: float = 1.0  # real seconds for each of a player's
    note: str = ""


def speed_of(
    path: Path, container: InputContainer, times: NDArray[np.float64], interval: float
) -> Speed:
    """Compares the rate in the file's tags with the frames' `times` and usual `interval`."""
    tables = (container.metadata, *(stream.metadata for stream in container.streams.video))
    tags = {key.lower(): value for table in tables for key, value in table.items()}
    if not (filmed := _rate(tags.get(ANDROID_RATE, "")) or _sony_rate(path)):
        if "lapse" in tags.get(APPLE_MODE, "").lower():
            return Speed(note="it is tagged as a time-lapse of no stated rate, so it runs too fast")
        return Speed()
    ratio, fast = filmed * interval, filmed * np.diff(times) < MIN_RATIO
    if ratio > 1 / MIN_RATIO and (
        ratio < MIN_RATIO or not len(fast) or fast.mean() > MIN_FAST_SHARE
    ):
        return Speed()
    rates = f"filmed at {filmed:g} frames a second and played at {1 / interval:.3g}"
    has_sound = bool(container.streams.audio) and ratio < MAX_SHORTFALL
    if ratio > 1 and filmed < (MAX_RATE_WITH_SOUND if has_sound else MAX_USUAL_RATE):
        return Speed(
            note=f"it is tagged as {rates}, which is put down to dim light, not slow motion"
        )
    kind = "slow motion" if ratio > 1 else "a time-lapse"
    return Speed(1 / ratio, f"it is tagged as {kind}, {rates}, so `t` is real time, not a player's")


def _rate(text: str) -> float | None:
    with suppress(ValueError):
        # FFmpeg joins the values of a tag that is repeated.
        if math.isfinite(rate := float(text.partition(";")[0])) and 1e-5 < rate < 1e5:
            return rate
    return None


def _sony_rate(path: Path) -> float | None:
    for place in (path, path.with_name(f"{path.stem}M01.XML")):
        with suppress(OSError), place.open("rb") as file:
            file.seek(max(place.stat().st_size - SONY_TAIL_BYTES, 0))
            if (found := SONY_RATE.search(file.read())) and (rate := _rate(found[1].decode())):
                return rate / 2 if found[2] == b"i" else rate
    return None
