"""Chooses and groups the rows that the page's tables show. The CSV files have all of them."""

from collections import defaultdict
from typing import Any

from edge.studies.figures.comparison import MIN_CYCLES
from edge.studies.figures.cycles import most_different
from edge.studies.figures.hands import MIN_MOVE_SPEED, MIN_WAIT_S, MIN_WALK_SPEED
from edge.studies.figures.tables import StudyFigures

MAX_DIFFERENT, MAX_LISTED, MAX_CYCLES_LISTED = 5, 12, 500
MAX_PLAIN_T = 30 * 86_400  # a later `t` is taken for a date
MAX_REPETITIVE_CYCLE_S = 15  # REBA's activity score is for over four repeats a minute


def of(figures: StudyFigures) -> dict[str, Any]:
    scored = [row for row in figures.postures if row.reba]
    assumed = [row.assumed.split("; ") for row in scored]
    shared = [text for text in assumed[0] if all(text in own for own in assumed)] if scored else []
    parts = defaultdict(list)
    for part in figures.body_parts:
        parts[part.number].append(part)
    longest = sorted(figures.set_apart, key=lambda row: (bool(row.duration), -row.duration))
    is_quick = (figures.spread.median or MAX_REPETITIVE_CYCLE_S) < MAX_REPETITIVE_CYCLE_S
    return {
        "different": most_different(figures.cycles, MAX_DIFFERENT),
        "untimed": [row for row in figures.cycles if row.status != "timed"],
        "set_apart": sorted(longest[:MAX_LISTED], key=figures.set_apart.index),
        "has_workers": len(figures.workers) > 1,
        "arms_alone": all(cycle.track.in_picture for cycle in figures.study.cycles),
        "worst": max(scored, key=lambda row: (row.reba, row.least_reba), default=None),
        "parts": dict(parts),
        "assumed_for_all": shared,
        "assumed_for": {
            row.number: [text for text in own if text not in shared]
            for row, own in zip(scored, assumed, strict=True)
        },
        "may_be_repetitive": is_quick and any(text.startswith("activity") for text in shared),
        "limits": {
            "listed": MAX_LISTED,
            "cycles": MAX_CYCLES_LISTED,
            "compared": MIN_CYCLES,
            "wait": MIN_WAIT_S,
            "move": MIN_MOVE_SPEED,
            "walk": MIN_WALK_SPEED,
        },
    }
