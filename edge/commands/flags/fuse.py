"""The flag `--fuse`, which `replay` and `convert` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nodes.files.hints import Hints

if TYPE_CHECKING:
    from nodes.capture.sources.fused import FusedFiles

Fuse = Annotated[
    bool,
    Option(
        "--fuse",
        help="The files are views of one station. --calibration is then the station's .json, or a "
        "Pose2Sim or Anipose .toml; with none, the views are placed from the people.",
    ),
]


def fused(takes: Sequence[Path], hints: Hints, speed: float | None = None) -> "FusedFiles":
    from nodes.capture.sources.fused import FusedFiles  # SciPy is slow to load

    return FusedFiles.of(takes, hints, speed)
