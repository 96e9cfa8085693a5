"""`edge report`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Argument, Option

from edge.display import printable
from edge.report.page import render
from edge.report.period import NothingToReport, read_figures
from edge.report.sheets import ENCODING, write_sheet
from edge.report.spans import Roles
from engines.disk.atomic import replacing
from engines.errors import InputError

BENT_HELP = "Those that count as bent, in place of the trunk's angle or where none was measured."


def _role(name: str, text: str) -> Any:
    usual = " and ".join(Roles._field_defaults[name])
    panel = "For a model with other names (give a flag again for each pattern)"
    return Option(metavar="PATTERN", help=f"{text} Default: {usual}.", rich_help_panel=panel)


def report(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH…", help="A config, a state folder, a journal, or recordings."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The page.")] = Path("report.html"),
    csv: Annotated[Path | None, Option(metavar="FOLDER", help="Write CSV files too.")] = None,
    start: Annotated[str | None, Option("--from", metavar="DATE", help="2026-03-02T06:00")] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", help="Stop before this.")] = None,
    by_station: Annotated[bool, Option("--by-station", help="Give no figure by person.")] = False,
    pick: Annotated[list[str] | None, _role("pick", "The actions that are picks.")] = None,
    place: Annotated[list[str] | None, _role("place", "Those that are places.")] = None,
    bent: Annotated[list[str] | None, _role("bent", BENT_HELP)] = None,
    high: Annotated[list[str] | None, _role("high", "Those done reaching high.")] = None,
) -> None:
    """Turn a journal or a recording into one HTML page for an analyst."""
    since, until = _instant("--from", start, -math.inf), _instant("--to", end, math.inf)
    if since >= until:
        raise InputError(f"--from {start} --to {end} spans nothing: --to must be the later")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the page's name ends in .html; --csv FOLDER gives CSV")
    patterns = {"pick": pick, "place": place, "bent": bent, "high": high}
    given = {role: tuple(names) for role, names in patterns.items() if names}

    try:
        figures = read_figures(paths, since, until, by_station=by_station, roles=given)
    except NothingToReport as error:
        raise InputError(f"{error}: widen --from and --to") if start or end else error from None

    title = paths[0].resolve().name + f" and {len(paths) - 1} more" * (len(paths) > 1)
    page = render(figures, title)
    with _writing(out, "utf-8") as file:
        file.write(page)
    if csv:
        for name, rows in figures.sheets().items():
            with _writing(csv / f"{name}.csv", ENCODING) as file:
                write_sheet(file, rows)


def _instant(flag: str, text: str | None, otherwise: float) -> float:
    try:
        return (
            datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() if text else otherwise
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{flag} {text}: write a date as 2026-03-02 or 2026-03-02T06:00"
        ) from error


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
