"""Draws the confusion matrix."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def draw_confusion(frames: Mapping[tuple[str, str], int], path: Path) -> None:
    """Saves a picture of `frames`, which counts the frames by (label, answer)."""
    names = sorted({name for pair in frames for name in pair})
    counts = np.array([[frames.get((label, said), 0) for said in names] for label in names])
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = min(3 + 0.35 * len(names), 30)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="answer", ylabel="label", title="Percent of each label's frames")
    for row, column in np.argwhere(shares >= 0.5):
        colour = "white" if shares[row, column] > 50 else "black"
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=colour)
    figure.savefig(path, dpi=90)
