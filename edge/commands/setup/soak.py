"""`edge soak`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import yaml
from typer import Option

from edge.bench.soak.runs import soak_joints, soak_station, soak_video
from edge.commands.flags.common import Json, ModelName, RuntimeName
from engines.dest.model import Model
from engines.errors import PipelineError

MAX_GROWTH_PERCENT = 5.0  # of memory


def soak(
    hours: Annotated[
        float, Option(min=0.1, max=1e5, help="Of joints, with an eight-hour shift each day.")
    ] = 24,
    station_hours: Annotated[float, Option(min=0, max=1e5, help="Of two fused sensors.")] = 1,
    video_hours: Annotated[float, Option(min=0, max=1e5, help="Of one video.")] = 0.2,
    model: ModelName = "warehouse",
    runtime: RuntimeName = "auto",
    as_json: Json = False,
) -> None:
    """Push long shifts through the real processes, and check their memory and every record."""
    chosen, others = Model.open(model), {}
    joints = soak_joints(hours, chosen, runtime)
    with TemporaryDirectory(prefix="edge-soak-") as scratch:
        if station_hours:
            others["station"] = soak_station(station_hours, chosen, runtime, Path(scratch))
        if video_hours:
            others["video"] = soak_video(video_hours, chosen, runtime, Path(scratch))
    result = joints | others
    print(json.dumps(result) if as_json else yaml.safe_dump(result, sort_keys=False).strip())
    for part in (joints, *others.values()):
        if part["missing"] or part["restarts"] or part["growth_percent"] > MAX_GROWTH_PERCENT:
            raise PipelineError(
                f"the soak failed: it allows no loss, no restart and {MAX_GROWTH_PERCENT}% growth"
            )
