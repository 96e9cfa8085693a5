"""How the bundled model is trained, and the models that it is compared with.

    python -m research.accuracy.recipes DATA [NAME…]

Each goes in build/accuracy/NAME, and is kept, so a stopped run goes on where it was. To bundle
`warehouse`, copy its card, weights and graph to engines/bundled/warehouse.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from engines.dest.model import Model
from engines.model_folder import CARD
from research.accuracy import public_sets
from research.accuracy.scoring import HANDLING

MODELS, SETS = Path("build/accuracy"), Path("build/sets")
RESEARCH = "published for research, with no licence stated; spans model-labelled from its clips"
# Each set's share of the training, and its credit.
SHARES = {
    "uw-iom": (
        46,
        "UW-IOM, by Parsa, Samani, Hendrix, Devine, Singh, Devasia and Banerjee (IEEE RA-L 2019), "
        "reported as CC BY 4.0; joints by Parsa and Banerjee (WACV 2021)",
    ),
    "nw-ucla": (31, f"Northwestern-UCLA, by Wang, Nie, Xia, Wu and Zhu (CVPR 2014); {RESEARCH}"),
    "kard": (15, f"KARD, by Gaglio, Lo Re and Morana (IEEE THMS 2015); {RESEARCH}"),
    "hdm05": (
        8,
        f"HDM05, by Müller, Röder, Clausen, Eberhardt, Krüger and Weber (Bonn, 2007); {RESEARCH}",
    ),
}
# The lowest at which each set that is left out has under 5% false clips among its `train` people.
MIN_CONFIDENCE = 0.85
SHORT, CHOSEN = ["--steps", 4000], ["--refit", "--shape", "channels=64"]
# Each model's further arguments, and the set that it never sees.
RECIPES = {
    "warehouse": (["--steps", 15000, *CHOSEN], None),
    "without-kard": (["--steps", 3000, *CHOSEN], "kard"),
    "without-hdm05": (["--steps", 3000, *CHOSEN], "hdm05"),
    "without-nw-ucla": (["--steps", 3000, *CHOSEN], "nw-ucla"),
    "long": (["--steps", 15000, "--shape", "channels=64"], None),
    "short": (SHORT, None),
    "wide": ([*SHORT, "--shape", "channels=64"], None),
    "ms-tcn": ([*SHORT, "--shape", "network=ms-tcn", "--shape", "refine_layers=5"], None),
}


def train(name: str, arguments: Sequence[object]) -> Model:
    if not (MODELS / name / CARD).exists():
        edge = sys.executable, "-m", "edge"
        command = [*edge, "train", "dest", *arguments, "--out", MODELS / name]
        subprocess.run([*map(str, command)], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return Model.open(str(MODELS / name))


def trained(data: Path, name: str) -> Model:
    if not (SETS / "actions.csv").exists():
        public_sets.main(data, SETS)
    further, without = RECIPES[name]
    sets = {name: facts for name, facts in SHARES.items() if name != without}
    arguments = [data / "uw-iom/train" if name == "uw-iom" else SETS / name for name in sets]
    arguments += ["--rename", SETS / "actions.csv", "--delay", 0.5, "--simulated", 0.18, *further]
    for share, credit in sets.values():
        arguments += ["--share", share, "--credit", credit]
    return with_min_confidence(train(name, arguments))


def with_min_confidence(model: Model) -> Model:
    """Writes MIN_CONFIDENCE into the card, for each pick and place."""
    least = {a: MIN_CONFIDENCE for a in model.card.actions if a.startswith(HANDLING)}
    decoding = model.card.decoding.model_copy(update={"least_confidence": least})
    card = model.card.model_copy(update={"decoding": decoding})
    (model.folder / CARD).write_text(card.model_dump_json(indent=1) + "\n")
    return Model(model.folder, card)


if __name__ == "__main__":
    for name in sys.argv[2:] or RECIPES:
        trained(Path(sys.argv[1]), name)
