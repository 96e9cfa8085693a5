"""Folders of images with their skeletons: the paper's kind of data.

`color/`, `depth/`, and `skeleton/` or `mask/` hold one file of the same stem for each picture.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines.ddskel.datasets.medial_axis import medial_axis
from engines.errors import InputError
from engines.extras import extra

with extra("train"):
    from PIL import Image

MAX_PIXELS = 64_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
_FOLDERS = {"colour": ("color", "colour"), "depth": ("depth",), "truth": ("skeleton", "mask")}


@dataclass(frozen=True)
class LabelledImage:
    """The files of one image and of its true skeleton."""

    inputs: dict[str, Path]  # by `colour` and `depth`
    truth: Path

    def axis(self) -> NDArray[np.bool_]:
        """Returns the true medial axis, at the picture's own size."""
        image = _open(self.truth)
        levels = np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))
        marked = levels > (127 if image.format == "JPEG" else 0)
        return marked if self.truth.parent.name == "skeleton" else medial_axis(marked)

    def target(self, side: int) -> NDArray[np.float32]:
        """Returns the axis at (side, side), unbroken whether it shrinks or grows."""
        lines = Image.fromarray(self.axis().astype(np.float32))
        touched = np.asarray(lines.resize((side, side), Image.Resampling.BOX)) > 0
        return medial_axis(touched).astype(np.float32)

    def depth(self) -> NDArray[np.float32]:
        """Returns the (height, width) depth as it is stored, in 8 or 16 bits."""
        return np.nan_to_num(np.asarray(_open(self.inputs["depth"]).convert("F")), posinf=0)

    def images(self, side: int) -> dict[str, NDArray[np.float32]]:
        """Returns the inputs as (channels, side, side) from 0 to 1, so that depth needs no unit."""
        images: dict[str, NDArray] = {}
        if "colour" in self.inputs:
            colour = _open(self.inputs["colour"]).convert("RGB").resize((side, side))
            images["colour"] = np.asarray(colour, np.float32).transpose(2, 0, 1) / 255
        if "depth" in self.inputs:
            resized = Image.fromarray(self.depth()).resize((side, side), Image.Resampling.BILINEAR)
            depth = np.asarray(resized)
            images["depth"] = (depth[None] - depth.min()) / max(np.ptp(depth), 1e-6)
        return images


def holds_images(path: Path) -> bool:
    return any((path / name).is_dir() for name in _FOLDERS["truth"])


def read_folder(folder: Path, kinds: Collection[str]) -> list[LabelledImage]:
    """Lists a folder's pictures, and checks their files, so that no training fails hours in."""
    truths, inputs = _files(folder, "truth"), {name: _files(folder, name) for name in kinds}
    pictures = []
    for stem, truth in truths.items():
        for name, files in inputs.items():
            if stem not in files:
                raise InputError(f"{truth} has no {name} image named {stem}: add one, or remove it")
            size, wanted = ("{}×{}".format(*_open(path).size) for path in (files[stem], truth))
            if size != wanted:
                raise InputError(f"{files[stem]} is {size}, but {truth} is {wanted}: resize one")
        pictures.append(LabelledImage({name: files[stem] for name, files in inputs.items()}, truth))
    return pictures


def _files(folder: Path, role: str) -> dict[str, Path]:
    for name in _FOLDERS[role]:
        paths = sorted((folder / name).glob("[!.]*"))
        if files := {path.stem: path for path in paths if path.suffix.lower() in _SUFFIXES}:
            return files
    wanted = " or ".join(f"{name}/" for name in _FOLDERS[role])
    cure = "add them" if role == "truth" else f"add them, or use a variant that takes no {role}"
    raise InputError(f"{folder} has no images in {wanted}: {cure}")


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels: scale it down")
            image.load()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a whole image ({error}): save it again") from error
    return image
