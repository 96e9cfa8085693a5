"""How each system names and places its joints. A layout is one YAML file, here or the user's."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from calibration.poses import MAX_JOINTS, STANDARD

# A point is a weighted sum of the system's joints. A `*` in a name stands for the side.
Blend = dict[str, float]

# Skin markers on the pelvis. A layout that gives them in place of hips is a marker set.
LANDMARKS = ("left_asis", "right_asis", "sacrum")


class Layout(BaseModel):
    """One system's joint names, and how the standard joints follow from them."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    name: str
    order: tuple[str, ...] = Field((), max_length=MAX_JOINTS)  # its own names, as arrays list them
    joints: dict[str, list[Blend]]  # for a standard joint, the first blend whose names are there
    # The degrees of neck flexion that someone upright reads, for each of the head's blends or all.
    neck_offset: tuple[Annotated[float, Field(gt=-90, lt=90)], ...] = Field((0.0,), min_length=1)

    @field_validator("neck_offset", mode="before")
    @classmethod
    def _listed(cls, offset: Any) -> Any:
        return offset if isinstance(offset, list | tuple) else [offset]

    @model_validator(mode="after")
    def _one_offset_for_each_head(self) -> "Layout":
        if len(self.neck_offset) not in (1, len(self.joints.get("head", ()))):
            raise ValueError("`neck_offset` is one number, or one for each choice of `head`")
        return self

    @field_validator("joints", mode="before")
    @classmethod
    def _expand_shorthand(cls, joints: Any) -> Any:
        """`knee` means both knees, a lone blend a list of one, and a lone name a weight of 1."""
        if not isinstance(joints, dict):
            return joints
        expanded = {}
        for joint, given in joints.items():
            if given is None:
                raise ValueError(f"{joint!r} has no name after it")
            choices = given if isinstance(given, list) else [given]
            blends = [c if isinstance(c, dict) else {str(c): 1.0} for c in choices]
            known = (*STANDARD, *LANDMARKS)
            targets = [n for n in (joint, f"left_{joint}", f"right_{joint}") if n in known]
            if not targets:
                raise ValueError(f"{joint!r} is no standard joint; use {', '.join(STANDARD)}")
            if len(targets) > 1 and not all(any("*" in str(n) for n in b) for b in blends):
                raise ValueError(f"{joint!r} is on both sides, so its name needs a * for the side")
            expanded.update(dict.fromkeys(targets, blends))
        return expanded

    @field_validator("joints")
    @classmethod
    def _weights_sum_to_one(cls, joints: dict[str, list[Blend]]) -> dict[str, list[Blend]]:
        for joint, blends in joints.items():
            if any(abs(sum(blend.values()) - 1) > 1e-6 for blend in blends):
                raise ValueError(f"the weights of {joint!r} must add up to 1")
        return joints


@cache
def built_in() -> dict[str, Layout]:
    """The layouts in and below this folder. `standard` comes first, so that it wins a tie."""
    files = list(Path(__file__).parent.rglob("*.yaml"))
    files.sort(key=lambda file: (file.stem != "standard", file.name))
    return {file.stem: parse_layout(file) for file in files}


def parse_layout(file: Path) -> Layout:
    """Raises YAMLError or ValidationError, or TypeError for a file that holds no map."""
    fields = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return Layout.model_validate({"name": file.stem, **fields})
