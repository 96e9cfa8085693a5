"""The report as one HTML file that fetches nothing."""

import base64
import gzip
import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from calibration.angles import ANGLES
from edge.report.page import charts, text
from edge.report.page.assets import read_assets
from edge.report.page.columns import OUTCOMES, layouts
from edge.report.page.findings import findings, is_behind
from edge.report.page.tables import pack_table
from edge.report.page.timeline import HANDLED, timeline
from edge.report.rows import local
from edge.report.summary import WELL_COVERED, Summary
from edge.view.palette import USUAL, colours
from edge.view.words import as_words

TEMPLATES = Path(__file__).parent / "templates"
FILTERS = (
    as_words, text.counted, text.duration, text.listed, text.moment, text.number,
    text.percent, text.share, charts.time_shares,
)  # fmt: skip


def render(summary: Summary, site: str) -> str:
    """Returns the page. `site` names where its figures come from."""
    pages = _templates()
    figures, palette = summary.figures, colours(summary.figures.spans.actions)
    wording = text.Wording([*USUAL, *ANGLES, *figures.spans.actions])
    tables = _tables(summary, wording)

    output = charts.output_charts(summary)
    draw: Any = pages.get_template("charts.html").module
    data = timeline(figures, palette) | {"tables": tables, "charts": list(map(draw.bars, output))}
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6)
    dates = [local(unix) for unix in figures.dates or ()]
    return pages.get_template("page.html").render(
        site=site,
        tables=tables,
        summary=summary,
        figures=figures,
        period=dates and f"{text.period(*dates)} {dates[1].tzname()}",
        well_covered=WELL_COVERED,
        findings=findings(summary, wording),
        output=output,
        trends=charts.trends(summary),
        action_shares=charts.action_shares(figures, palette),
        histogram=charts.histogram(figures),
        colours=palette,
        handled=HANDLED,
        data=base64.b64encode(packed).decode(),
    )


@cache
def _templates() -> Environment:
    pages = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {function.__name__: function for function in FILTERS}
    pages.tests["behind"] = is_behind
    pages.globals |= {"assets": read_assets(), "outcomes": OUTCOMES}
    return pages


def _tables(summary: Summary, wording: text.Wording) -> dict[str, Any]:
    """Packs the tables that have a row."""
    figures, sheets = summary.figures, summary.sheets()
    sheets["coverage"] = figures.sources
    packed = {
        name: pack_table(layout, sheets[name], figures.since)
        for name, layout in layouts(figures, wording).items()
    }
    return {name: table for name, table in packed.items() if table}
