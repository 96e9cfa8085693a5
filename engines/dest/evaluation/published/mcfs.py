"""MCFS (Liu et al., AAAI 2021): figure skating, as OpenPose's joints in broadcast video."""

from pathlib import Path

import numpy as np

from calibration.layouts import built_in
from engines.dest.evaluation.published import benchmark
from engines.dest.evaluation.published.benchmark import BenchmarkClip, Split, reading
from engines.errors import InputError

_PARENTS = benchmark.chains(
    "LR",
    "MidHip Neck Nose *Eye *Ear",
    "Neck *Shoulder *Elbow *Wrist",
    "MidHip *Hip *Knee *Ankle *BigToe *SmallToe",
    "*Ankle *Heel",
)
BONES = {joint: _PARENTS[joint] for joint in built_in()["openpose"].order}
ROOT = list(BONES).index("MidHip")
PICTURE = (1280, 720)  # pixels
FOLDS = range(1, 6)


def read(folder: Path) -> list[Split]:
    folds = [[_names(folder, part, fold) for part in ("train", "test")] for fold in FOLDS]
    for fold, (train, test) in zip(FOLDS, folds, strict=True):
        if not train or not test or set(train) & set(test):
            raise InputError(
                f"{folder / 'splits'}: split {fold} needs some recordings to train on, and others "
                "to test; fetch its lists again"
            )
    names = sorted({name for fold in folds for part in fold for name in part})
    clips = {name: _clip(folder, name) for name in names}
    return [Split(*([clips[name] for name in part] for part in fold)) for fold in folds]


def _names(folder: Path, part: str, fold: int) -> list[str]:
    with reading(path := folder / "splits" / f"{part}.split{fold}.bundle"):
        return [Path(entry).stem for entry in path.read_text("utf-8-sig").split()]


def _clip(folder: Path, name: str) -> BenchmarkClip:
    with reading(path := folder / "features" / f"{name}.npy"):
        values = np.load(path, allow_pickle=False)
        if values.shape[1:] not in ((len(BONES), 2), (len(BONES), 3)):
            raise ValueError(f"its shape is {values.shape}, not (frames, {len(BONES)}, 3)")
        joints = values[..., :2].astype(float) / PICTURE  # the third value is a confidence
    with reading(labels := folder / "groundTruth" / f"{name}.txt"):
        actions = [line.strip() for line in labels.read_text("utf-8-sig").strip().splitlines()]
    return benchmark.checked(path, (joints - joints[:, [ROOT]]).astype(np.float32), actions)
