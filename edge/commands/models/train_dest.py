"""`edge train dest`."""

import logging
import math
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

from pydantic import ValidationError
from typer import Argument, Option

from edge.commands.flags.common import Json, Rename
from edge.commands.flags.hints import with_hints
from edge.commands.models.eval import show_scores
from edge.display import printable
from edge.training import adding
from edge.training.dataset import (
    LabelledTake,
    by_set,
    data_sets,
    fill_gaps,
    hold_out,
    read_takes,
    review_labels,
)
from edge.training.renaming import read_renaming
from engines.dest.card import BODY, FORMAT, Card
from engines.dest.model import GRAPH, Model
from engines.dest.shape import Shape
from engines.dest.training.hyperparameters import (
    brief_lengths,
    choose_pace,
    decoding_for,
    grown_layout,
    hand_actions,
)
from engines.disk.atomic import replacing_files
from engines.errors import InputError
from engines.extras import extra
from engines.model_folder import prepare_out
from nodes.capture.takes import Hints

log = logging.getLogger(__name__)

STEPS, MINUTES = 2000, 10.0
SMALL = {"channels": 48, "layers": 5, "refine_layers": 3, "blocks": 2}  # a window of 279 steps
RARELY = "Rarely needed"

T = TypeVar("T")


@with_hints
def train_dest(
    paths: Annotated[list[Path], Argument(metavar="PATH…", help="Labelled recordings or folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    rename: Rename = None,
    minutes: Annotated[
        float | None,
        Option(
            min=0.01,
            help=f"Train for this long. Default: {STEPS} steps, within {MINUTES:.0f} minutes.",
        ),
    ] = None,
    add_to: Annotated[
        str | None,
        Option(metavar="MODEL", help="Keep all this model's actions, and learn yours as well."),
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Start from this model, and learn only yours."),
    ] = None,
    joints: Annotated[
        str | None, Option(metavar="NAME,…|all", help="Use these joints beside the standard body.")
    ] = None,
    delay: Annotated[
        float | None,
        Option(metavar="S", min=0, max=5, help="The wait for a boundary. Default: from the data."),
    ] = None,
    unlabelled: Annotated[
        str | None,
        Option(
            metavar="ACTION|skip",
            help="What gaps between labels are learned as. Default: from the data.",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    as_json: Json = False,
    steps: Annotated[
        int | None,
        Option(min=1, rich_help_panel=RARELY, help="Train for this many steps, repeatably."),
    ] = None,
    validation: Annotated[
        float,
        Option(min=0.05, max=0.5, rich_help_panel=RARELY, help="The share of people to hold out."),
    ] = 0.25,
    refit: Annotated[
        bool,
        Option("--refit", rich_help_panel=RARELY, help="After validating, go on with everyone."),
    ] = False,
    simulated: Annotated[
        float,
        Option(
            min=0,
            max=0.9,
            rich_help_panel=RARELY,
            help="The simulated worker's share of training, for warehouse's actions.",
        ),
    ] = 0,
    shape: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE",
            rich_help_panel=RARELY,
            help="A setting of the network; may repeat.",
        ),
    ] = None,
    share: Annotated[
        list[float] | None,
        Option(
            metavar="N",
            min=0.001,
            max=1e6,
            rich_help_panel=RARELY,
            help="A folder's weight in training; give one for each. Default: from its length.",
        ),
    ] = None,
    credit: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT",
            rich_help_panel=RARELY,
            help="Whose data this is, and its terms, for the card; once, or for each folder.",
        ),
    ] = None,
    *,
    hints: Hints,
) -> None:
    """Teach a model your own actions. Run it again to resume after a stop."""
    with extra("train"):
        from edge.training.confusion import draw_confusion
        from edge.training.fit import TrainingRun, validate
        from engines.dest.training.batches import Recipe
        from engines.dest.training.export import save_model

    base = _base(start, add_to, joints=joints, shape=shape, delay=add_to and delay is not None)
    kept = base if add_to else None
    network, names, sets = _shape(shape or []), read_renaming(rename), data_sets(paths)
    shares, credits = _for_each(sets, "share", share), credit or []
    takes = read_takes(paths, hints, base.card.rate if base else None)
    if unlabelled or not kept:
        takes = fill_gaps(takes, unlabelled)
    poses = [take.poses for take in takes]
    classes = review_labels(takes, names, kept.card.classes if kept else None)
    if base:
        for take in poses:
            base.card.check_joints(take, "a recording")
    if kept:
        card = adding.extended(kept.card, out.absolute().name, classes, poses)
    else:
        card = _plan(out.absolute().name, classes, takes, base, network, joints, delay)
    spare = not kept or adding.can_spare_some(takes)
    learn, held = hold_out(takes, validation) if spare else (takes, [])
    training: dict[str, Any] = {
        "data": _names(takes if refit else learn, sets),
        "validation": _names(held, sets),
        "credit": _for_each(sets, "credit", credits) if credits[1:] else "".join(credits),
        "from": base and base.card.model_dump(include={"name", "training"}),
        "command": shlex.join(["edge", *sys.argv[1:]]),
    }
    prepare_out(out, for_ddskel=False)

    usual = (adding.STEPS, adding.MINUTES) if kept else (STEPS, MINUTES)
    limits = (steps or math.inf, minutes or math.inf) if steps or minutes else usual
    recipe = Recipe(*limits, simulated=simulated or (adding.REHEARSED if kept else 0), seed=seed)
    fit = TrainingRun(card, recipe, base, out, names, shares, adding=bool(kept))
    trainer = fit.train(learn)
    with TemporaryDirectory(prefix="edge-train-") as draft:
        model = save_model(trainer.network, card, Path(draft))
        if kept:
            evaluation, changes = adding.compare(kept, model, held or takes, names)
        else:
            brief = brief_lengths(poses, card)
            card, evaluation = validate(model, held or takes, brief, names, tune=bool(held))
    training["steps"] = trainer.done
    if refit and held:
        trainer = fit.refit(takes, trainer)
        training["steps"] += trainer.done

    scores = evaluation.report() | ({"changes": changes} if kept else {})
    card = card.model_copy(update={"training": training, "scores": scores})
    with replacing_files(out, stale=[GRAPH]) as drafts:
        save_model(trainer.network, card, drafts)
        draw_confusion(evaluation.confusion, drafts / "confusion.png")
    fit.clear()
    whom = "those held out" if held else "the examples that it learned, which flatter it"
    log.info(
        "wrote %s, with confusion.png. On %s%s:",
        out,
        whom,
        ", before the refit" * (refit and bool(held)),
    )
    if kept and not as_json:
        print("\n".join(map(printable, adding.table(changes))))
    else:
        show_scores(scores, as_json)


