"""A DDSkel model's folder: its card, its weights and its graph."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from engines.errors import InputError
from engines.model_folder import CARD, locate, read_card, required

NAME = "ddskel"
BUNDLED = locate(NAME)
GRAPH, INT8_GRAPH = "ddskel.onnx", "ddskel.int8.onnx"

Size = Literal["paper", "edge"]
# What the large backbone takes, then the small one. The first is the paper's own.
Variant = Literal["depth-colour", "depth", "colour", "colour-depth", "depth-depth", "colour-colour"]


class DDSkelCard(BaseModel, frozen=True):
    """A DDSkel model's size, variant and training, as `card.json` holds them."""

    format: Literal[1] = 1
    kind: Literal["ddskel"] = "ddskel"
    size: Size
    variant: Variant
    side: int  # pixels along the square input
    steps: int  # of training, in all
    int8: bool = False  # whether CPUs run INT8_GRAPH, which was made from these weights
    seen: list[str]
    not_seen: list[str] = []
    command: str
    scores: dict[str, Any] = {}

    @staticmethod
    def read(folder: Path) -> DDSkelCard:
        cure = f"Give '{NAME}', or a folder that `edge train ddskel` wrote"
        return read_card(folder, DDSkelCard, 1, "a DDSkel card", cure)

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")


def graph_in(folder: Path) -> Path:
    return required(folder / GRAPH)


def graph_of(folder: Path) -> Path:
    """Returns the graph of a model that can find joints. Raises InputError for any other."""
    if DDSkelCard.read(folder).size != "edge":
        raise InputError(f"{folder} is of the size 'paper', which finds no joints: train 'edge'")
    return graph_in(folder)
