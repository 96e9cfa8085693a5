"""`edge study`."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.commands.flags.common import Fuse, Json, RuntimeName
from edge.commands.flags.hints import with_hints
from edge.commands.flags.postures import Grip, Load, Wrist
from edge.display import Display, printable
from edge.options import option_errors
from edge.replay.plan import plan_replay
from engines.runtimes import check_runtime
from engines.work.ergonomics.settings import ErgonomicsSettings
from nodes.capture.takes import find_takes
from nodes.files.hints import Hints

log = logging.getLogger(__name__)

CYCLE_HELP = "One cycle in the first file, in place of the search."
TEMPLATE_HELP = "Time the files by the steps of this earlier study, in place of the search."
COMPARE_HELP = "Two workers or files, by name or pattern. NAME@START-END is a span of time."
STATION_HELP = "Another station's study, for the Yamazumi chart. Give it again for each."
PICTURES_HELP = "The footage with heads blurred or as it is, or drawn figures alone."
CONFIG_HELP = "Its `ergonomics` and `by_station`."
MODEL_HELP = "The model whose actions --config names. A study runs none."


@with_hints
def study(
    files: Annotated[list[Path], Argument(metavar="FILE…", help="Recordings, or their folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the page, CSV files and template.")],
    cycle: Annotated[
        tuple[float, float] | None, Option(metavar="START END", help=CYCLE_HELP)
    ] = None,
    template: Annotated[Path | None, Option(metavar="DIR", help=TEMPLATE_HELP)] = None,
    takt: Annotated[
        float | None, Option(metavar="S", help="The time that a cycle may take.")
    ] = None,
    compare: Annotated[tuple[str, str] | None, Option(metavar="A B", help=COMPARE_HELP)] = None,
    station: Annotated[list[Path] | None, Option(metavar="DIR", help=STATION_HELP)] = None,
    pictures: Annotated[str, Option(metavar="blurred|clear|drawn", help=PICTURES_HELP)] = "blurred",
    start: Annotated[float | None, Option("--from", metavar="T", help="Skip to this t.")] = None,
    end: Annotated[float | None, Option("--to", metavar="T", help="Stop before this t.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help=CONFIG_HELP)] = None,
    model: Annotated[str | None, Option(metavar="NAME|FOLDER", help=MODEL_HELP)] = None,
    load: Load = None,
    grip: Grip = None,
    wrist: Wrist = None,
    fuse: Fuse = False,
    runtime: RuntimeName = "auto",
    as_json: Json = False,
    *,
    hints: Hints,
) -> None:
    """Find the cycle that repeats in recordings, time its steps, and write a template to follow."""
    # These load SciPy, which would slow `edge --help`.
    from edge.studies.findings import findings
    from edge.studies.folder import PAGE
    from edge.studies.run import StudyOptions, run_study

    with option_errors("--{name} {value}"):
        ergonomics = ErgonomicsSettings.model_validate(
            {"load_kg": load, "grip": grip, "wrist": wrist}
        )
        options = StudyOptions.model_validate(
            {
                "out": out, "cycle": cycle, "template": template, "takt": takt, "compare": compare,
                "stations": station or (), "pictures": pictures, "ergonomics": ergonomics,
            }
        )  # fmt: skip
    takes = find_takes(files)
    plan = plan_replay(takes, hints, model=model, config=config, fuse=fuse, start=start, end=end)
    figures, records = run_study(takes, plan, hints, options, check_runtime(runtime))
    lines = [*(finding.text for finding in findings(figures)), str(out / PAGE)]
    if not as_json:
        print(*map(printable, lines), sep="\n")
        return
    log.info("%s See %s", lines[0], lines[-1])
    with suppress(BrokenPipeError):
        Display(as_json).offer(records, wait=True)