def _base(start: str | None, add_to: str | None, **given: object) -> Model | None:
    """The model to begin with, which settles whatever is `given`."""
    if start and add_to:
        raise InputError("--add-to keeps a model's actions, and --from drops them: give only one")
    if not (name := start or add_to):
        return None
    if flag := next((flag for flag, value in given.items() if value), None):
        raise InputError(f"{name} keeps its {flag}: leave out --{flag}")
    base = Model.open(name)
    if add_to and base.card.shape.pytorch_only:
        raise InputError(f"--add-to needs a model that can run, and {name} can only be scored")
    return base


def _for_each(sets: Sequence[str], flag: str, values: Sequence[T] | None) -> dict[str, T]:
    if values and len(values) != len(sets):
        raise InputError(
            f"give one --{flag} for each data set, in this order: "
            f"{', '.join(name or 'the other recordings' for name in sets)}"
        )
    return dict(zip(sets, values or (), strict=False))


def _names(takes: Sequence[LabelledTake], sets: Sequence[str]) -> list[str]:
    return [str(Path(take.set, take.name)) if sets[1:] else take.name for take in takes]


def _shape(settings: Sequence[str]) -> Shape:
    try:
        return Shape.model_validate(
            SMALL | dict(setting.partition("=")[::2] for setting in settings)
        )
    except ValidationError as error:
        fault, keys = error.errors()[0], ", ".join(Shape.model_fields)
        raise InputError(
            f"--shape {fault['loc'][0]}: {fault['msg']}. Write KEY=VALUE; the keys are {keys}"
        ) from error


def _plan(
    name: str,
    classes: dict[str, str],
    takes: Sequence[LabelledTake],
    base: Model | None,
    shape: Shape,
    joints: str | None,
    delay: float | None,
) -> Card:
    poses = [take.poses for take in takes]
    rate, usual = min(choose_pace([take.poses for take in own]) for own in by_set(takes).values())
    layout = grown_layout(poses, [name.strip() for name in joints.split(",")]) if joints else BODY
    if base:
        rate, shape, layout = base.card.rate, base.card.shape, base.card.layout
        if dropped := sorted({*base.card.actions} - {*classes.values()}):
            log.warning(
                "the new model will not know %s; to keep them, use --add-to in place of --from",
                ", ".join(dropped),
            )
    if shape.features:
        raise InputError("--shape features is for `edge reproduce`: leave it out")
    decoding = decoding_for(usual if delay is None else delay, rate)
    version = base.card.format if base else FORMAT  # its weights fit only its own features
    card = Card(
        format=version,
        name=name,
        layout=layout,
        classes=classes,
        hand_actions=hand_actions(poses, {*classes.values()}) if version >= 2 else (),
        rate=rate,
        shape=shape,
        decoding=decoding if shape.causal else decoding_for(0, rate),
    )
    log.info("%g steps a second, a delay of %.2f s, %d joints", rate, card.delay, len(layout))
    return card
