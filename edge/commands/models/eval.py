"""`edge eval`."""

import gc
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.api import evaluation
from edge.commands.flags.common import Delay, Json, ModelName, Rename, RuntimeName
from edge.commands.flags.hints import with_hints
from edge.display import printable
from engines.errors import InputError
from engines.items.evaluation.metrics import HitCounts, ItemScores
from engines.model_folder import is_ddskel
from engines.runtimes.selection import choose_runtime
from nodes.files.hints import Hints


@with_hints
def evaluate(
    paths: Annotated[list[Path], Argument(metavar="PATH…", help="Labelled recordings or folders.")],
    model: ModelName = "warehouse",
    rename: Rename = None,
    delay: Delay = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="ACTION", help="Score no segment of this; may repeat.")
    ] = None,
    runtime: RuntimeName = "auto",
    as_json: Json = False,
    *,
    hints: Hints,
) -> None:
    """Score the streamed actions and items against labels."""
    if is_ddskel(model):
        from edge.training.ddskel.evaluation import report_ddskel

        if hints.rotate:
            raise InputError("--rotate is for recordings, and DDSkel's data sets are upright")
        report_ddskel(paths, model, choose_runtime(runtime)[0], as_json, hints.finder)
        return
    gc.freeze()  # so that no collection walks the imported libraries again
    reading = hints.model_dump()
    scores = evaluation.evaluate(
        paths, model, rename=rename, delay=delay, ignore=ignore or (), runtime=runtime, **reading
    )
    print(json.dumps(dict(scores)) if as_json else "\n".join(map(printable, describe(scores))))


def describe(report: evaluation.Scores) -> list[str]:
    """Returns the scores as lines for a terminal."""
    actions = _describe_actions(report) if "accuracy" in report else []
    items = describe_items(report.item) if report.item else []
    return [*actions, "", *items] if actions and items else actions or items


def _describe_actions(report: evaluation.Scores) -> list[str]:
    headline = ("accuracy", "edit", "f1_10", "f1_25", "f1_50")
    lines = ["  ".join(f"{name} {report[name]:.1f}" for name in headline)]
    if "median" in (delay := report.delay):
        lines.append(
            f"a start is known {delay['median']:.2f} s after its labelled boundary (median; "
            f"p95 {delay['p95']:.2f} s), of which the model's delay is {delay['model']:.2f} s"
        )
    if errors := report["calibration_error"]:
        gaps = ", ".join(f"{error:.1f} points for {kind}" for kind, error in errors.items())
        lines.append(f"confidence is off by {gaps}; {report['unknown']:.1f}% of frames are unknown")
    lines += ["", f"{'action':24} labelled  found  count error  f1_50"]
    for action, count in report["counts"].items():
        error = f"{report['count_error'][action]:+.1f}%" if count["labelled"] else ""
        labelled, found, f1 = count.values()
        lines.append(f"{action:24} {labelled:8} {found:6} {error:>12} {f1:6.1f}")
    if not report["counts"]:
        lines = []
    if report["partial"]:
        lines += ["", f"{'partial label':24}    spans   kept"]
    for label, found in report["partial"].items():
        lines.append(f"{label:24} {found['spans']:8} {found['kept']:6}")
    return lines


def describe_items(scores: ItemScores) -> list[str]:
    """Returns the scores of items as lines for a terminal."""
    lines = _hit_table("items", {"all": scores, **scores["changes"]})
    if delay := scores["delay"]:
        lines.append(
            f"an item is known {delay['median']:.2f} s after its labelled time "
            f"(median; p95 {delay['p95']:.2f} s, at most {delay['max']:.2f} s)"
        )
    if count := scores["empty_clips"]["count"]:
        wrong = scores["empty_clips"]["with_item"]
        names = f" ({', '.join(wrong)})" if wrong else ""
        lines.append(f"clips with nothing taken that got an item: {len(wrong)} of {count}{names}")
    return [*lines, "", *_hit_table("clip", scores["clips"])]


def _hit_table(title: str, rows: Mapping[str, HitCounts]) -> list[str]:
    width = max(24, *map(len, rows))
    lines = [f"{title:{width}}  hits  misses  false  precision  recall     f1"]
    for name, row in rows.items():
        ratios = row["precision"], row["recall"], row["f1"]
        precision, recall, f1 = ("-" if ratio is None else f"{ratio:.1f}" for ratio in ratios)
        counts = f"{row['hits']:5} {row['misses']:7} {row['false']:6}"
        lines.append(f"{name:{width}} {counts} {precision:>10} {recall:>7} {f1:>6}")
    return lines
