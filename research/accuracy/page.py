"""Trains every model that docs/accuracy.md reports, scores it, and writes the page.

python -m research.accuracy.page DATA
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from calibration.camera import Mounting
from calibration.poses import SOLE_PERSON, Poses
from engines.ddskel.datasets import utd_mhad
from engines.dest.model import Model
from research.accuracy import gaps, hardships
from research.accuracy.adding import ADDITIONS, added, outcome
from research.accuracy.public_sets import SETS
from research.accuracy.recipes import trained
from research.accuracy.scoring import (
    HANDLING,
    HARDSHIPS,
    ClipStarts,
    answers,
    changes_of,
    clip_starts,
    evaluated,
    f1,
    falsely_handled,
    found,
    handling_f1,
    pick_error,
    picked_once,
    takes_in,
)

DOCS = Path("docs")
SCORES = ("accuracy", "edit", "f1_10", "f1_25", "f1_50")
DELAYS = (0.4, 0.5, 0.6, 0.7, 1.0)
COMPARED = {
    "long": "DeST, 64 channels, 15,000 steps",
    "short": "DeST, 48 channels",
    "wide": "DeST, 64 channels",
    "ms-tcn": "MS-TCN, 48 channels",
}


def share(verdicts: Sequence[bool]) -> str:
    return f"{100 * np.mean(verdicts):.1f} ({sum(verdicts)} of {len(verdicts)})"


def false_share(clips: ClipStarts) -> str:
    return share([wrong for _, wrong in falsely_handled(clips)])


def culprits(clips: ClipStarts) -> str:
    wrong = [label for label, wrong in falsely_handled(clips) if wrong]
    return ", ".join(f"{wrong.count(label)} `{label}`" for label in sorted({*wrong})) or "none"


def write_page(template: str, page: str, **figures: object) -> None:
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    pages.filters |= {f.__name__: f for f in (share, false_share, culprits, picked_once, found)}
    (DOCS / page).write_text(
        pages.get_template(template).render(scores=SCORES, **figures).strip() + "\n"
    )


def on_validation(data: Path, model: Model) -> tuple[float, float, ClipStarts]:
    held = [Path(name) for name in model.card.training["validation"]]

    def takes(name: str) -> list[Poses]:
        own = (take.name for take in held if name in take.parts)
        return [takes_in(data / name / f"train/{stem}.csv")[0] for stem in own]

    clips = [clip for name in SETS for clip in clip_starts(model, takes(name))]
    return f1(model, takes("uw-iom")), handling_f1(model, takes("uw-iom")), clips


def at_delay(
    delay: float, warehouse: Model, left_out: Mapping[str, Model], test: Mapping[str, list[Poses]]
) -> tuple[float, float, ClipStarts, ClipStarts]:
    model = warehouse.with_delay(delay)
    own = [clip for name in SETS for clip in clip_starts(model, test[name])]
    unseen = [clip_starts(one.with_delay(delay), test[name]) for name, one in left_out.items()]
    return delay, f1(model, test["uw-iom"]), own, [clip for part in unseen for clip in part]


def utd_mhad_clips(model: Model, data: Path) -> tuple[list[bool], list[bool]]:
    """Whether each pick-up has one pick, and whether each other clip has a pick or place."""
    evaluation, picks, others = evaluated(model, []), [], []
    for clip in sorted(data.glob("utd-mhad/*/*_depth.mat")):
        xyz = [Mounting().to_room(sample.joints[0]) for sample in utd_mhad.read_clip(clip, 3)]
        xyz = np.float32(xyz[:1] * 8 + xyz + xyz[-1:] * 5)  # a clip is no longer than its action
        take = Poses(np.arange(len(xyz)) / 10, [SOLE_PERSON] * len(xyz), xyz)
        said = [c.action for c in changes_of(evaluation, take) if c.kind == "start"]
        if clip.name.startswith("a21_"):
            picks.append(sum(action.startswith("pick") for action in said) == 1)
        else:
            others.append(any(action.startswith(HANDLING) for action in said))
    return picks, others


def main(data: Path) -> None:
    warehouse, first = Model.open("warehouse"), Model.open("warehouse-1")
    test = {name: takes_in(data / name / "test") for name in ("uw-iom", "precog", *SETS)}
    work, left_out = test["uw-iom"], {n: trained(data, f"without-{n}") for n in SETS}
    orders = {
        "Turned to any heading": f1(warehouse, work, hardships.turned),
        "Cut at its pauses and shuffled": f1(warehouse, work, hardships.shuffled),
        "All five joined into one stream": f1(warehouse, [hardships.joined(work)]),
    }
    write_page(
        "page.md.jinja",
        "accuracy.md",
        card=warehouse.card,
        clean=evaluated(warehouse, work).report(),
        changed=orders | {name: f1(warehouse, work, way) for name, way in HARDSHIPS.items()},
        handling=handling_f1(warehouse, work),
        bench=handling_f1(warehouse, work, hardships.at_a_bench),
        pick_error=pick_error(warehouse, work),
        gaps=gaps.table(warehouse, work),
        clips={name: clip_starts(warehouse, test[name]) for name in SETS},
        left_out={name: clip_starts(model, test[name]) for name, model in left_out.items()},
        first={name: clip_starts(first, test[name]) for name in SETS},
        curve=[at_delay(delay, warehouse, left_out, test) for delay in DELAYS],
        first_f1=f1(first, work),
        utd=utd_mhad_clips(warehouse, data),
        kicks=answers(warehouse, test["precog"], "kick"),
        punches=answers(warehouse, test["precog"], "punch"),
        additions=[
            (one, *outcome(added(data, one), one, test[one.data_set], work)) for one in ADDITIONS
        ],
        compared={title: on_validation(data, trained(data, n)) for n, title in COMPARED.items()},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
