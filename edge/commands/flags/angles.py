"""The flags of `edge convert --angles`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge.options import option_errors
from engines.errors import InputError
from engines.work.ergonomics.settings import GRIPS, ErgonomicsSettings


def _option(text: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Angles and posture scores")


Angles = Annotated[bool, _option("Add joint angles, REBA and RULA.", None, "--angles")]
Load = Annotated[float | None, _option("What is held. Default: nothing.", "KG")]
Grip = Annotated[str | None, _option(f"{', '.join(GRIPS)}. Default: good.", "QUALITY")]
Wrist = Annotated[float | None, _option("How far the wrists are bent. Default: 0.", "DEGREES")]


def ergonomics_settings(
    out: Path, angles: bool, load: float | None, grip: str | None, wrist: float | None
) -> ErgonomicsSettings | None:
    """Return what the posture scores are to assume, or None if no angles are wanted."""
    if not angles:
        if (load, grip, wrist) != (None, None, None):
            raise InputError("--load, --grip and --wrist change only the scores: add --angles")
        return None
    if out.suffix.lower() == ".mp4":
        raise InputError(f"--angles adds columns, which {out} cannot hold: end its name in .csv")
    with option_errors("--{name} {value}"):
        return ErgonomicsSettings.model_validate({"load_kg": load, "grip": grip, "wrist": wrist})
