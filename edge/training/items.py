"""Scores the `item` records that `edge replay` gives for labelled clips."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge.replay.plan import plan_replay
from engines.errors import InputError
from engines.items.evaluation.metrics import MAX_TIME_ERROR_S, ItemScores, score_items
from engines.progress import with_progress
from engines.records import WorkRecord
from nodes.files.hints import Hints
from nodes.files.labels.items import ItemLabel, plain_path

log = logging.getLogger(__name__)


def evaluate_items(
    labels: Mapping[Path, Sequence[ItemLabel]], hints: Hints, model: str | None, runtime: str
) -> ItemScores:
    """Replays each clip by itself. A clip is named by its path below the folder that holds all."""
    home = os.path.commonpath([plain_path(clip).parent for clip in labels])
    clips = {
        os.path.relpath(clip, home): (own, _find_items(clip, own, hints, model, runtime))
        for clip, own in with_progress(labels.items(), "finding items", len(labels))
    }
    return score_items(clips)


def _find_items(
    clip: Path, labels: Sequence[ItemLabel], hints: Hints, model: str | None, runtime: str
) -> list[WorkRecord]:
    plan = plan_replay([clip], hints, model=model)
    if len(plan.sources) > 1:
        raise InputError(f"{clip} holds several sources, and item labels are for one camera's")
    found, looked, last = list[WorkRecord](), False, -float("inf")
    for output in plan.process(runtime):
        found += [record for record in output.records if record["type"] == "item"]
        for packet in output.packets:
            looked = looked or packet.items is not None
            last = max(last, packet.poses.t.max()) if packet.poses else last
    if not looked:
        log.warning("%s: nothing looked for items, which takes colour; its labels are misses", clip)
    if late := sum(label.t > last + MAX_TIME_ERROR_S for label in labels):
        log.warning(
            "%s: %d of its item labels lie past the end, at %.3f s. Check that their times are "
            "seconds, not frames or milliseconds",
            *(clip, late, last),
        )
    return found
