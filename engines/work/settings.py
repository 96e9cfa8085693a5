"""The config's sections for bins, procedures and rules."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_serializer, model_validator

from engines.errors import InputError
from engines.settings import Name, Settings
from engines.work.ergonomics.settings import ErgonomicsSection
from engines.work.templates.template import MAX_STEPS, Template

MAX_ENTRIES = 4096  # in each section
MIN_BIN_SIDE_M, MAX_BIN_SIDE_M = 0.01, 20.0
MIN_PICTURE_SIDE = 0.01  # of a bin in the picture, as a share of the picture's width or height
MAX_TAKT_S = 86_400
MAX_SHIFTS = 24  # in a day


def check_time_of_day(text: str) -> str:
    """Returns the time as HH:MM."""
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", text):
        raise ValueError(f"{text!r} is no time of day; write one from 00:00 to 23:59")
    return text.zfill(5)


Seconds = Annotated[float, Field(gt=0)]
Takt = Annotated[float, Field(gt=0, le=MAX_TAKT_S)]  # seconds in which a station owes one cycle
TimeOfDay = Annotated[str, AfterValidator(check_time_of_day)]
Point = tuple[float, float, float]  # metres, in the frame of an event's `position`
Pixel = tuple[float, float]  # from 0 to 1 across and down the picture
Change = Literal["taken", "put"]  # what happens to an item


class WorkEntry(Settings):
    """A zone, bin, procedure or rule. One that names no source applies to all."""

    name: Name
    source: str | None = None

    def applies_to(self, source: str | None) -> bool:
        return self.source in (None, source)


class Bin(WorkEntry):
    """A named place into which a hand reaches: a box in space, or a rectangle in a picture."""

    box: tuple[Point, Point] | None = None  # two opposite corners
    picture: tuple[Pixel, Pixel] | None = None  # the same
    camera: Name | None = None  # the sensor of a station in whose picture it is

    @model_validator(mode="after")
    def _check_shape(self) -> Bin:
        if self.box and not self.picture:
            if self.camera:
                raise ValueError("`camera` goes with `picture`, and a `box` needs none; remove it")
            _check_box(*self.box)
        elif self.picture and not self.box:
            _check_picture(*self.picture)
        else:
            raise ValueError(
                "give either `box: [[x, y, z], [x, y, z]]` in metres, or "
                "`picture: [[u, v], [u, v]]` from 0 to 1 across and down the picture"
            )
        return self

    def shows(self, pixel: Pixel, margin: float = 0.0) -> bool:
        """Whether its rectangle in the picture, grown by `margin` on each side, holds a pixel."""
        assert self.picture
        sides = zip(*self.picture, pixel, strict=True)
        return all(
            min(one, other) - margin <= at <= max(one, other) + margin for one, other, at in sides
        )


def _check_box(corner: Point, opposite: Point) -> None:
    for axis, one, other in zip("xyz", corner, opposite, strict=True):
        if not MIN_BIN_SIDE_M <= (side := round(abs(one - other), 6)) <= MAX_BIN_SIDE_M:
            raise ValueError(
                f"its box measures {side:g} m along {axis}; give two opposite corners in "
                f"metres, {MIN_BIN_SIDE_M:g} to {MAX_BIN_SIDE_M:g} apart on each axis"
            )


def _check_picture(corner: Pixel, opposite: Pixel) -> None:
    if outside := [value for value in (*corner, *opposite) if not 0 <= value <= 1]:
        raise ValueError(
            f"its `picture` holds {outside[0]:g}, which is not from 0 to 1; divide a column by "
            "the picture's width, and a row by its height"
        )
    for axis, one, other in zip(("width", "height"), corner, opposite, strict=True):
        if (side := round(abs(one - other), 6)) < MIN_PICTURE_SIDE:
            raise ValueError(
                f"it covers {side:g} of the picture's {axis}; give two opposite corners, "
                f"at least {MIN_PICTURE_SIDE:g} apart each way"
            )


class Step(Settings):
    """An action, a reach into a bin, an item, or several at once; or else steps in any order."""

    name: Name | None = None
    action: Name | None = None  # may be a pattern
    bin: Name | None = None
    item: Change | None = None
    any_order: tuple[Step, ...] = Field(default=(), max_length=MAX_STEPS)
    optional: bool = False
    max: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_action_name(cls, step: Any) -> Any:
        return {"action": step} if isinstance(step, str | int) else step

    @model_validator(mode="after")
    def _check_kind(self) -> Step:
        if bool(self.action or self.bin or self.item) == bool(self.any_order):
            raise ValueError(
                "a step has an `action` or a `bin` or an `item`, or else a list under `any_order`"
            )
        if self.any_order and (self.name or self.max):
            raise ValueError("`name` and `max` belong to one step; move them inside `any_order`")
        if any(step.any_order for step in self.any_order):
            raise ValueError("`any_order` holds another; list all of their steps in one")
        return self

    @property
    def label(self) -> str:
        return self.name or self.bin or self.action or self.item or ""

    @property
    def is_measured(self) -> bool:
        """Whether it needs a reach or an item, which do not flicker as a model's scores do."""
        return bool(self.bin or self.item)


