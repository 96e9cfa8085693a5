"""Chooses the sources, models and site of a replay, for `edge replay` and the Python API."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.config import Config, load_for_replay
from edge.options import option_errors
from edge.replay.models import choose_models, model_for
from engines.dest.model import Model
from engines.errors import InputError
from engines.processor import Output
from engines.stages.setups import RecordedModels
from engines.work.site import Site
from nodes.capture.recorded import recorded_sources
from nodes.capture.sources.excerpt import Excerpt
from nodes.capture.sources.file import FileSource
from nodes.capture.takes.mcap import warn_of_unused
from nodes.files.hints import Hints
from nodes.offline import process
from nodes.source import Source
from nodes.storage.recordings.format import is_recording


@dataclass(frozen=True)
class ReplayPlan:
    """What a replay runs, whether in the nodes, on a cluster or in this process."""

    sources: Sequence[Source]
    model: Model  # the one that it starts with
    recorded_models: RecordedModels
    config: Config | None

    @property
    def site(self) -> Site | None:
        return self.config and Site.of(dict(self.config))

    def process(self, runtime: str) -> Iterator[Output]:
        """Run the replay in this process, and yield each batch's output."""
        models = self.recorded_models
        return process(self.sources, self.model, self.site, runtime=runtime, models=models)


def plan_replay(
    takes: Sequence[Path | Source],
    hints: Hints,
    *,
    model: str | None = None,
    delay: float | None = None,
    config: Path | None = None,
    fuse: bool = False,
    start: float | None = None,
    end: float | None = None,
    speed: float | None = None,
) -> ReplayPlan:
    """Plan the replay of files, or of ready sources. The keywords are `edge replay`'s flags."""
    if start is not None and end is not None and start >= end:
        raise InputError(f"`end` (--to) {end} must be later than `start` (--from) {start}")
    files = [take for take in takes if isinstance(take, Path)]
    recordings = list(filter(is_recording, files))
    if recordings == takes and not fuse:
        warn_of_unused(hints)
    models, as_recorded = choose_models(model, delay, recordings)
    whole = start is None and end is None
    pace = speed if whole else None  # an Excerpt paces itself

    with option_errors("a file cannot be a source with the {name} {value!r}"):
        if fuse:
            from nodes.capture.sources.fused import FusedFiles  # SciPy is slow to load

            sources: list[Source] = [FusedFiles.of(files, hints, pace)]
        else:
            sources = [*recorded_sources(recordings, pace, repeats_deaths=whole and as_recorded)]
            sources += [source for take in takes for source in _sources(take, hints, pace)]
    name, count = Counter(source.name for source in sources).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files would each be the source {name!r}; rename all but one")
    if not whole:
        sources = [
            Excerpt(
                name=s.name, lost_after=s.lost_after, source=s, start=start, end=end, speed=speed
            )
            for s in sources
        ]

    first = next(iter(models.values()), None) or model_for(model, []).with_delay(delay)
    actions = [a for a in first.card.outcomes if all(a in m.card.outcomes for m in models.values())]
    loaded = load_for_replay(config, sources, actions) if config else None
    return ReplayPlan(sources, first, models, loaded)


def _sources(take: Path | Source, hints: Hints, speed: float | None) -> Sequence[Source]:
    """A take's sources. A recording has none here, since a series of them is read as a whole."""
    if isinstance(take, Source):
        return [take]
    if is_recording(take):
        return []
    name = take.absolute().stem
    return FileSource(name=name, path=take, speed=speed, **hints.model_dump()).parts()
