"""Trains the bundled change classifier: `python -m research.items.classifier_recipe OUT`.

It sees composites alone. It takes about 20 minutes on one core with bfloat16, and 3 GB of memory.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from engines.ddskel.training.pretrained import fetch
from engines.items.classifier import ClassifierCard
from engines.items.training.composites import Composites, compose
from engines.items.training.export import save
from engines.items.training.fitting import fit
from engines.items.training.network import PRETRAINED, ChangeNetwork, MobileNetV3

# On real pairs, 2,000 steps gave an AUC of 0.938, and 8,000 gave 0.946.
PAIRS, STEPS = 32_000, 8_000
CACHE = Path("build/items/composites.npz")  # delete it after a change to the composites
SEEN = [
    f"ImageNet-1k, through the first four stages of {PRETRAINED} (MobileNetV3, by Howard and "
    "others, ICCV 2019; weights by Ross Wightman, Apache 2.0)",
    f"{PAIRS:,} composites of drawn things, shelves, doors, people, hands of all skin tones and "
    "gloves, with shadows, reflections, changes of light, blur, noise and compression",
    "As their textures, photographs that ship with scikit-image. CC0: camera (Lav Varshney), cat "
    "(Stefan van der Walt), coffee (Rachel Michetti), grass (linolafett), brick and gravel "
    "(CC0Textures). Public domain, or with no known restrictions: astronaut (NASA), rocket "
    "(SpaceX), coins (Brooklyn Museum), immunohistochemistry (CMMI) and text (Wikipedia)",
]
NOT_SEEN = [
    "A real pair of before and after",
    "A real hand or workplace, outside ImageNet",
    "A camera that moves, or infrared pictures",
    "Liquids, powders, screens or captions",
]


def composites() -> Composites:
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.savez(CACHE, *compose(PAIRS, seed=1))
    with np.load(CACHE) as arrays:
        return Composites(*arrays.values())


def pretrained() -> MobileNetV3:
    backbone = MobileNetV3()
    backbone.load_published(load_file(fetch(PRETRAINED)))
    backbone.freeze_for_tuning()
    return backbone


def main(out: Path) -> None:
    torch.manual_seed(0)
    network = ChangeNetwork(pretrained())
    command = "python -m research.items.classifier_recipe OUT"
    for steps in fit(network, composites(), STEPS):
        save(
            network, ClassifierCard(steps=steps, seen=SEEN, not_seen=NOT_SEEN, command=command), out
        )


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(Path(sys.argv[1]))