class Procedure(WorkEntry):
    """The steps of a piece of work, in their order: listed, or as a study found them."""

    steps: tuple[Step, ...] = Field(default=(), max_length=MAX_STEPS)
    study: str | None = None  # its folder, relative to the config
    template: Template | None = None  # read from there, so that recordings and other hosts have it
    timeout: Seconds = 600  # with no step under way, after which a pass is broken off
    takt: Takt | None = None  # against which the report holds its output

    @model_validator(mode="before")
    @classmethod
    def _read_template(cls, fields: Any, info: ValidationInfo) -> Any:
        study = fields.get("study") if isinstance(fields, dict) else None
        if not isinstance(study, str) or fields.get("template") or fields.get("steps"):
            return fields
        folder = info.context["folder"] if info.context else Path()
        try:
            return fields | {"template": Template.read(folder / Path(study).expanduser())}
        except InputError as error:
            raise ValueError(str(error)) from error

    @model_validator(mode="after")
    def _check_steps(self) -> Procedure:
        if bool(self.steps) == bool(self.study or self.template):
            raise ValueError("give either `steps`, with at least one, or the folder of a `study`")
        if len(self.staged) > MAX_STEPS:
            raise ValueError(f"a procedure has at most {MAX_STEPS} steps; split it")
        if all(step.optional for _, step in self.staged):
            raise ValueError("all of its steps are optional; require at least one")
        return self

    @cached_property
    def staged(self) -> tuple[tuple[int, Step], ...]:
        """Each single step with its stage, or place in the order. Steps in any order share one."""
        if self.template:
            keys = {"name", "item", "optional", "max"}
            own = (step.model_dump(include=keys) for step in self.template.steps)
            return tuple(enumerate(Step.model_construct(**step) for step in own))
        return tuple(
            (stage, step.model_copy(update={"optional": step.optional or entry.optional}))
            for stage, entry in enumerate(self.steps)
            for step in entry.any_order or (entry,)
        )

    @property
    def bins(self) -> set[str]:
        return {step.bin for _, step in self.staged if step.bin}


class Rule(WorkEntry):
    """When to raise an alert: on an action, zone, angle or item; at once, in time, or by count."""

    action: Name | None = None  # may be a pattern
    zone: Name | None = None
    angle: Name | None = None
    item: Change | None = None
    bin: Name | None = None  # to which a rule on items is limited
    above: float | None = None  # degrees
    below: float | None = None
    longer: float = Field(default=0, ge=0)  # seconds
    over: int | None = Field(default=None, ge=0, le=100_000)  # times
    within: Seconds | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Rule:
        if self.bin and not self.item:
            raise ValueError("a rule's `bin` goes with `item: taken` or `item: put`; add one")
        if [self.action, self.zone, self.angle, self.item].count(None) != 3:
            raise ValueError("a rule has just one of `action`, `zone`, `angle` and `item`")
        if self.item and self.longer:
            raise ValueError("an item is taken or put in an instant; remove `longer`")
        if (self.angle is None) != (self.above is None and self.below is None):
            raise ValueError("`angle` goes with `above` or `below`, in degrees; give both or none")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("no angle is both `above` and `below` these; write two rules")
        if (self.over is None) != (self.within is None):
            raise ValueError("`over` so many times goes with `within` so many seconds; give both")
        return self


class Work(Settings):
    """The sections of a config that describe the work."""

    bins: tuple[Bin, ...] = Field(default=(), max_length=MAX_ENTRIES)
    procedures: tuple[Procedure, ...] = Field(default=(), max_length=MAX_ENTRIES)
    rules: tuple[Rule, ...] = Field(default=(), max_length=MAX_ENTRIES)
    ergonomics: ErgonomicsSection = ()
    out_of_sight: float = Field(default=10, ge=0, le=3600)  # seconds after which someone has left
    by_station: bool = False  # no record names a person, and no badge is kept
    shifts: tuple[TimeOfDay, ...] = Field(default=(), max_length=MAX_SHIFTS)  # when each begins

    @field_serializer("ergonomics")
    def _dump_set_keys(self, entries: ErgonomicsSection) -> list[dict[str, Any]]:
        """A key that an entry leaves out is inherited, so it must stay left out."""
        return [entry.model_dump(exclude_unset=True) for entry in entries]

    def can_follow(self, procedure: Procedure, source: str | None) -> bool:
        """Whether a procedure applies to a source, which must also have all of its bins."""
        bins = (entry.name for entry in self.bins if entry.applies_to(source))
        return procedure.applies_to(source) and procedure.bins.issubset(bins)
