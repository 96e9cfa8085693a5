"""`edge.train`: teaches a model a site's own actions."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edge.api.arguments import HintArguments, PathArg, as_hints, as_model_name, as_path, as_paths
from edge.api.evaluation import Scores, as_texts
from edge.options import option_errors
from edge.training.adding import ScoreChange
from edge.training.options import TrainingOptions, TrainingProgress
from engines.errors import InputError
from engines.extras import extra
from nodes.files.hints import Hints

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["TrainedModel", "TrainingProgress", "train"]


@dataclass(frozen=True)
class TrainedModel:
    """What `edge.train` made. It stands for its folder wherever a model or a path is taken.

    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> model = edge.train("take.csv", out="my-model", steps=2, shape={"layers": 2})
    >>> model.folder.name, "walk" in model.actions
    ('my-model', True)
    """

    folder: Path
    actions: list[str]
    held_out: list[str]  # the takes that `scores` are of; if none, they are of the training data
    scores: Scores = field(repr=False)
    changes: dict[str, ScoreChange] = field(repr=False)  # with `add_to`: F1@50 before and after

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    paths: PathArg | Iterable[PathArg],
    out: PathArg,
    *,
    rename: PathArg | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    add_to: PathArg | None = None,
    from_: PathArg | None = None,
    joints: str | Iterable[str] = (),
    delay: float | None = None,
    unlabelled: str | None = None,
    seed: int = 0,
    validation: float = 0.25,
    refit: bool = False,
    simulated: float = 0,
    shape: Mapping[str, object] | None = None,
    share: Sequence[float] = (),
    credit: str | Iterable[str] = (),
    workers: int = 0,
    command: str | None = None,
    progress: Callable[[TrainingProgress], object] | None = None,
    **hints: Unpack[HintArguments],
) -> TrainedModel:
    """Trains an action model on labelled recordings, as `edge train dest` does.

    It needs the `train` extra. After a stop, the same call resumes from a checkpoint in `out`.
    Trainings in several threads take turns, since PyTorch has one random generator.

    Args:
        paths: Labelled recordings, or folders of them. Each folder is a data set.
        out: The model folder to write.
        rename: A CSV file with columns `from` and `to`, which gives labels new names.
        minutes: How long to train. By default 2,000 steps, or 10 minutes if that is less.
        steps: How many steps to train for. Only a count of steps repeats exactly.
        add_to: A model that keeps all its actions, and learns yours as well.
        from_: A model to start from, which then knows only your actions.
        joints: Joints to use beside the standard body, or `"all"`.
        delay: The wait for a boundary, in seconds. By default it is chosen from the data.
        unlabelled: The action that gaps between labels are learned as, or `"skip"`.
        seed: Chooses the first weights and the training samples.
        validation: The share of people to hold out.
        refit: Whether to go on training with everyone after validating.
        simulated: The simulated worker's share of the training, for `warehouse`'s actions.
        shape: Settings of the network, such as `{"channels": 64}`.
        share: Each data set's weight in training. By default it follows from its length.
        credit: Whose data this is and its terms, for the card: once, or for each data set.
        workers: Processes to fork, which make the batches on other cores. The model is the same.
            A fork can hang in a program that has other threads, so by default there is none.
        command: How the card says that it was made. By default, the equivalent command line.
        progress: Called after each tenth of the training, at least every 10 s, and at its end.
            An exception that it raises stops the training, and reaches the caller.
        **hints: How to read the recordings, such as `up="y"` or `units="mm"`.

    Raises:
        InputError: An argument, a recording or its labels are wrong.

    A useful model needs more people and far more steps than this:

    >>> edge.sample_joints(seconds=30).to_csv("take.csv", index=False)
    >>> reports = []
    >>> model = edge.train("take.csv", out="my-model", steps=2, progress=reports.append)
    >>> [report.fraction for report in reports]
    [0.5, 1.0]
    >>> edge.evaluate("take.csv", model=model).recordings
    1
    """
    given, reading = as_paths(paths, "paths"), as_hints(hints)
    if progress is not None and not callable(progress):
        raise InputError(f"progress: give a function of one argument, not {progress!r}")
    arguments = {
        "out": as_path(out, "out"),
        "rename": None if rename is None else as_path(rename, "rename"),
        "minutes": minutes,
        "steps": steps,
        "add_to": as_model_name(add_to),
        "from_": as_model_name(from_),
        "joints": [n.strip() for text in as_texts(joints, "joints") for n in text.split(",")],
        "delay": delay,
        "unlabelled": unlabelled,
        "seed": seed,
        "validation": validation,
        "refit": refit,
        "simulated": simulated,
        "shape": shape or {},
        "share": share,
        "credit": as_texts(credit, "credit"),
        "workers": workers,
    }
    with option_errors():
        options = TrainingOptions.model_validate(arguments)
    with extra("train"):
        from edge.training.dest import train_dest

    command = str(command or _command_line(given, options, reading))
    card = train_dest(given, options, reading, command, progress)
    scores = dict(card.scores)
    changes, held_out = scores.pop("changes", {}), card.training["validation"]
    return TrainedModel(options.out.absolute(), card.actions, held_out, Scores(**scores), changes)


def _command_line(paths: Sequence[Path], options: TrainingOptions, hints: Hints) -> str:
    """Returns the `edge train dest` command that trains the same model."""
    flags = options.model_dump(exclude_none=True) | hints.model_dump(exclude_none=True)
    flags["joints"] = [",".join(options.joints)] if options.joints else []
    flags["shape"] = [f"{key}={value}" for key, value in options.shape.items()]
    words = ["edge", "train", "dest", *map(str, paths)]
    if flags.pop("refit"):
        words.append("--refit")
    for name, given in flags.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        words += (f"{flag}={value}" for value in (given if isinstance(given, list) else [given]))
    return shlex.join(words)
