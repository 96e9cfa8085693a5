"""Reads or analyses a report's inputs, and returns its figures for a period."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from edge.history.reader import History
from edge.replay.plan import ReplayPlan
from edge.report.figures import Figures
from edge.report.files import FileAnalysis, analyze_files
from edge.report.spans import Roles, pair
from edge.report.targets import Targets
from edge.report.work import WorkFigures
from engines.errors import InputError
from nodes.storage.recordings.format import read_header

log = logging.getLogger(__name__)


class NothingToReport(InputError):
    """No source was watched at any time in the period."""


def read_figures(
    paths: Sequence[Path],
    since: float | None = None,
    until: float | None = None,
    *,
    by_station: bool = False,
    roles: Mapping[str, tuple[str, ...]] | None = None,
    plan: ReplayPlan | None = None,
    runtime: str = "auto",
    takt: float | None = None,
    shifts: Sequence[str] = (),
) -> Figures:
    """Computes the figures of what History reads in `paths`, and of the files in `plan`.

    `since` and `until` are Unix times. `roles` has the patterns that differ from Roles' defaults.
    `takt` and `shifts` override those of the configs.
    """
    since, until = -math.inf if since is None else since, math.inf if until is None else until
    now, history, roles = time.time(), History(paths, since, until), roles or {}  # noqa: TID251
    files = analyze_files(plan, runtime, history) if plan else FileAnalysis([], [], {})
    by_station |= history.by_station or bool(plan and plan.site and plan.site.by_station)
    spans = pair(chain(history.events(), files.events), history.seen_until, Roles(**roles))
    for role in roles:
        if not spans.actions_in(role):
            log.warning("--%s matches none of %s", role, ", ".join(sorted(spans.actions)))
    spans, coverage = spans.within(since, until), history.coverage.within(since, until, now)
    if not (len(spans.rows) or coverage.outages or coverage.watched):
        is_cut = plan or math.isfinite(since) or math.isfinite(until)
        raise NothingToReport(
            f"{plan.sources[0].name if plan else paths[0]} holds nothing to report"
            + (" in that period" if is_cut else ": let the pipeline run first")
        )
    tracked = {lane.source for lane in spans.tracks}
    work = WorkFigures(chain(history.work(), files.records), since, until, by_station, tracked)
    targets = Targets([*(_sites(plan) if plan else ()), *history.sites], takt, shifts)
    return Figures(spans, coverage, work, "bent" not in roles, files.undated, targets)


def _sites(plan: ReplayPlan) -> list[Mapping[str, Any]]:
    """Returns the plan's config, and then those of its recordings, the newest first."""
    files = dict.fromkeys(file for source in plan.sources for file in source.recordings()[::-1])
    given = [plan.site.model_dump()] if plan.site else []
    return [*given, *(read_header(file).config for file in files)]
