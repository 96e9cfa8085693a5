"""The jobs that find a study's cycle, time it, and write its files, all from the kept joints."""

import math
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.console.files import read_json, write_json
from edge.console.review.take import INFO, INPUTS
from edge.console.study.recordings import kept_folder
from edge.console.study.saved import FIGURES, FILES, SavedStudy, result_folder
from edge.console.task import Task
from engines.errors import InputError
from engines.work.ergonomics.settings import for_source
from engines.work.site import Site

if TYPE_CHECKING:
    from edge.studies.figures.tables import StudyFigures
    from engines.study.tracks import WorkTrack

SITE_KEYS = {"ergonomics", "by_station"}


def find_cycle(task: Task, folder: str) -> dict[str, Any] | None:
    """Does the study's pending search. Returns the template, or None if nothing repeats."""
    from engines.study.discovery import make_study

    saved = SavedStudy.read(Path(folder))
    tracks, marked = _read_tracks(task, Path(folder), saved), saved.pending and saved.pending.marked
    if not tracks:
        raise InputError(
            "nobody is in view: people must be in good light, and large enough to show their arms"
        )
    if not marked:
        task.progress("Looking for what repeats")
        template = make_study(tracks, saved.name).template
        return template.model_dump(mode="json") if template else None

    task.progress("Finding the steps of the marked cycle")
    recording = saved.recordings[marked.recording]
    tracks.sort(key=lambda track: track.source != recording.source)
    if tracks[0].source != recording.source:
        raise InputError(f"nobody is in view in {recording.title}")
    try:
        template = make_study(tracks, saved.name, (marked.start, marked.end)).template
    except InputError as error:
        raise InputError(str(error).replace("the first file", recording.title)) from error
    return template.model_dump(mode="json") if template else None


def time_cycles(task: Task, folder: str, site: dict[str, Any]) -> None:
    """Writes the FIGURES of the study as it is saved. `site` has the config's SITE_KEYS."""
    from edge.console.study.summary import summarise

    saved = SavedStudy.read(own := Path(folder))
    infos = [read_json(kept_folder(own, n) / INFO) for n in range(len(saved.recordings))]
    summary = summarise(_figures(task, own, saved, Site.of(site)), saved, infos)
    (result := result_folder(own, saved.revision)).mkdir(parents=True, exist_ok=True)
    write_json(result / FIGURES, summary)
    for earlier in [path for path in result.parent.iterdir() if path != result]:
        shutil.rmtree(earlier)


def write_files(task: Task, folder: str, site: dict[str, Any], videos: dict[str, str]) -> None:
    """Writes what `edge study` does as FILES. `videos` has the sources' files with pictures."""
    from edge.studies.folder import write_figures

    saved = SavedStudy.read(own := Path(folder))
    figures = _figures(task, own, saved, Site.of(site))
    task.progress("Writing the report")
    write_figures(figures, task.scratch / FILES, {name: Path(one) for name, one in videos.items()})
    (result := result_folder(own, saved.revision)).mkdir(parents=True, exist_ok=True)
    (task.scratch / FILES).rename(result / FILES)


def _figures(task: Task, folder: Path, saved: SavedStudy, site: Site) -> "StudyFigures":
    from edge.studies.figures.tables import StudyFigures
    from engines.study.discovery import apply_template

    assert saved.template
    tracks = _read_tracks(task, folder, saved)
    task.progress("Timing the cycles")
    study = apply_template(saved.template, tracks, saved.name)
    ergonomics = [
        for_source(site.ergonomics, one.station).model_copy(update={"source": one.source})
        for one in saved.recordings
    ]
    return StudyFigures(
        study, saved.name, saved.takt, ergonomics=ergonomics, by_station=site.by_station
    )


def _read_tracks(task: Task, folder: Path, saved: SavedStudy) -> "list[WorkTrack]":
    from edge.studies.reading import collect_tracks, read_packets
    from nodes.capture.recorded import recorded_sources
    from nodes.capture.sources.excerpt import Excerpt

    tracks = []
    for index, recording in enumerate(saved.recordings):
        task.progress("Reading the joints", index / len(saved.recordings) or None)
        kept = kept_folder(folder, index)
        (whole,) = recorded_sources([kept / INPUTS], speed=None)
        # As in Review, a take ends where its clock is set back.
        end = math.nextafter(read_json(kept / INFO)["end"], math.inf)
        source = Excerpt(name=whole.name, source=whole, start=None, end=end, speed=None)
        for track in collect_tracks([source.name], read_packets([source])):
            track.source = recording.source
            track.labels = None  # they name actions, and here the engineer names the steps
            tracks.append(track)
    return tracks
