"""`edge reproduce`: a table of the DeST paper, for someone who has its data."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from edge.commands.flags.common import Json
from engines.dest.evaluation.published import BENCHMARKS, PAPER
from engines.dest.evaluation.published.benchmark import SCORES, Benchmark, Split
from engines.dest.shape import Shape
from engines.errors import InputError
from engines.extras import extra

log = logging.getLogger(__name__)

# The paper's model is the transformer; each word changes one setting of it.
VARIANTS: dict[str, dict[str, object]] = {
    "transformer": {},
    "tcn": {"temporal": "tcn"},
    "summation": {"interaction": "summation"},
    "no-sub-features": {"sub_features": False},
    "shared": {"joint_weights": "shared"},
    "average": {"transform": "average"},
    "max": {"transform": "max"},
}


def reproduce(
    name: Annotated[str, Argument(metavar="BENCHMARK", help=f"{', '.join(BENCHMARKS)}.")],
    folder: Annotated[Path, Argument(metavar="PATH", help="The data set, as it is published.")],
    variants: Annotated[
        list[str] | None,
        Option(
            "--variant",
            metavar="WORD[+WORD]",
            help=f"A row, of {', '.join(VARIANTS)}; may repeat. Default: tcn, then transformer.",
        ),
    ] = None,
    split: Annotated[int | None, Option(min=1, help="Only this fold of MCFS's five.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Default: the paper's.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    as_json: Json = False,
) -> None:
    """Train and score DeST as its paper does, on one of the paper's data sets."""
    if not (benchmark := BENCHMARKS.get(name)):
        raise InputError(f"{name!r} is no benchmark; choose one of {', '.join(BENCHMARKS)}")
    shapes = {variant: _shape(variant) for variant in variants or PAPER}
    with extra("train"):
        from engines.dest.evaluation.published.experiment import Experiment

    splits = _read(benchmark, folder)
    if split and split > len(splits):
        raise InputError(f"--split {split}: {name} has {len(splits)}; leave it out")
    whole, epochs = not split or len(splits) == 1, epochs or benchmark.recipe.epochs
    if not as_json:
        print(f"{'':32}" + "".join(f"{score:>10}" for score in SCORES), flush=True)
    for variant, shape in shapes.items():
        rows = []
        for number in [split] if split else range(1, len(splits) + 1):
            experiment = Experiment(benchmark, splits[number - 1], shape, seed)
            for epoch, loss in enumerate(experiment.train(epochs), 1):
                log.info(
                    "%s, split %d: epoch %d of %d, loss %.3f", variant, number, epoch, epochs, loss
                )
            rows.append(experiment.score())
            _show(variant, f"split {number}", rows[-1], as_json)
        if len(rows) > 1:
            mean = {score: round(fmean(row[score] for row in rows), 2) for score in SCORES}
            _show(variant, "mean", mean, as_json)
        if whole and variant in PAPER:
            _show(variant, "paper", dict(zip(SCORES, PAPER[variant][name], strict=True)), as_json)


def _shape(variant: str) -> Shape:
    settings: dict[str, object] = {"temporal": "transformer", "causal": False}
    for word in variant.split("+"):
        if word not in VARIANTS:
            raise InputError(f"--variant {variant}: join some of {', '.join(VARIANTS)} with +")
        settings |= VARIANTS[word]
    return Shape.model_validate(settings)


def _read(benchmark: Benchmark, folder: Path) -> list[Split]:
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give the one that holds the data set")
    splits = benchmark.read(folder)
    train, test = map(len, splits[0])
    log.info("%s: %d recordings to train on, and %d to test", folder, train, test)
    if train + test != benchmark.recordings:
        log.warning("the paper has %d recordings, not %d", benchmark.recordings, train + test)
    return splits


def _show(variant: str, row: str, scores: Mapping[str, float], as_json: bool) -> None:
    text = f"{variant + ', ' + row:32}" + "".join(f"{scores[score]:10.1f}" for score in SCORES)
    print(json.dumps({"variant": variant, "row": row, **scores}) if as_json else text, flush=True)
