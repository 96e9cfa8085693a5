"""`edge replay`."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.commands.flags.common import Delay, Fuse, Json, RuntimeName, Stream, StreamName
from edge.commands.flags.hints import with_hints
from edge.config import MAX_SOURCES, Config, default_state_dir
from edge.display import Display
from edge.pipeline.configure import identify
from edge.pipeline.launch import Consumer, replay_config, run_pipeline
from edge.replay.comparison import Comparison
from edge.replay.plan import ReplayPlan, plan_replay
from edge.replay.prelabels import Prelabels, without_labels_file
from engines.errors import InputError
from engines.runtimes import check_runtime
from nodes.capture.takes import find_takes
from nodes.files.hints import Hints
from nodes.storage.journal import Retention
from nodes.storage.recordings.format import is_recording


@with_hints
def replay(
    files: Annotated[list[Path], Argument(metavar="FILE…", help="Recordings, or their folders.")],
    model: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="Default: the recording's, or warehouse.")
    ] = None,
    speed: Annotated[float | None, Option(metavar="X", help="Default: as fast as it goes.")] = None,
    start: Annotated[float | None, Option("--from", metavar="T", help="Skip to this t.")] = None,
    end: Annotated[float | None, Option("--to", metavar="T", help="Stop before this t.")] = None,
    compare: Annotated[
        bool, Option("--compare", help="Show only how the events differ from the recorded ones.")
    ] = False,
    publish: Annotated[
        bool, Option("--publish", help="Journal and publish the events, as `edge run` does.")
    ] = False,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Its zones and work; with --publish, its journal too."),
    ] = None,
    labels: Annotated[
        bool, Option("--labels", help="Write the actions beside each file, as labels to correct.")
    ] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work over this Ray cluster.")
    ] = None,
    fuse: Fuse = False,
    runtime: RuntimeName = "auto",
    delay: Delay = None,
    stream: Stream = StreamName.action,
    as_json: Json = False,
    *,
    hints: Hints,
) -> None:
    """Send files through the same nodes as a live source, and print every event and item."""
    if speed is not None and not 0 < speed < float("inf"):
        raise InputError(f"--speed {speed}: give a number above 0, or leave it out for the fastest")
    if stream == StreamName.work and (labels or compare):
        raise InputError("--labels and --compare are of actions: leave out --stream work")
    if fuse and (labels or compare):
        raise InputError("--labels and --compare are for one file: first `edge convert --fuse`")
    if ray and (publish or speed):
        raise InputError("--ray works out of order, at full speed: leave out --publish and --speed")
    if ray:  # its workers start in other folders
        files = [file.absolute() for file in files]
        hints = Hints.model_validate(hints.model_dump(), context={"folder": Path.cwd()})
    takes = without_labels_file(find_takes(files)) if labels else find_takes(files)
    if compare and not all(map(is_recording, takes)):
        raise InputError("--compare needs recorded events: give only .mcap recordings")

    plan = plan_replay(
        takes, hints, model=model, delay=delay, config=config, fuse=fuse,
        start=start, end=end, speed=speed,
    )  # fmt: skip
    comparison = Comparison(takes, start, end) if compare else None
    output = comparison or Display(as_json)
    prelabels = Prelabels(takes, output) if labels else None
    runtime, with_items = check_runtime(runtime), not (as_json or compare)
    if ray:
        _run_on_ray(plan, runtime, prelabels or output, stream.value, with_items, ray)
    else:
        _run_in_nodes(plan, runtime, prelabels or output, stream.value, with_items, publish)
    if prelabels:
        prelabels.write()
    if comparison:
        comparison.report(as_json)


def _run_on_ray(
    plan: ReplayPlan, runtime: str, output: Consumer, stream: str, with_items: bool, ray: str
) -> None:
    from edge.replay.cluster import ReplayJob, replay_on_ray

    recorded = {started: identify(model) for started, model in plan.recorded_models.items()}
    job = ReplayJob(identify(plan.model), recorded, runtime, plan.site, stream, with_items)
    replay_on_ray(ray, plan.sources, job, output)


def _run_in_nodes(
    plan: ReplayPlan, runtime: str, output: Consumer, stream: str, with_items: bool, publish: bool
) -> None:
    if len(plan.sources) > MAX_SOURCES:
        raise InputError(
            f"a replay takes at most {MAX_SOURCES} files; give them in turns, or use --ray"
        )
    with tempfile.TemporaryDirectory(prefix="edge-replay-") as scratch:
        config = replay_config(plan.sources, runtime, Path(scratch), plan.site)
        run_pipeline(
            _published(config, plan.config) if publish else config,
            plan.model,
            output,
            live=False,
            publish=publish,
            stream=stream,
            with_items=with_items,
            models=plan.recorded_models,
        )


def _published(own: Config, live: Config | None) -> Config:
    """Return `own` with the journal and endpoint of `live`, or else with a lasting journal."""
    if not live:
        lasting = {"state_dir": default_state_dir(Path("/replay")), "journal": Retention()}
        return own.model_copy(update=lasting)
    borrowed = "state_dir", "journal", "events"
    return own.model_copy(update={key: getattr(live, key) for key in borrowed})
