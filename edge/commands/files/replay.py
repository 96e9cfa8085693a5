"""`edge replay`."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError
from typer import Argument, Option

from edge.commands.flags.common import Delay, Json, RuntimeName, Stream, StreamName
from edge.commands.flags.fuse import Fuse, fused
from edge.commands.flags.hints import with_hints
from edge.config import MOST_SOURCES, Config, default_state_dir, load_for_replay
from edge.display import Display
from edge.pipeline.configure import identify
from edge.pipeline.launch import replay_config, run_pipeline
from edge.replay.comparison import Comparison
from edge.replay.models import choose_models, model_for
from edge.replay.prelabels import Prelabels, unlabelled
from engines.errors import InputError
from engines.runtimes import check_runtime
from engines.work.site import Site
from nodes.capture.recorded import recorded_sources
from nodes.capture.sources.excerpt import Excerpt
from nodes.capture.sources.file import FileSource
from nodes.capture.takes import Hints, find_takes
from nodes.capture.takes.mcap import warn_of_unused
from nodes.source import Source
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
    """Send files through the same nodes as a live source, and print every event."""
    if speed is not None and not 0 < speed < float("inf"):
        raise InputError(f"--speed {speed}: give a number above 0, or leave it out for the fastest")
    if start is not None and end is not None and start >= end:
        raise InputError(f"--from {start} --to {end} spans nothing: --to must be the later")
    if stream == StreamName.work and (labels or compare):
        raise InputError("--labels and --compare are of actions: leave out --stream work")
    if fuse and (labels or compare):
        raise InputError("--labels and --compare are for one file: first `edge convert --fuse`")
    if ray and (publish or speed):
        raise InputError("--ray works out of order, at full speed: leave out --publish and --speed")
    if ray:  # its workers start in other folders
        files = [file.absolute() for file in files]
        hints = Hints.model_validate(hints.model_dump(), context={"folder": Path.cwd()})
    takes = unlabelled(find_takes(files)) if labels else find_takes(files)
    recordings = [take for take in takes if is_recording(take)]
    if recordings == takes and not fuse:
        warn_of_unused(hints)
    if compare and recordings != takes:
        raise InputError("--compare needs recorded events: give only .mcap recordings")

    models = choose_models(model, delay, recordings)
    whole = start is None and end is None
    pace, as_live = speed if whole else None, whole and models.are_as_recorded
    sources: Sequence[Source] = (
        [fused(takes, hints, pace)] if fuse else _sources(takes, hints, pace, as_live)
    )
    if len(sources) > MOST_SOURCES and not ray:
        raise InputError(
            f"a replay takes at most {MOST_SOURCES} files; give them in turns, or use --ray"
        )
    if not whole:
        span: dict[str, Any] = {"start": start, "end": end, "speed": speed}
        sources = [Excerpt(name=s.name, lost_after=s.lost_after, source=s, **span) for s in sources]
    chosen = models.first or model_for(model, []).with_delay(delay)
    names, actions = [source.name for source in sources], models.known_to_all(chosen.card.outcomes)
    given = load_for_replay(config, names, actions) if config else None
    site = given and Site.of(dict(given))
    comparison = Comparison(recordings, start, end) if compare else None
    consumer = comparison or Display(as_json)
    prelabels = Prelabels(takes, consumer) if labels else None

    if ray:
        from edge.replay.cluster import ReplayJob, replay_on_ray

        recorded = {started: identify(one) for started, one in models.recorded.items()}
        job = ReplayJob(identify(chosen), recorded, check_runtime(runtime), site, stream.value)
        replay_on_ray(ray, sources, job, prelabels or consumer)
    else:
        with tempfile.TemporaryDirectory(prefix="edge-replay-") as scratch:
            settings = replay_config(sources, check_runtime(runtime), Path(scratch), site)
            settings = _published(settings, given) if publish else settings
            run_pipeline(
                settings,
                chosen,
                prelabels or consumer,
                live=False,
                publish=publish,
                stream=stream.value,
                models=models.recorded,
            )
    if prelabels:
        prelabels.write()
    if comparison:
        comparison.report(as_json)


def _published(own: Config, live: Config | None) -> Config:
    """With the journal and endpoint of `live`, or with a lasting journal of its own."""
    if not live:
        lasting = {"state_dir": default_state_dir(Path("/replay")), "journal": Retention()}
        return own.model_copy(update=lasting)
    borrowed = "state_dir", "journal", "events"
    return own.model_copy(update={key: getattr(live, key) for key in borrowed})


def _sources(
    takes: Sequence[Path], hints: Hints, speed: float | None, as_live: bool
) -> list[Source]:
    recordings = list(filter(is_recording, takes))
    sources: list[Source] = [*recorded_sources(recordings, speed, repeats_deaths=as_live)]
    for take in takes:
        if not is_recording(take):
            fields = {"name": take.absolute().stem, "path": take, "speed": speed}
            try:
                sources += FileSource.model_validate(fields | hints.model_dump()).parts()
            except ValidationError as error:
                why = error.errors()[0]["msg"]
                raise InputError(
                    f"{take}: its name is no name for a source ({why}); rename it"
                ) from error
    name, count = Counter(source.name for source in sources).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files would each be the source {name!r}; rename all but one")
    return sources
