"""The single flags that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option


class StreamName(str, Enum):
    """The journal's two streams."""

    action = "action"
    work = "work"


Stream = Annotated[StreamName, Option(help="Print the actions, or the records of the work.")]
Json = Annotated[bool, Option("--json", help="One JSON object a line.")]
ModelName = Annotated[
    str, Option("--model", metavar="NAME|FOLDER", help="A bundled model, or a model's folder.")
]
RuntimeName = Annotated[
    str, Option("--runtime", help="auto, tensorrt, cuda, numba or onnxruntime.")
]
Rename = Annotated[
    Path | None, Option("--rename", metavar="CSV", help="Columns `from` and `to`: new label names.")
]
Delay = Annotated[
    float | None, Option(metavar="S", help="The wait for a boundary. Default: the model's own.")
]
Fuse = Annotated[
    bool,
    Option(
        "--fuse",
        help="The files are views of one station. --calibration is then the station's .json, or a "
        "Pose2Sim, Anipose, FreeMoCap or Caliscope .toml; with none, the views are placed from the "
        "people.",
    ),
]
