"""The benchmark's rows as tables and as a plot."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from edge.bench.harness import Row

TITLES = {
    "latency": "From when a frame was due until its answer arrived, not counting the model's delay",
    "crowd": "The same, for ever more people",
    "camera": "The same, for a camera that sees one person",
    "video": "The same, for 720p H.264 streams at 30 frames a second, with one person in each",
    "station": "The same, for a station whose sensors all see each person; and fusing one frame",
    "step": "One model step",
    "window": "One answer, if a window of 512 frames is computed again",
    "kernels": "Preprocessing one 640 × 480 frame",
    "ddskel": "One 512 × 512 image through the paper-size DDSkel (random weights)",
    "command": "`edge run`: from the command to a first answer, and its share of a core when idle",
    "replay": "`edge replay` of a joints file, start-up included",
    "skipped": "Not measured",
}
HIDDEN = {"measure", "baselines", "stages_ms"}


def show(rows: Sequence[Row]) -> None:
    console = Console(highlight=False, markup=False, width=None if Console().is_terminal else 160)
    for key, value in rows[0].items():
        if value and key not in HIDDEN:
            parts = (f"{k} {v}" for k, v in value.items()) if isinstance(value, dict) else [value]
            console.print(f"{key}: {', '.join(map(str, parts))}")
    for measure, title in TITLES.items():
        own = [row for row in rows if row["measure"] == measure]
        _table(console, title, [line for row in own for line in _with_baselines(row)])
        stages = [
            {"model": row["model"], "runtime": row["runtime"]} | row["stages_ms"]
            for row in own
            if "stages_ms" in row
        ]
        _table(console, "Median milliseconds in each node and hop", stages)


def _with_baselines(row: Row) -> list[Row]:
    others = row.get("baselines", {}).items()
    return [
        row,
        *({"model": f"  in turns with it: {name} chain"} | spread for name, spread in others),
    ]


def _table(console: Console, title: str, rows: Sequence[Row]) -> None:
    keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in HIDDEN]
    table = Table(*(key.replace("_", " ") for key in keys), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(str(row.get(key, ""))) for key in keys))
    if rows:
        console.print(f"\n{title}", table)


def _crowd_name(row: Row) -> str:
    return f"{row['model']}, {row['runtime']}, {row['rate']:g} Hz" + ", work stream" * row["work"]


def latency_bars(rows: Sequence[Row]) -> dict[str, Row]:
    """The rows to plot, by label. Of two runs of one set-up, the one with baselines is kept."""
    bars: dict[str, Row] = {}
    for row in (row for row in rows if row["measure"] in ("latency", "camera")):
        pace = f"{row['rate']:g} Hz"
        label = f"{row.get('finder', row['model'])}, {row['runtime']}, {pace}"
        if "baselines" in row or label not in bars:
            bars[label] = row
        if row["measure"] == "latency":
            bars |= {f"{name} chain, {pace}": own for name, own in row.get("baselines", {}).items()}
    return bars


def plot(rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 4.5), layout="constrained")
    alone, crowd = figure.subplots(1, 2)
    bars = latency_bars(rows)
    for key, height in (("p99_ms", 0.7), ("p50_ms", 0.4)):
        alone.barh(list(bars), [bar[key] for bar in bars.values()], height, label=key[:3])
    alone.set(xscale="log", xlabel="ms from frame to answer", title="One person")
    alone.set_xlim(left=0.1)
    alone.invert_yaxis()
    crowds = (row for row in rows if row["measure"] == "crowd")
    for name, run in groupby(crowds, _crowd_name):
        people, p99 = zip(*((row["people"], row["p99_ms"]) for row in run), strict=True)
        crowd.loglog(people, p99, "o-", label=name)
    crowd.set(xlabel="people", ylabel="p99, ms", title="Many people")
    for axes in (alone, crowd):
        if axes.has_data():
            axes.legend(fontsize="x-small")
    figure.suptitle(f"{rows[0]['board'] or rows[0]['cpu']}, {rows[0]['cores']} cores")
    figure.savefig(path, dpi=80)
