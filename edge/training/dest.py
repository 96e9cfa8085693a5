"""The steps from labelled recordings to an action model's folder."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pydantic import ValidationError

from calibration.poses import HAND_JOINTS, Poses
from edge.training import adding, dataset
from edge.training.confusion import draw_confusion
from edge.training.dataset import Takes
from edge.training.evaluation import Evaluation
from edge.training.fit import TrainingRun, validate
from edge.training.options import DEFAULT_MINUTES, DEFAULT_STEPS, TrainingOptions, TrainingProgress
from engines.dest.card import BODY, FORMAT, Bone, Card
from engines.dest.model import GRAPH, Model
from engines.dest.network import Network
from engines.dest.shape import Shape
from engines.dest.training import hyperparameters
from engines.dest.training.batches import Recipe
from engines.dest.training.export import save_model
from engines.dest.training.trainer import isolated_torch
from engines.disk.atomic import replacing_files
from engines.errors import InputError
from engines.model_folder import prepare_out
from nodes.files.hints import Hints

log = logging.getLogger(__name__)

DEFAULT_SHAPE = {"channels": 48, "layers": 5, "refine_layers": 3, "blocks": 2}  # 279-step window

T = TypeVar("T")


def train_dest(
    paths: Sequence[Path],
    options: TrainingOptions,
    hints: Hints,
    command: str,
    progress: Callable[[TrainingProgress], object] | None,
) -> Card:
    """Trains a model, validates it, writes its folder, and returns its card."""
    base, shape = _open_base(options), _parse_shape(options.shape)
    rename, sets = dataset.read_renaming(options.rename), dataset.data_sets(paths)
    shares, credit = _per_set(sets, "share", options.share), options.credit
    takes = dataset.read_takes(paths, hints, base.card.rate if base else None)
    if options.unlabelled or not options.add_to:
        takes = dataset.fill_gaps(takes, options.unlabelled)
    card = _plan_card(takes, rename, base, shape, options)
    can_hold_out = not options.add_to or adding.can_hold_out(takes)
    learn, held = dataset.hold_out(takes, options.validation) if can_hold_out else (takes, [])
    provenance: dict[str, Any] = {
        "data": _take_names(takes if options.refit else learn, sets),
        "validation": _take_names(held, sets),
        "credit": _per_set(sets, "credit", credit) if len(credit) > 1 else "".join(credit),
        "from": base and base.card.model_dump(include={"name", "training"}),
        "command": command,
    }
    prepare_out(options.out, for_ddskel=False)

    teacher = base if options.add_to else None
    run = TrainingRun(
        card,
        _recipe(options),
        base,
        options.out,
        rename,
        shares,
        teacher,
        progress,
        options.workers,
    )
    with isolated_torch():
        trainer = run.train(learn)
        card, evaluation = _score(trainer.network, run, takes, held)
        provenance["steps"] = trainer.done
        if refit := options.refit and bool(held):
            trainer = run.refit(takes, trainer)
            provenance["steps"] += trainer.done
        card = card.model_copy(update={"training": provenance})
        with replacing_files(options.out, stale=[GRAPH]) as drafts:
            save_model(trainer.network, card, drafts)
            draw_confusion(evaluation.confusion, drafts / "confusion.png")
    run.delete_checkpoints()
    whom = "those held out" if held else "the examples that it learned, which flatter it"
    when = ", before the refit" if refit else ""
    log.info("wrote %s, with confusion.png. On %s%s:", options.out, whom, when)
    return card


def _open_base(options: TrainingOptions) -> Model | None:
    """Opens the model to start from, if any, and refuses the options that it already fixes."""
    if options.from_ and options.add_to:
        raise InputError("--add-to keeps a model's actions, and --from drops them: give only one")
    if not (name := options.from_ or options.add_to):
        return None
    has_delay = options.add_to and options.delay is not None
    for flag, given in {
        "joints": options.joints,
        "shape": options.shape,
        "delay": has_delay,
    }.items():
        if given:
            raise InputError(f"{name} keeps its {flag}: leave out --{flag}")
    base = Model.open(name)
    if options.add_to and base.card.shape.pytorch_only:
        raise InputError(f"--add-to needs a model that can run, and {name} can only be scored")
    return base


def _parse_shape(settings: Mapping[str, object]) -> Shape:
    try:
        shape = Shape.model_validate({**DEFAULT_SHAPE, **settings})
    except ValidationError as error:
        fault, keys = error.errors()[0], ", ".join(Shape.model_fields)
        raise InputError(
            f"--shape {fault['loc'][0]}: {fault['msg']}. Write KEY=VALUE; the keys are {keys}"
        ) from error
    if shape.features:
        raise InputError("--shape features is for `edge reproduce`: leave it out")
    return shape


def _per_set(sets: Sequence[str], flag: str, values: Sequence[T]) -> dict[str, T]:
    """Pairs the values of a repeated flag with the data sets, in order."""
    if values and len(values) != len(sets):
        raise InputError(
            f"give one --{flag} for each data set, in this order: "
            f"{', '.join(name or 'the other recordings' for name in sets)}"
        )
    return dict(zip(sets, values, strict=False))


def _take_names(takes: Takes, sets: Sequence[str]) -> list[str]:
    return [str(Path(take.set, take.name)) if len(sets) > 1 else take.name for take in takes]


def _plan_card(
    takes: Takes,
    rename: Mapping[str, str],
    base: Model | None,
    shape: Shape,
    options: TrainingOptions,
) -> Card:
    """Chooses the new model's classes, joints, rate and delay."""
    name, poses = options.out.absolute().name, [take.poses for take in takes]
    known = base.card.classes if base and options.add_to else None
    classes = dataset.review_labels(takes, rename, known)
    if base:
        for take in poses:
            base.card.check_joints(take, "a recording")
        if options.add_to:
            return adding.extended_card(base.card, name, classes, poses)
    sets = ([take.poses for take in own] for own in dataset.by_set(takes).values())
    rate, delay = min(map(hyperparameters.choose_rate_and_delay, sets))
    layout = _layout(poses, options.joints) if options.joints else BODY
    if base:
        rate, shape, layout = base.card.rate, base.card.shape, base.card.layout
        if dropped := sorted({*base.card.actions} - {*classes.values()}):
            log.warning(
                "the new model will not know %s; to keep them, use --add-to in place of --from",
                ", ".join(dropped),
            )
    delay = delay if options.delay is None else options.delay
    version = base.card.format if base else FORMAT  # its weights fit only its own features
    card = Card(
        format=version,
        name=name,
        layout=layout,
        classes=classes,
        hand_actions=hyperparameters.hand_actions(poses, classes.values()) if version >= 2 else (),
        leg_postures=hyperparameters.leg_postures(poses, classes) if version >= 2 else (),
        rate=rate,
        shape=shape,
        decoding=hyperparameters.decoding_for(delay if shape.causal else 0, rate),
    )
    log.info("%g steps a second, a delay of %.2f s, %d joints", rate, card.delay, len(layout))
    return card


