"""The template that `edge study` writes, and that a procedure follows."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, model_validator

from engines.errors import InputError
from engines.settings import Name, Settings, describe_faults

FILE = "template.json"  # in a study's folder
MAX_FILE_BYTES = 2**21
MAX_FRAMES, MAX_STEPS = 2000, 256
POINTS = 6  # the left and right wrist, elbow and shoulder
MIN_STEP_FRAMES = 2

Axis = Literal["x", "y"]
Millimetres = Annotated[int, Field(ge=-(10**7), le=10**7)]
TemplateFrame = Annotated[
    tuple[Millimetres | None, ...], Field(min_length=3 * POINTS, max_length=3 * POINTS)
]


class TemplateStep(Settings):
    """One step of the cycle. It lasts until the next one starts."""

    name: Name
    start: int = Field(default=0, ge=0)  # its first frame
    item: Literal["taken", "put"] | None = None  # what shows it, in a template with no frames
    adds_value: bool | None = None  # None until someone has said
    optional: bool = False
    max: float | None = Field(default=None, gt=0)  # seconds, after which it is overtime


class Template(Settings):
    """One typical cycle. Work that repeats only in what is taken and put has no frames."""

    version: Literal[1] = 1
    steps: tuple[TemplateStep, ...] = Field(min_length=2, max_length=MAX_STEPS)
    rate: float = Field(default=10, ge=0.1, le=10)  # frames a second
    in_picture: bool = False  # only arms were in view; see points.py
    # The level axes along which points are measured from the shoulders, and not from the sensor.
    relative: tuple[Axis, ...] = Field(default=(), max_length=2)
    cycles: int = Field(default=1, ge=1)  # of which it is the median
    frames: tuple[TemplateFrame, ...] = Field(default=(), max_length=MAX_FRAMES)  # None if unseen

    @model_validator(mode="after")
    def _check_steps(self) -> Template:
        if any(bool(step.item) == bool(self.frames) for step in self.steps):
            raise ValueError("it has either `frames`, or an `item` in each step")
        if all(step.optional for step in self.steps):
            raise ValueError("all of its steps are optional; require at least one")
        if self.frames and self.steps[0].start:
            raise ValueError("its first step must start at frame 0")
        for step, frames in zip(self.steps, self.step_frames if self.frames else (), strict=False):
            if len(frames) < MIN_STEP_FRAMES:
                least = MIN_STEP_FRAMES / self.rate
                raise ValueError(f"the step {step.name!r} must last at least {least:g} s")
        return self

    @property
    def step_frames(self) -> list[range]:
        """The frames of each step."""
        edges = [*(step.start for step in self.steps), len(self.frames)]
        return [range(start, end) for start, end in pairwise(edges)]

    @staticmethod
    def read(folder: Path) -> Template:
        """The template of the study in `folder`. Raises InputError."""
        path = folder / FILE
        try:
            with path.open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise InputError(f"{path} is over {MAX_FILE_BYTES} bytes, so it is no template")
            return Template.model_validate_json(text.decode("utf-8-sig"))
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; give the folder of an `edge study` that found a cycle"
            ) from error
        except UnicodeError as error:
            raise InputError(f"{path}: this is not UTF-8 text; save it as that") from error
        except ValidationError as error:
            versions = (fault["input"] for fault in error.errors() if fault["loc"] == ("version",))
            if any(isinstance(version, int) and version > 1 for version in versions):
                raise InputError(f"{path} is of a later release: upgrade edge") from error
            why = describe_faults(error)[0].replace("Value error, ", "")
            raise InputError(f"{path}: {why}") from error

    def write(self, folder: Path) -> None:
        """Writes it with the steps first and indented, since people may edit those."""
        steps = self.model_dump_json(indent=2, exclude={"frames"})
        frames = self.model_dump_json(include={"frames"})
        text = f"{steps.removesuffix('}').rstrip()},\n  {frames[1:-1]}\n}}\n"
        (folder / FILE).write_text(text, "utf-8")
