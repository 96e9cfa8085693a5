"""`edge report`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Argument, Option

from edge.api.arguments import as_number, as_unix_time
from edge.commands.flags.common import Delay, Fuse, RuntimeName
from edge.commands.flags.hints import with_hints
from edge.display import printable
from edge.replay.plan import plan_replay
from edge.report.files import sort_inputs
from edge.report.page import render
from edge.report.period import NothingToReport, read_figures
from edge.report.sheets import ENCODING, sheet_lines
from edge.report.spans import Roles
from edge.report.summary import Summary
from edge.report.targets import USUAL_SHIFTS
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.work.settings import MAX_TAKT_S, check_time_of_day
from nodes.files.hints import Hints
from nodes.storage.recordings.format import is_recording

log = logging.getLogger(__name__)

FROM_HELP = "A date, as 2026-03-02T06:00. For a file, which has none, its t in seconds."
CONFIG_HELP = "Its zones, bins, procedures and rules, for the files and recordings."
MODEL_HELP = "For the files and recordings. Default: the recording's, or warehouse."
TAKT_HELP = "In which a station should finish a cycle. Default: each procedure's `takt`."
SHIFTS_HELP = f"When shifts begin. Default: the config's `shifts`, or {','.join(USUAL_SHIFTS)}."
BENT_HELP = "Those that count as bent, in place of the trunk's angle or where none was measured."


def _role(name: str, text: str) -> Any:
    usual = " and ".join(Roles._field_defaults[name])
    panel = "For a model with other names (give a flag again for each pattern)"
    return Option(metavar="PATTERN", help=f"{text} Default: {usual}.", rich_help_panel=panel)


@with_hints
def report(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH…", help="Configs, state folders, journals, or any recordings."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The page.")] = Path("report.html"),
    csv: Annotated[Path | None, Option(metavar="FOLDER", help="Write CSV files too.")] = None,
    start: Annotated[str | None, Option("--from", metavar="DATE|T", help=FROM_HELP)] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE|T", help="Stop before this.")] = None,
    by_station: Annotated[bool, Option("--by-station", help="Give no figure by person.")] = False,
    takt: Annotated[float | None, Option(metavar="SECONDS", help=TAKT_HELP)] = None,
    shifts: Annotated[str | None, Option(metavar="HH:MM,…", help=SHIFTS_HELP)] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help=CONFIG_HELP)] = None,
    model: Annotated[str | None, Option(metavar="NAME|FOLDER", help=MODEL_HELP)] = None,
    fuse: Fuse = False,
    runtime: RuntimeName = "auto",
    delay: Delay = None,
    pick: Annotated[list[str] | None, _role("pick", "The actions that are picks.")] = None,
    place: Annotated[list[str] | None, _role("place", "Those that are places.")] = None,
    bent: Annotated[list[str] | None, _role("bent", BENT_HELP)] = None,
    high: Annotated[list[str] | None, _role("high", "Those done reaching high.")] = None,
    *,
    hints: Hints,
) -> None:
    """Turn journals, recordings, joints or videos into one HTML page for an analyst."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the page's name ends in .html; --csv FOLDER gives CSV")
    if takt is not None and not 0 < takt <= MAX_TAKT_S:
        raise InputError(f"--takt {takt:g}: give the seconds for a cycle, up to {MAX_TAKT_S}")
    starts = _shift_starts(shifts)
    patterns = {"pick": pick, "place": place, "bent": bent, "high": high}
    roles = {role: tuple(names) for role, names in patterns.items() if names}
    flags: dict[str, Any] = {"config": config, "model": model, "delay": delay, "fuse": fuse}
    reanalyze = bool(config or model or fuse or delay is not None)
    histories, takes = sort_inputs(paths, reanalyze)
    if not takes and (reanalyze or hints != Hints()):
        raise InputError(f"{paths[0]} is analysed already: leave out the flags that are for files")

    undated = [take for take in takes if fuse or not is_recording(take)]
    if undated and (start or end) and (histories or undated != takes):
        raise InputError(f"{undated[0]} has no date: report it apart, or leave out --from and --to")
    limits = _limit("--from", start, bool(undated)), _limit("--to", end, bool(undated))
    if limits[0] is not None and limits[1] is not None and limits[0] >= limits[1]:
        raise InputError(f"--from {start} --to {end} spans nothing: --to must be the later")
    (since, until), (first, last) = ((None, None), limits) if undated else (limits, (None, None))
    plan = plan_replay(takes, hints, start=first, end=last, **flags) if takes else None
    try:
        figures = read_figures(
            histories, since, until, by_station=by_station, roles=roles, plan=plan, runtime=runtime,
            takt=takt, shifts=starts,
        )  # fmt: skip
    except NothingToReport as error:
        raise InputError(f"{error}: widen --from and --to") if start or end else error from None

    summary = Summary(figures)
    if takt and not summary.outputs:
        log.warning("--takt is not used, since no cycle of a procedure was seen")
    page = render(
        summary, paths[0].resolve().stem + f" and {len(paths) - 1} more" * (len(paths) > 1)
    )
    with _writing(out, "utf-8") as file:
        file.write(page)
    if csv:
        for name, rows in summary.sheets().items():
            with _writing(csv / f"{name}.csv", ENCODING) as file:
                file.writelines(sheet_lines(rows))


def _shift_starts(text: str | None) -> list[str]:
    try:
        return [] if text is None else [check_time_of_day(at.strip()) for at in text.split(",")]
    except ValueError as error:
        raise InputError(f"--shifts: {error}") from error


def _limit(flag: str, text: str | None, is_of_file: bool) -> float | None:
    """Parses --from or --to, as a file's `t` or as a date."""
    if not (text and is_of_file):
        return as_unix_time(text or None, flag)
    try:
        return as_number(float(text), flag)
    except ValueError as error:
        raise InputError(f"{flag} {text}: a file has no date, so give its t in seconds") from error


@contextmanager
def _writing(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            replacing(path) as draft,
            draft.open("w", encoding=encoding, errors="replace", newline="") as file,
        ):
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}): name another") from error
    print(printable(str(path)))