def _layout(takes: Sequence[Poses], joints: Sequence[str]) -> tuple[Bone, ...]:
    """Returns the body with these joints added. A camera's hands are no part of `all`."""
    tips = [name for name in HAND_JOINTS if name.endswith("_tip")]
    names = [each for name in joints for each in (tips if name == "fingertips" else [name])]
    return hyperparameters.extended_layout([take.with_hand_joints(names) for take in takes], names)


def _recipe(options: TrainingOptions) -> Recipe:
    limits: tuple[float, float] = options.steps or math.inf, options.minutes or math.inf
    if not options.steps and not options.minutes:
        limits = adding.DEFAULT_LIMITS if options.add_to else (DEFAULT_STEPS, DEFAULT_MINUTES)
    simulated = options.simulated or (adding.REHEARSAL_SHARE if options.add_to else 0)
    return Recipe(*limits, simulated=simulated, seed=options.seed)


def _score(
    network: Network, run: TrainingRun, takes: Takes, held: Takes
) -> tuple[Card, Evaluation]:
    """Scores the network on the `held` takes, or else on all. The card returned has the scores."""
    card, comparison = run.card, {}
    with TemporaryDirectory(prefix="edge-train-") as draft:
        model = save_model(network, card, Path(draft))
        if run.teacher:
            evaluation, changes = adding.compare(run.teacher, model, held or takes, run.rename)
            comparison = {"changes": changes}
        else:
            brief = hyperparameters.brief_lengths([take.poses for take in takes], card)
            card, evaluation = validate(model, held or takes, brief, run.rename, tune=bool(held))
    return card.model_copy(update={"scores": evaluation.report() | comparison}), evaluation
