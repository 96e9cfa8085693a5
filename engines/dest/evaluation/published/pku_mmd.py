"""PKU-MMD, phase 2 (Liu et al., arXiv 1703.07475): daily actions, seen by three Kinects."""

import re
from pathlib import Path

import numpy as np

from calibration.layouts import built_in
from engines.dest.evaluation.published import benchmark
from engines.dest.evaluation.published.benchmark import BenchmarkClip, Split, held_out, reading
from engines.errors import InputError

_PARENTS = benchmark.chains(
    ("Left", "Right"),
    "SpineBase SpineMid SpineShoulder Neck Head",
    "SpineShoulder Shoulder* Elbow* Wrist* Hand* HandTip*",
    "Hand* Thumb*",
    "SpineBase Hip* Knee* Ankle* Foot*",
)
BONES = {joint: _PARENTS[joint] for joint in built_in()["kinect-v2"].order}
BODIES = 2
BACKGROUND = "0"  # the class of the frames between actions

NAME = re.compile(r"A\d\dN\d\d-[LMR]")  # the script, the subject and the view
TESTED = ("N02", "N03", "N07")


def across_subjects(folder: Path) -> list[Split]:
    return held_out(folder, _clips(folder), lambda name: name[3:6] in TESTED)


def across_views(folder: Path) -> list[Split]:
    return held_out(folder, _clips(folder), lambda name: name.endswith("L"))


def _clips(folder: Path) -> list[BenchmarkClip]:
    """Reads every recording. Its two files have one name, and are told apart by their folders."""
    skeletons, labels = dict[str, Path](), dict[str, Path]()
    for path in sorted(folder.rglob("*")):
        if NAME.fullmatch(path.stem) and path.suffix in (".txt", ".skeleton", ".label"):
            is_label = path.suffix == ".label" or "label" in path.parent.name.lower()
            (labels if is_label else skeletons)[path.stem] = path
    for name in sorted(skeletons.keys() - labels.keys()):
        raise InputError(f"{skeletons[name]} has no labels; put them in a folder called `label`")
    return [_clip(path, labels[name]) for name, path in skeletons.items()]


def _clip(path: Path, labels: Path) -> BenchmarkClip:
    with reading(path):
        values = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
        bodies = values.reshape(len(values), BODIES, len(BONES), 3).swapaxes(0, 1)
        inputs = np.concatenate([benchmark.motion(body) for body in bodies], axis=-1)
    actions = np.full(len(inputs), BACKGROUND, object)
    with reading(labels):
        spans = np.loadtxt(labels, int, delimiter=",", usecols=(0, 1, 2), ndmin=2)
    for action, start, end in spans:
        actions[start:end] = str(action)
    return benchmark.checked(path, inputs, actions.tolist())
