"""The report as one HTML file that fetches nothing."""

import base64
import gzip
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from edge.report.figures import Figures
from edge.report.page import text
from edge.report.page.columns import layouts
from edge.report.page.tables import PageTable
from edge.report.page.timeline import HANDLED, timeline
from edge.report.rows import local
from edge.view.palette import colours

HERE = Path(__file__).parent
SCRIPTS = ("tables.js", "timeline.js")  # which become one module
MAX_HISTOGRAM_BARS = 30


def render(figures: Figures, title: str) -> str:
    pages = Environment(loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {
        name: getattr(text, name) for name in ("duration", "number", "share", "clock")
    }
    script = "".join((HERE / name).read_text("utf-8") for name in SCRIPTS)
    palette, sheets = colours(figures.spans.actions), figures.sheets()
    tables = {
        name: PageTable(each, sheets[name]) for name, each in layouts(figures, palette).items()
    }
    data = timeline(figures, palette)
    data["tables"] = {name: table.data() for name, table in tables.items() if table.rows}
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6)
    return pages.get_template("page.html").render(
        title=title,
        figures=figures,
        dates=[local(unix) for unix in figures.dates or ()],
        colours=palette,
        handled=HANDLED,
        cycles=_histogram(figures),
        tables=tables,
        data=base64.b64encode(packed).decode(),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _histogram(figures: Figures) -> list[dict[str, Any]]:
    """Bins the pick-to-place times. The last bar holds the outliers, which would flatten it."""
    cycles = figures.spans.rows["cycle"][figures.spans.rows["cycle"] >= 0]
    if not len(cycles):
        return []
    usual = max(np.percentile(cycles, 98, method="higher"), 1)
    widths = (step * 10.0**power for power in range(-1, 10) for step in (1, 2, 5))
    width = next(width for width in widths if usual / width < MAX_HISTOGRAM_BARS - 1)
    counts = np.bincount(np.minimum(cycles / width + 1e-6, usual // width + 1).astype(int))
    return [
        {
            "since": f"{bar * width:g}",
            "until": "" if bar > usual // width else f"{(bar + 1) * width:g}",
            "count": count,
            "height": count / counts.max(),
        }
        for bar, count in enumerate(counts.tolist())
    ]
