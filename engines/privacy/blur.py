"""Blurs parts of a picture."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engines.privacy.faces import HEAD_MARGIN, Head

HEAD_CELLS = 4  # across a blurred square: too few to show a face, however near it is
PICTURE_CELLS = 10  # along a picture's longer side, where a face of any size may be

Cells = NDArray[np.bool_]  # (rows, columns): a coarse mask of a whole picture


def blur_heads(image: Image.Image, heads: Iterable[Head]) -> None:
    """Blurs a square around each head, in place."""
    for head in heads:
        corners = np.array(head[:2]) + HEAD_MARGIN * head.radius * np.array([[-1], [1]])
        left, top, right, bottom = np.rint(corners).clip(0, image.size).astype(int).ravel().tolist()
        if left < right and top < bottom:
            box, size = (left, top, right, bottom), (right - left, bottom - top)
            cells = np.ceil(np.array(size) * HEAD_CELLS / np.ptp(corners[:, 0]) - 0.1).clip(1)
            coarse = image.resize((int(cells[0]), int(cells[1])), Image.Resampling.BOX, box)
            image.paste(coarse.resize(size, Image.Resampling.BILINEAR), box)


def blur_cells(image: Image.Image, cells: Cells) -> None:
    """Blurs the parts of the image that `cells` marks, in place."""
    if cells.any():
        coarse = shrunk(image, PICTURE_CELLS).resize(image.size, Image.Resampling.BILINEAR)
        image.paste(coarse, mask=Image.fromarray(cells).resize(image.size))


def shrunk(image: Image.Image, longest: int) -> Image.Image:
    """Returns the image averaged down to `longest` pixels along its longer side."""
    width, height = (math.ceil(side * longest / max(image.size)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BOX, reducing_gap=2.0)
