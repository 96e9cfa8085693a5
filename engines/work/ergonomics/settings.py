"""What joints do not show of the work: the config's `ergonomics` section."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from engines.settings import Settings

Grip = Literal["good", "fair", "poor", "unacceptable"]
GRIPS: tuple[Grip, ...] = get_args(Grip)

MAX_LOAD_KG = 1000.0
PICKS, PLACES = ("pick", "pick_*"), ("place", "place_*")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Patterns = Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(max_length=256)]


class ErgonomicsSettings(Settings):
    """The load, grip and pace at one source or all. What is left out is assumed, and said so."""

    source: str | None = None
    enabled: bool = True
    load_kg: float | None = Field(default=None, ge=0, le=MAX_LOAD_KG)
    grip: Grip | None = None
    wrist: float | None = Field(default=None, ge=0, le=90)  # degrees from straight
    static: bool | None = None  # a posture is held for over a minute
    repetitive: bool | None = None  # a motion comes over four times a minute
    lifts_per_minute: float | None = Field(default=None, gt=0)
    hours: float | None = Field(default=None, gt=0, le=8)  # of lifting with no long rest
    pick: Patterns = PICKS
    place: Patterns = PLACES


LIFTED = {"depth": "estimated from 2D keypoints"}  # is assumed too, where the joints are lifted


def assumptions(settings: ErgonomicsSettings, *, levelled: bool) -> dict[str, str]:
    """What a posture's scores assume, since nobody has said. `levelled` is as in Poses."""
    has_activity = settings.static is not None or settings.repetitive is not None
    unknown = {
        "load": settings.load_kg is None and "none",
        "grip": settings.grip is None and "good",
        "wrist": settings.wrist is None and "straight",
        "activity": not has_activity and "not static or repetitive",
        "vertical": not levelled and "found from upright people, as no tilt is given",
    }
    return {key: text for key, text in unknown.items() if text}


def _one_per_source(entries: tuple[ErgonomicsSettings, ...]) -> tuple[ErgonomicsSettings, ...]:
    if len({entry.source for entry in entries}) < len(entries):
        raise ValueError("two entries are for the same `source`; join them")
    return entries


ErgonomicsSection = Annotated[
    tuple[ErgonomicsSettings, ...], BeforeValidator(_as_list), AfterValidator(_one_per_source)
]


def for_source(entries: Sequence[ErgonomicsSettings], source: str) -> ErgonomicsSettings:
    """The keys of the entry that names no source, overridden by those of the source's own."""
    keys = {entry.source: entry.model_dump(exclude_unset=True) for entry in entries}
    return ErgonomicsSettings(**keys.get(None, {}) | keys.get(source, {}))
