"""`edge eval`."""

import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from calibration.poses import Poses
from edge.commands.flags.common import Delay, Json, ModelName, Rename, RuntimeName
from edge.commands.flags.hints import with_hints
from edge.display import printable
from edge.training.renaming import read_renaming
from engines.dest.card import Card
from engines.dest.evaluation.streaming import Evaluation
from engines.dest.model import Model
from engines.errors import InputError
from engines.model_folder import is_ddskel
from engines.runtimes.selection import choose_runtime
from nodes.capture.takes import Hints, find_takes, read_poses

log = logging.getLogger(__name__)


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
    """Score a model's streamed result against labels."""
    if is_ddskel(model):
        from edge.training.ddskel_evaluation import report_ddskel

        report_ddskel(paths, model, choose_runtime(runtime)[0], as_json, hints.finder)
        return
    chosen, names = Model.open(model).with_delay(delay), read_renaming(rename)
    takes = find_takes(paths)
    evaluation = Evaluation(chosen, choose_runtime(runtime, chosen)[0], names, ignore or ())
    for take in takes:
        scored = evaluation.scored
        poses = read_poses(take, hints, model_rate=chosen.card.rate)
        evaluation.add(_with_joints(poses, chosen.card, take))
        if evaluation.scored == scored and len(takes) > 1:
            log.warning("%s has no labelled frame to score", take)
    if not evaluation.scored:
        raise InputError(
            f"{paths[0]}: nothing is labelled; add an `action` column, or a NAME.labels.csv"
        )

    known = {names.get(action, action) for action in chosen.card.outcomes}
    if strangers := sorted(set(evaluation.board.labelled) - known):
        log.warning("the model never says %s; --rename maps labels to its actions", strangers)
    show_scores(evaluation.report() | {"recordings": len(takes)}, as_json)


def _with_joints(chunks: Iterable[Poses], card: Card, take: Path) -> Iterator[Poses]:
    for poses in chunks:
        card.check_joints(poses, str(take))
        yield poses


def show_scores(report: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(report) if as_json else "\n".join(map(printable, describe(report))))


def describe(report: dict[str, Any]) -> list[str]:
    scores = ("accuracy", "edit", "f1_10", "f1_25", "f1_50")
    lines = ["  ".join(f"{name} {report[name]:.1f}" for name in scores)]
    delay = report["delay"]
    if "median" in delay:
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
