"""`edge train dest`."""

import json
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.api.training import train
from edge.commands.flags.common import Json, Rename
from edge.commands.flags.hints import with_hints
from edge.commands.models.eval import describe
from edge.display import printable
from edge.training.adding import describe_changes
from edge.training.options import DEFAULT_MINUTES, DEFAULT_STEPS, spare_cores
from nodes.files.hints import Hints

RareOption = partial(Option, rich_help_panel="Rarely needed")
DEFAULT_LENGTH = f"{DEFAULT_STEPS} steps, within {DEFAULT_MINUTES:.0f} minutes"


@with_hints
def train_dest(
    paths: Annotated[list[Path], Argument(metavar="PATH…", help="Labelled recordings or folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    rename: Rename = None,
    minutes: Annotated[
        float | None, Option(min=0.01, help=f"Train for this long. Default: {DEFAULT_LENGTH}.")
    ] = None,
    add_to: Annotated[
        str | None,
        Option(metavar="MODEL", help="Keep all this model's actions, and learn yours as well."),
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Start from this model, and learn only yours."),
    ] = None,
    joints: Annotated[
        str | None, Option(metavar="NAME,…|all", help="Use these joints beside the standard body.")
    ] = None,
    delay: Annotated[
        float | None,
        Option(metavar="S", min=0, max=5, help="The wait for a boundary. Default: from the data."),
    ] = None,
    unlabelled: Annotated[
        str | None,
        Option(
            metavar="ACTION|skip",
            help="What gaps between labels are learned as. Default: from the data.",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    as_json: Json = False,
    steps: Annotated[
        int | None, RareOption(min=1, help="Train for this many steps, repeatably.")
    ] = None,
    validation: Annotated[
        float, RareOption(min=0.05, max=0.5, help="The share of people to hold out.")
    ] = 0.25,
    refit: Annotated[
        bool, RareOption("--refit", help="After validating, go on with everyone.")
    ] = False,
    simulated: Annotated[
        float,
        RareOption(
            min=0,
            max=0.9,
            help="The simulated worker's share of training, for warehouse's actions.",
        ),
    ] = 0,
    shape: Annotated[
        list[str] | None,
        RareOption(metavar="KEY=VALUE", help="A setting of the network; may repeat."),
    ] = None,
    share: Annotated[
        list[float] | None,
        RareOption(
            metavar="N",
            min=0.001,
            max=1e6,
            help="A folder's weight in training; give one for each. Default: from its length.",
        ),
    ] = None,
    credit: Annotated[
        list[str] | None,
        RareOption(
            metavar="TEXT",
            help="Whose data this is, and its terms, for the card; once, or for each folder.",
        ),
    ] = None,
    *,
    hints: Hints,
) -> None:
    """Teach a model your own actions. Run it again to resume after a stop."""
    model = train(
        paths,
        out,
        rename=rename,
        minutes=minutes,
        steps=steps,
        add_to=add_to,
        from_=start,
        joints=joints or (),
        delay=delay,
        unlabelled=unlabelled,
        seed=seed,
        validation=validation,
        refit=refit,
        simulated=simulated,
        shape=dict(setting.partition("=")[::2] for setting in shape or ()),
        share=share or (),
        credit=credit or (),
        workers=spare_cores(),
        command=shlex.join(["edge", *sys.argv[1:]]),
        **hints.model_dump(),
    )
    if as_json:
        print(json.dumps({**model.scores} | ({"changes": model.changes} if add_to else {})))
    else:
        lines = describe_changes(model.changes) if add_to else describe(model.scores)
        print("\n".join(map(printable, lines)))
