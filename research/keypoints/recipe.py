"""Trains the bundled lifting network: `python -m research.keypoints.recipe DATA OUT`.

It takes about 25 minutes on one core with bfloat16. With `--hold-out`, it leaves out the people on
whom the recipe was chosen. To bundle the result, copy OUT to engines/bundled/keypoint-lifter.
"""

import json
import logging
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from engines.model_folder import CARD, WEIGHTS
from research.accuracy import recipes
from research.keypoints.fitting import LiftingNetwork, fit
from research.keypoints.motions import collect

WIDTH, BLOCKS = 320, 3
MOTIONS, STEPS = 40_000, 20_000
HELD_OUT = [f"uw-iom/train/s{person:02}.csv" for person in (2, 9, 14, 18)]
SEEN = [
    *(credit.partition("; spans")[0] for _, credit in recipes.SHARES.values()),
    "PRECOG 2016, by David Jardim, MIT licence",
    "UTD-MHAD, by Chen, Jafari and Kehtarnavaz (ICIP 2015), offered for research",
    "HA4M, by Cicirelli and others (Scientific Data 2022)",
    "Three upper bodies from github.com/JakobThumm/human-robot-animations, MIT licence",
    "Box lifting, from github.com/Beca-Filip/box-lifting, with no licence stated",
    "One person before two Kinects, from github.com/bu-vip/multikinect",
    "The simulated worker, and made-up walking, sitting, lying and gestures",
]
NOT_SEEN = [
    "The test people of any set",
    "A real detector's keypoints: all were projected from 3D joints, with made-up errors",
    "A camera that looks down by over 75°, or a fisheye lens",
]


def main(data: Path, out: Path, *, hold_out: bool) -> None:
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), LiftingNetwork(WIDTH, BLOCKS)
    motions = collect(data, MOTIONS, HELD_OUT if hold_out else (), random)
    out.mkdir(parents=True, exist_ok=True)
    for steps in fit(network, motions, STEPS, random):
        save_file({name: each.half() for name, each in network.state_dict().items()}, out / WEIGHTS)
        card = {"format": 1, "kind": "lifter", "steps": steps, "seen": SEEN, "not_seen": NOT_SEEN}
        card["command"] = "python -m research.keypoints.recipe DATA OUT" + " --hold-out" * hold_out
        (out / CARD).write_text(json.dumps(card, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(Path(sys.argv[1]), Path(sys.argv[2]), hold_out="--hold-out" in sys.argv)
