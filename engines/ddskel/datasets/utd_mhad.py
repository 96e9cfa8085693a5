"""UTD-MHAD's depth clips: one person with the background cleared, and a Kinect's joints."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.camera import Intrinsics
from engines.ddskel.datasets.samples import DepthSample
from engines.errors import InputError
from engines.extras import extra

CAMERA = Intrinsics(320, 240, 285.63, 285.63, 159.0, 120.0)
_STANDARD = [3, 1, 0, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]  # among the Kinect's 20 joints
_LAG_FRAMES = 2  # by which depth trails the joints


def clips_in(path: Path) -> list[Path]:
    return sorted(path.glob("*_depth.mat")) if path.is_dir() else [path] * path.match("*_depth.mat")


def read_clip(path: Path, every: int = 1) -> Iterator[DepthSample]:
    depths = _array(path, "d_depth", (CAMERA.height, CAMERA.width))
    skeleton_file = path.with_name(path.name.replace("_depth.", "_skeleton."))
    skeletons = _array(skeleton_file, "d_skel", (20, 3))
    for frame in range(0, min(skeletons.shape[2], depths.shape[2] - _LAG_FRAMES), every):
        depth = (depths[:, ::-1, frame + _LAG_FRAMES] / 1000).astype(np.float32, "C")  # mirrored
        joints = skeletons[_STANDARD, :, frame] * (-1, -1, 1)
        if depth.any() and (joints[:, 2] > 0).all():
            yield DepthSample(CAMERA, depth, (depth > 0).astype(np.uint8), joints[None])


def _array(path: Path, name: str, shape: tuple[int, int]) -> NDArray:
    with extra("train"):
        from scipy.io import loadmat
    try:
        array = np.atleast_3d(loadmat(str(path), variable_names=[name])[name])
    except Exception as error:  # SciPy's errors for a damaged file have no common base
        raise InputError(f"{path}: cannot read {name} ({error}): copy the file again") from error
    if array.shape[:2] != shape:
        raise InputError(f"{path}: {name} is {array.shape}, but UTD-MHAD's is {shape} by frames")
    return array
