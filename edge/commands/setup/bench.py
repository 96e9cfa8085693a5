"""`edge bench`."""

import json
import logging
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated

from typer import Option

from edge.bench.results import plot, show
from edge.bench.suite import Suite
from edge.commands.flags.common import Json
from edge.config import load_config
from engines.disk.atomic import replacing
from engines.errors import InputError

log = logging.getLogger(__name__)


def bench(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Measure this set-up alone, on stand-in sources.")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=3600, help="For each measurement.")] = 10,
    answers: Annotated[
        int | None,
        Option(
            min=10,
            max=10**6,
            help="For each latency that is set against the baselines. Default: 100 × --seconds.",
        ),
    ] = None,
    step: Annotated[
        list[int] | None,
        Option(
            min=1,
            max=10_000,
            metavar="PEOPLE",
            help="Time only the networks, with a step for so many people. It may be repeated.",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where bench.json and bench.png go.")] = Path(),
    as_json: Json = False,
) -> None:
    """Measure latency, capacity and memory on this machine, beside the baselines."""
    if config and step:
        raise InputError("--step times the bundled and paper-size networks: leave out --config")
    settings = load_config(config) if config else None
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}; choose another folder") from error
    rows = []
    with TemporaryDirectory(prefix="edge-bench-") as scratch:
        suite = Suite(seconds, Path(scratch), answers or round(100 * seconds))
        found = suite.networks(step) if step else suite.everything()
        if config and settings:
            found = suite.own(settings, settings.open_model(config.parent))
        for row in found:
            rows.append(row)
            if as_json:
                print(json.dumps(row), flush=True)
    with replacing(out / "bench.json", private=False) as draft:
        draft.write_text(json.dumps(rows, indent=1) + "\n")
    if not as_json:
        show(rows)
    if step:  # the plot is of latencies
        return
    if find_spec("matplotlib"):
        with replacing(out / "bench.png", private=False) as draft:
            plot(rows, draft)
    else:
        log.info("there is no plot, since that takes matplotlib: pip install matplotlib")
