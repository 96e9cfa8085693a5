"""Writes a study's folder: the page, the CSV files and the template."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from markupsafe import Markup

from edge.report.sheets import ENCODING, sheet_lines
from edge.studies.figures.cycles import cycle_rows, step_rows
from edge.studies.figures.workers import worker_names
from engines.disk.atomic import replacing_files
from engines.study.result import TimeStudy
from engines.work.templates import template

PAGE = "study.html"


def write_study(
    study: TimeStudy,
    folder: Path,
    *,
    videos: Mapping[str, Path] = MappingProxyType({}),
    takt: float | None = None,
) -> None:
    """Writes all files, or none. Raises OSError."""
    cycles = cycle_rows(study, worker_names(study), takt)
    tables = {"cycles.csv": cycles, "steps.csv": step_rows(study)}
    with replacing_files(folder, stale=[template.FILE, *tables]) as drafts:
        found = f"{len(cycles)} cycles" if study.template else "Nothing repeats"
        (drafts / PAGE).write_text(Markup("<!doctype html><h1>{}</h1>").format(found), "utf-8")
        if study.template:
            study.template.write(drafts)
            for name, rows in tables.items():
                lines = sheet_lines(row._asdict() for row in rows)  # type: ignore[attr-defined]
                (drafts / name).write_text("".join(lines), ENCODING, newline="")
