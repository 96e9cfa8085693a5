"""The config's sections for bins, procedures and rules."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_serializer, model_validator

from calibration.poses import MAX_NAME, is_name
from engines.settings import Settings
from engines.work.ergonomics.settings import ErgonomicsSection

MAX_ENTRIES = 4096  # in each section
MAX_STEPS = 256  # in a procedure
MIN_BIN_SIDE_M, MAX_BIN_SIDE_M = 0.01, 20.0


def _check_name(name: str) -> str:
    if not is_name(name):
        raise ValueError(f"a name is one line of 1 to {MAX_NAME} characters")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Seconds = Annotated[float, Field(gt=0)]
Point = tuple[float, float, float]  # metres, in the frame of an event's `position`


class WorkEntry(Settings):
    """A zone, bin, procedure or rule. One that names no source applies to all."""

    name: Name
    source: str | None = None

    def applies_to(self, source: str | None) -> bool:
        return self.source in (None, source)


class Bin(WorkEntry):
    """A named box in space, into which a wrist reaches."""

    box: tuple[Point, Point]  # two opposite corners

    @model_validator(mode="after")
    def _check_size(self) -> Bin:
        for axis, one, other in zip("xyz", *self.box, strict=True):
            if not MIN_BIN_SIDE_M <= (side := round(abs(one - other), 6)) <= MAX_BIN_SIDE_M:
                raise ValueError(
                    f"its box measures {side:g} m along {axis}; give two opposite corners in "
                    f"metres, {MIN_BIN_SIDE_M:g} to {MAX_BIN_SIDE_M:g} apart on each axis"
                )
        return self


class Step(Settings):
    """An action, a reach into a bin, or both at once; or else several steps in any order."""

    name: Name | None = None
    action: Name | None = None  # may be a pattern
    bin: Name | None = None
    any_order: tuple[Step, ...] = Field(default=(), max_length=MAX_STEPS)
    optional: bool = False
    max: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_action_name(cls, step: Any) -> Any:
        return {"action": step} if isinstance(step, str | int) else step

    @model_validator(mode="after")
    def _check_kind(self) -> Step:
        if bool(self.action or self.bin) == bool(self.any_order):
            raise ValueError("a step has an `action` or a `bin`, or else a list under `any_order`")
        if self.any_order and (self.name or self.max):
            raise ValueError("`name` and `max` belong to one step; move them inside `any_order`")
        if any(step.any_order for step in self.any_order):
            raise ValueError("`any_order` holds another; list all of their steps in one")
        return self

    @property
    def label(self) -> str:
        return self.name or self.bin or self.action or ""


class Procedure(WorkEntry):
    """The steps of a piece of work, in their order."""

    steps: tuple[Step, ...] = Field(min_length=1, max_length=MAX_STEPS)
    timeout: Seconds = 600  # with no step under way, after which a pass is broken off

    @model_validator(mode="after")
    def _check_steps(self) -> Procedure:
        if len(self.staged) > MAX_STEPS:
            raise ValueError(f"a procedure has at most {MAX_STEPS} steps; split it")
        if all(step.optional for _, step in self.staged):
            raise ValueError("all of its steps are optional; require at least one")
        return self

    @cached_property
    def staged(self) -> tuple[tuple[int, Step], ...]:
        """Each single step with its stage, or place in the order. Steps in any order share one."""
        return tuple(
            (stage, step.model_copy(update={"optional": step.optional or entry.optional}))
            for stage, entry in enumerate(self.steps)
            for step in entry.any_order or (entry,)
        )

    @property
    def bins(self) -> set[str]:
        return {step.bin for _, step in self.staged if step.bin}


class Rule(WorkEntry):
    """When to raise an alert: on an action, a zone or an angle; at once, in time, or by count."""

    action: Name | None = None  # may be a pattern
    zone: Name | None = None
    angle: Name | None = None
    above: float | None = None  # degrees
    below: float | None = None
    longer: float = Field(default=0, ge=0)  # seconds
    over: int | None = Field(default=None, ge=0, le=100_000)  # times
    within: Seconds | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Rule:
        if [self.action, self.zone, self.angle].count(None) != 2:
            raise ValueError("a rule has just one of `action`, `zone` and `angle`")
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

    @field_serializer("ergonomics")
    def _dump_set_keys(self, entries: ErgonomicsSection) -> list[dict[str, Any]]:
        """A key that an entry leaves out is inherited, so it must stay left out."""
        return [entry.model_dump(exclude_unset=True) for entry in entries]

    def can_follow(self, procedure: Procedure, source: str | None) -> bool:
        """Whether a procedure applies to a source, which must also have all of its bins."""
        bins = (entry.name for entry in self.bins if entry.applies_to(source))
        return procedure.applies_to(source) and procedure.bins.issubset(bins)
