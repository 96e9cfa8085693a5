"""`edge run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edge.commands.flags.common import Json, Stream, StreamName
from edge.config import load_with_model
from edge.display import Display
from edge.pipeline.launch import run_pipeline


def run(
    config: Annotated[Path, Option(metavar="FILE", help="The pipeline's config.")],
    duration: Annotated[float | None, Option(metavar="S", min=0, help="Stop after this.")] = None,
    stream: Stream = StreamName.action,
    as_json: Json = False,
) -> None:
    """Run the pipeline and show its events and items, until all its sources end."""
    settings, model = load_with_model(config)
    run_pipeline(
        settings,
        model,
        Display(as_json, optional=True),
        duration=duration,
        stream=stream.value,
        with_items=not as_json,
    )
