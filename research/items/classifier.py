"""Compares the change classifier with rules, on real pairs of before and after.

    python -m research.items.classifier DATA [--model FOLDER] [--backbones]

Nothing here was trained on a real pair, so every scene is left out. `--backbones` also trains the
networks that the classifier was chosen from, each for the same few steps, in about 15 minutes.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engines.items.classifier import ChangeClassifier
from research.items.classifier_pairs import Pair, real_pairs
from research.items.classifier_rules import RULES

TRIAL_STEPS = 600
MAX_FALSE = 0.05  # the share of pairs with no event that pass the threshold for "found"

Scores = np.ndarray  # (pairs, 2): how much each looks like taken, and like put


def auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive scores above a negative."""
    return float(np.sign(positives[:, None] - negatives).mean() + 1) / 2


def row(name: str, scores: Scores, pairs: list[Pair]) -> str:
    """A line of the table. Each scene's events are ranked against all pairs with no event."""
    truth, scenes = np.array([(pair.truth, pair.scene) for pair in pairs]).T
    event, strength = np.isin(truth, ("taken", "put")), scores.max(1)
    right = np.sign(scores[:, 0] - scores[:, 1]) == np.where(truth == "taken", 1, -1)
    found = right & (strength > np.quantile(strength[~event], 1 - MAX_FALSE))
    groups = [event, *(event & (scenes == scene) for scene in sorted(set(scenes[event])))]
    cells = [
        f"{100 * right[group].mean():.0f} / {auc(strength[group], strength[~event]):.3f}"
        for group in groups
    ]
    return f"| {name} | {100 * found[event].mean():.0f} | {' | '.join(cells)} |"


def trained_briefly(pairs: list[Pair]) -> Iterator[tuple[str, Scores]]:
    import torch

    from engines.items.training.fitting import fit
    from research.items.classifier_backbones import NETWORKS
    from research.items.classifier_recipe import composites

    made = composites()
    crops = torch.from_numpy(np.array([pair[:2] for pair in pairs])).permute(0, 1, 4, 2, 3) / 255
    for name, (make, rate) in NETWORKS.items():
        torch.manual_seed(0)
        network = make()
        *_, steps = fit(network, made, TRIAL_STEPS, rate)
        with torch.no_grad():
            logits = torch.cat([network(*batch.unbind(1))[0] for batch in crops.split(32)])
        yield f"{name}, {steps} steps", logits.softmax(1)[:, :2].numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--backbones", action="store_true")
    args = parser.parse_args()
    pairs = real_pairs(args.data / "handling")
    events = [pair for pair in pairs if pair.truth in ("taken", "put")]
    scenes = sorted({pair.scene for pair in events})
    print(f"{len(events)} pairs across an event, and {len(pairs) - len(events)} with none.")
    print("A cell is the % with the right direction / the AUC of event against none.\n")
    print(f"| | Found, with {MAX_FALSE:.0%} false | All | {' | '.join(scenes)} |")
    print("|---" * (len(scenes) + 3) + "|")
    for name, rule in RULES.items():
        print(row(name, np.outer([rule(*pair[:2]) for pair in pairs], (1, -1)), pairs))
    changes = ChangeClassifier(folder=args.model)([pair[:2] for pair in pairs])
    print(row("the classifier", np.array([change[:2] for change in changes]), pairs), flush=True)
    for name, scores in trained_briefly(pairs) if args.backbones else ():
        print(row(name, scores, pairs), flush=True)


if __name__ == "__main__":
    main()
