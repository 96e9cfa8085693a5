"""Trains the models of docs/accuracy-one-set.md, scores them, and writes the page.

python -m research.accuracy.one_set DATA
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from calibration.poses import Poses
from engines.dest.model import Model
from engines.spans import frame_spans
from research.accuracy import hardships
from research.accuracy.page import DOCS, SCORES, write_page
from research.accuracy.recipes import train
from research.accuracy.scoring import evaluated, takes_in

UW_IOM = ["--steps", "2000", "--refit"]
NETWORKS = {
    "TCN, causal": [],
    "TCN, offline": ["causal=false"],
    "Transformer, causal": ["temporal=transformer"],
    "Transformer, offline": ["temporal=transformer", "causal=false"],
    "MS-TCN, causal": ["network=ms-tcn", "refine_layers=5"],
}
SEEDS = range(3)
DELAYS = (0.2, 1.5)
PEOPLE = (2, 3, 5, 11)  # of whom a quarter, and at least one, are held out
RARE = ("pick_low", "place_low", "pick_high", "place_high", "reach_high")  # six times a person


def trainings(data: Path) -> Iterator[tuple[tuple, list]]:
    """Each model's name, and the arguments that train it."""
    uw_iom = data / "uw-iom/train"
    rename = ["--rename", data / "uw-iom/warehouse-actions.csv"]
    for seed in SEEDS:
        yield ("precog", seed), [data / "precog/train", "--seed", seed]
        for name, shape in NETWORKS.items():
            flags = [part for setting in shape for part in ("--shape", setting)]
            yield (name, seed), [uw_iom, *UW_IOM, "--delay", 0.7, "--seed", seed, *flags]
        for people in PEOPLE:
            some = np.roll(sorted(uw_iom.iterdir()), -4 * seed)[:people]
            yield ("people", people, seed), [*some, *rename, "--steps", 1000, "--seed", seed]
    for delay in DELAYS:
        yield ("delay", delay), [uw_iom, *UW_IOM, "--delay", delay]


def trained(job: tuple[tuple, list]) -> tuple[tuple, Model]:
    key, arguments = job
    return key, train("-".join(map(str, key)).replace(", ", "-").lower(), arguments)


def row(
    models: Sequence[Model], takes: Sequence[Poses], ignore: Sequence[str] = ()
) -> dict[str, Any]:
    reports = [evaluated(model, takes, hardships.turned, ignore).report() for model in models]
    means = {score: np.mean([report[score] for report in reports]) for score in SCORES}
    return means | {"each": [report["f1_50"] for report in reports]}


def by_examples(
    models: Mapping[tuple, Model], folder: Path, test: Sequence[Poses]
) -> Iterator[tuple[int, float, list[float]]]:
    """For each number of people: the rare actions' mean count of examples, and their mean F1@50."""
    for people in PEOPLE:
        own = [models["people", people, seed] for seed in SEEDS]
        counts = [evaluated(model, test).report()["counts"] for model in own]
        takes = (takes_in(folder / f"{n}.csv")[0] for m in own for n in m.card.training["data"])
        actions = [
            own[0].card.classes[s.action] for take in takes for s in frame_spans(take.action)
        ]
        examples = sum(map(actions.count, RARE)) / len(RARE) / len(own)
        each = [np.mean([found[action]["f1_50"] for action in RARE]) for found in counts]
        yield len(own[0].card.training["data"]), examples, each


def plot(delays: Mapping[float, dict[str, Any]], offline: dict[str, Any]) -> None:
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for score, name in (("f1_50", "F1@50"), ("edit", "edit")):
        (line,) = axes.plot(list(delays), [one[score] for one in delays.values()], "o-", label=name)
        axes.axhline(
            offline[score], color=line.get_color(), linestyle=":", label=f"{name}, offline"
        )
    axes.set(xlabel="the model's delay, seconds", ylabel="percent")
    axes.legend()
    figure.savefig(DOCS / "pictures/accuracy-delay.png", dpi=90)


def main(data: Path) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        models = dict(pool.map(trained, trainings(data)))
    test, precog = takes_in(data / "uw-iom/test"), takes_in(data / "precog/test")
    networks = {name: row([models[name, seed] for seed in SEEDS], test) for name in NETWORKS}
    at_delay = {delay: models["delay", delay] for delay in DELAYS} | {0.7: models["TCN, causal", 0]}
    plot({d: row([at_delay[d]], test) for d in sorted(at_delay)}, networks["TCN, offline"])

    write_page(
        "one_set.md.jinja",
        "accuracy-one-set.md",
        format=models["precog", 0].card.format,
        networks=networks,
        precog=row([models["precog", seed] for seed in SEEDS], precog, ["idle"]),
        precog_card=models["precog", 0].card,
        examples=by_examples(models, data / "uw-iom/train", test),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
