"""A study from its files to its folder, for the command and the Python API alike."""

import errno
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from calibration.poses import CONTROL, MAX_NAME
from edge.replay.plan import ReplayPlan
from edge.studies.edits import back_up_edits, edited_template
from edge.studies.figures.comparison import check_groups
from edge.studies.figures.tables import StudyFigures
from edge.studies.folder import FILES, write_figures
from edge.studies.pictures.gallery import PictureStyle
from edge.studies.reading import read_tracks
from edge.studies.records import cycle_records
from edge.studies.summary import read_stations
from engines.errors import InputError
from engines.records import CycleRecord
from engines.settings import Settings
from engines.study.discovery import apply_template, make_study
from engines.study.result import TimeStudy
from engines.study.tracks import WorkTrack
from engines.work.ergonomics.settings import ErgonomicsSettings, for_source
from engines.work.settings import MAX_TAKT_S
from engines.work.templates.template import Template
from nodes.files.hints import MAX_TIME, Hints
from nodes.source import Source

log = logging.getLogger(__name__)

DEFAULT_NAME = "study"  # of one with no folder

_Time = Annotated[float, Field(gt=-MAX_TIME, lt=MAX_TIME)]


class StudyOptions(Settings):
    """The flags of `edge study` that are its own."""

    out: Path | None = None
    cycle: tuple[_Time, _Time] | None = None
    template: Path | None = None
    takt: float | None = Field(default=None, ge=0.1, le=MAX_TAKT_S)
    compare: tuple[str, str] | None = None
    stations: tuple[Path, ...] = ()
    pictures: PictureStyle = "blurred"
    ergonomics: ErgonomicsSettings = ErgonomicsSettings()  # its keys override the config's


class FinishedStudy(NamedTuple):
    """What a study gives its caller."""

    figures: StudyFigures
    records: list[CycleRecord]


def run_study(
    takes: Sequence[Path | Source],
    plan: ReplayPlan,
    hints: Hints,
    options: StudyOptions,
    runtime: str = "auto",
) -> FinishedStudy:
    """Studies the plan's sources, which were made from `takes`. Raises InputError.

    All that can be checked is checked first, since finding the people in a video takes long.
    """
    out, first = options.out, takes[0] if isinstance(takes[0], Path) else None
    name = CONTROL.sub("_", out.resolve().name if out else "")[:MAX_NAME] or DEFAULT_NAME
    _check(options, takes)
    check_groups(options.compare or (), [source.name for source in plan.sources])
    given = options.template and Template.read(options.template)
    stations = read_stations(options.stations, name)

    tracks = read_tracks(plan.sources, first, hints, runtime, needs_example=bool(options.cycle))
    study, is_found = (
        (_timed_by(given, tracks, name), False) if given else _found(tracks, name, options)
    )
    site = plan.site
    by_station, configured = (site.by_station, site.ergonomics) if site else (False, ())
    flagged = options.ergonomics.model_dump(exclude_defaults=True)
    ergonomics = [
        for_source(configured, source.name).model_copy(update=flagged | {"source": source.name})
        for source in plan.sources
    ]
    figures = StudyFigures(
        study, name, options.takt, options.compare, stations, ergonomics, by_station
    )
    figures.comparison  # noqa: B018 (it may refuse `compare`, before anything is written)
    if out:
        try:
            back_up_edits(out, study.template)
            write_figures(
                figures, out, _videos(plan.sources), hints=hints, pictures=options.pictures,
                is_found=is_found,
            )  # fmt: skip
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(f"cannot write into {out} ({error.strerror}): name another") from error
    origins = {source.name: source.origin for source in plan.sources}
    return FinishedStudy(figures, cycle_records(study, origins, by_station=by_station))


def _check(options: StudyOptions, takes: Sequence[Path | Source]) -> None:
    if options.cycle and options.template:
        raise InputError(
            "`cycle` (--cycle) makes a new template: leave out `template` (--template)"
        )
    if options.cycle and options.cycle[0] >= options.cycle[1]:
        raise InputError(
            "`cycle` (--cycle) {:g} {:g} must end after it starts".format(*options.cycle)
        )
    if not (out := options.out):
        return
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        why = "may not be written to" if nearest.is_dir() else "is no folder"
        raise InputError(f"cannot write into {out}: {nearest} {why}; name another folder")
    inputs = {take.resolve() for take in takes if isinstance(take, Path)}
    for path in (out / name for name in FILES):
        if path.resolve() in inputs or path.is_dir():
            raise InputError(f"the study would replace {path}: give it a folder of its own")


def _found(tracks: Sequence[WorkTrack], name: str, options: StudyOptions) -> tuple[TimeStudy, bool]:
    """The study, and whether its template is as found. Edits stay if the cycle is the same."""
    study = make_study(tracks, name, options.cycle)
    found, edited = study.template, options.out and edited_template(options.out)
    is_labelled = any(track.labels for track in tracks)
    if found and edited and found.frames and found.frames == edited.frames and not is_labelled:
        log.info("%s has this cycle already, so its edited steps are kept", options.out)
        return apply_template(edited, tracks, name), False
    return study, True


def _timed_by(template: Template, tracks: Sequence[WorkTrack], name: str) -> TimeStudy:
    if template.frames and tracks and all(t.in_picture != template.in_picture for t in tracks):
        kinds = ("arms alone", "bodies") if template.in_picture else ("bodies", "arms alone")
        log.warning("the template is of %s, and these files show only %s", *kinds)
    return apply_template(template, tracks, name)


def _videos(sources: Sequence[Source]) -> Mapping[str, Path]:
    """The file of each source that may have pictures. A station's are on other clocks."""
    return {
        source.name: source.files()[0]
        for source in sources
        if (source.camera or source.recordings()) and source.kind != "fused" and source.files()
    }
