"""The figures of any period, for `edge report` and the console."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge.history.reader import History
from edge.report.figures import Figures
from edge.report.spans import Roles, pair
from edge.report.work import WorkFigures
from engines.errors import InputError

log = logging.getLogger(__name__)


class NothingToReport(InputError):
    """No source was watched at any time in the period."""


def read_figures(
    paths: Sequence[Path],
    since: float = -math.inf,
    until: float = math.inf,
    *,
    by_station: bool = False,
    roles: Mapping[str, tuple[str, ...]] | None = None,
) -> Figures:
    """From configs, state folders, journals and recordings, between two Unix times.

    `roles` has the patterns for those of Roles that are not the usual ones.
    """
    now, history, roles = time.time(), History(paths), roles or {}  # noqa: TID251
    spans = pair(history.events(), history.seen_until, Roles(**roles))
    for role in roles:
        if not spans.players(role):
            log.warning("--%s matches none of %s", role, ", ".join(sorted(spans.actions)))
    spans, coverage = spans.within(since, until), history.coverage.within(since, until, now)
    if not (len(spans.rows) or coverage.outages or coverage.watched):
        is_cut = math.isfinite(since) or math.isfinite(until)
        raise NothingToReport(
            f"{paths[0]} holds nothing to report"
            + (" in that period" if is_cut else ": let the pipeline run first")
        )
    work = WorkFigures(history.work(), since, until, by_station or history.by_station)
    return Figures(spans, coverage, work, by_angle="bent" not in roles)
