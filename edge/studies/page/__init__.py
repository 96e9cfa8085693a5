"""study.html: one file that fetches nothing and runs no script."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from edge.report.page import text
from edge.report.page.assets import BASE_STYLE
from edge.report.rows import Elapsed
from edge.studies.figures.tables import StudyFigures
from edge.studies.findings import findings
from edge.studies.page import charts, sections
from edge.studies.pictures.gallery import Gallery, PictureStyle
from edge.studies.text import duration, signed
from nodes.files.labels.contents import video_start

HERE = Path(__file__).parent


def render(figures: StudyFigures, gallery: Gallery, pictures: PictureStyle) -> str:
    pages = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
    )
    starts = {track.source: video_start(track.t[0]) for track in reversed(figures.study.tracks)}

    def moment(t: float, source: str) -> str:
        """As a player shows it. Only a timeline of dates counts from its first row."""
        start = starts[source] if not 0 <= t < sections.MAX_PLAIN_T else 0
        return text.clock(Elapsed(t - start, 0)).removeprefix("+")

    pages.filters |= {
        f.__name__: f for f in (text.number, text.share, text.counted, duration, signed, moment)
    }
    pages.filters |= {"percent": lambda share: f"{100 * share:.2f}%"}
    light, dark = _console_themes()
    return pages.get_template("page.html").render(
        figures=figures,
        findings=findings(figures),
        sources=list(reversed(starts)),
        gallery=gallery,
        is_blurred=pictures == "blurred",
        light=light,
        dark=dark,
        **(sections.of(figures) | charts.of(figures) if figures.cycles else {}),
    )


def _console_themes() -> list[Markup]:
    """The declarations of the console's light and dark colours."""
    style = BASE_STYLE.read_text("utf-8")
    return list(map(Markup, re.findall(r"^:root\S* \{(.*?)\}", style, re.M | re.S)[:2]))
