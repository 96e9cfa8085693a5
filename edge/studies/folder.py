"""Writes a study's folder: the page, the CSV files and the template."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from edge.report.sheets import ENCODING, sheet_lines
from edge.studies import summary
from edge.studies.figures.tables import ROW_TYPES, StudyFigures
from edge.studies.page import render
from edge.studies.pictures.gallery import PictureStyle, make_gallery
from engines.disk.atomic import replacing_files
from engines.disk.private import private_opener
from engines.work.templates import template
from nodes.files.hints import Hints

PAGE = "study.html"
FILES = (PAGE, template.FILE, summary.FILE, *(f"{name}.csv" for name in ROW_TYPES))


def write_figures(
    figures: StudyFigures,
    folder: Path,
    videos: Mapping[str, Path],
    *,
    hints: Hints | None = None,
    pictures: PictureStyle = "blurred",
    is_found: bool = False,
) -> None:
    """Replaces all of an earlier study's files, or none. Raises OSError.

    `videos` has the recording of each source that may have pictures, and `hints` says how those
    were read. A template that `is_found` holds nobody's edits, so a later study may discard it.
    """
    page = render(figures, make_gallery(figures, videos, hints or Hints(), pictures), pictures)
    with replacing_files(folder, stale=FILES) as drafts:
        _write(drafts / PAGE, [page])
        if not (found := figures.study.template):
            return
        found.write(drafts)  # as the umask says, since a service's user must read it
        about = summary.StudySummary(
            stack=figures.stack,
            step_starts=[step.start for step in found.steps],
            found_template=summary.template_digest(drafts) if is_found else None,
        )
        _write(drafts / summary.FILE, [about.model_dump_json()])
        for name, row_type in ROW_TYPES.items():
            lines = sheet_lines((row._asdict() for row in getattr(figures, name)), row_type._fields)
            _write(drafts / f"{name}.csv", lines, ENCODING)


def _write(path: Path, lines: Iterable[str], encoding: str = "utf-8") -> None:
    with open(
        path, "x", encoding=encoding, errors="replace", newline="", opener=private_opener
    ) as file:
        file.writelines(lines)
