"""What a benchmark consists of, and what the readers of its files share."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engines.errors import InputError

SCORES = ("f1_10", "f1_25", "f1_50", "edit", "accuracy")  # the columns of the paper's tables


class BenchmarkClip(NamedTuple):
    """One recording's inputs and labels."""

    name: str
    inputs: NDArray[np.float32]  # (frames, joints, features)
    actions: NDArray[np.str_]  # (frames,)


class Split(NamedTuple):
    """The recordings to train on, and those to score."""

    train: Sequence[BenchmarkClip]
    test: Sequence[BenchmarkClip]


class BenchmarkRecipe(NamedTuple):
    """The paper's training settings for one benchmark."""

    epochs: int
    batch: int  # recordings
    learning_rate: float
    balanced: bool  # whether a rare action's frames weigh more


class Benchmark(NamedTuple):
    """One of the paper's data sets, and how it is read and trained on."""

    bones: Mapping[str, str]  # each joint's parent, in the order of the inputs
    read: Callable[[Path], list[Split]]
    recordings: int  # in the paper
    recipe: BenchmarkRecipe


def chains(sides: Sequence[str], *written: str) -> dict[str, str]:
    """Returns each joint's parent, from chains that lead outwards. A `*` stands for each side."""
    names = [chain.replace("*", side).split() for chain in written for side in sides]
    root = names[0][0]
    return {root: root} | {c[i]: c[i - 1] for c in names for i in range(1, len(c))}


def motion(joints: NDArray[np.floating]) -> NDArray[np.float32]:
    """Returns each joint's move to the next frame, and its position relative to the first joint."""
    steps = np.diff(joints, axis=0, append=joints[-1:])
    return np.concatenate([steps, joints - joints[:, :1]], axis=-1).astype(np.float32)


def checked(path: Path, inputs: NDArray[np.float32], actions: Sequence[str]) -> BenchmarkClip:
    if len(inputs) != len(actions) or len(inputs) < 2:
        raise InputError(f"{path}: {len(inputs)} frames, and {len(actions)} labels; fetch it again")
    return BenchmarkClip(path.stem, np.nan_to_num(inputs, posinf=0, neginf=0), np.array(actions))


def held_out(
    folder: Path, clips: Sequence[BenchmarkClip], is_test: Callable[[str], bool]
) -> list[Split]:
    """Splits the clips in two by their names."""
    split = Split(*([clip for clip in clips if is_test(clip.name) == t] for t in (False, True)))
    if not split.train or not split.test:
        raise InputError(
            f"{folder}: {len(split.train)} recordings to train on and {len(split.test)} to test; "
            "give the whole set, laid out as docs/datasets.md says"
        )
    return [split]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any error in reading `path` into an InputError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # NumPy's, for a file with no rows
            yield
    except (OSError, ValueError, IndexError, EOFError) as error:
        why = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(f"{path}: {why}; docs/datasets.md says what belongs there") from error
