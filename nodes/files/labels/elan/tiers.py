"""Which of ELAN's tiers hold actions, and whose they are."""

import logging
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

from calibration.retarget import fold
from engines.errors import InputError
from engines.spans import EVERYONE, Span
from nodes.files.labels.contents import ACTION_NAMES, MAX_OVERLAP_S, TIME_TOLERANCE_S, listed, place

log = logging.getLogger(__name__)


def action_tiers(path: Path, tiers: Collection[str], dependent: Collection[str] = ()) -> list[str]:
    """The tiers called `action` or, if there is none, those that are not about another tier.

    Those are the `dependent` ones, and one such as `hand@W1` beside a tier `W1`.
    """
    read = [name for name in tiers if _is_called_action(name)] or [
        name
        for name in tiers
        if name not in dependent and (name.partition("@")[2] not in tiers or not name)
    ]
    if others := [name for name in tiers if name not in read]:
        log.info("%s: left out the tiers %s", path, listed(others))
    return read


def merged(path: Path, tiers: Mapping[str, list[Span]]) -> list[Span]:
    """The spans of the tiers of actions. Of several, each is a person's."""
    spans = [
        (span._replace(person=span.person or owner) if len(tiers) > 1 else span, name)
        for name, own in tiers.items()
        for owner in [name.partition("@")[2] or (EVERYONE if _is_called_action(name) else name)]
        for span in own
    ]
    spans.sort(key=lambda each: (each[0].person, each[0]))
    for (one, its), (other, theirs) in pairwise(spans):
        clash = one.person == other.person and one.action != other.action and its != theirs
        if clash and min(one.end, other.end) - other.start > MAX_OVERLAP_S + TIME_TOLERANCE_S:
            raise InputError(
                f"{place(path, other)}: the tiers {its!r} and {theirs!r} both label "
                f"{other.person!r} at {other.start:.3f} s; call the tier of actions `action` or "
                f"`action@{other.person}`, or export it alone"
            )
    return [span for span, _ in spans]


def _is_called_action(tier: str) -> bool:
    return fold(normalize("NFKC", tier).partition("@")[0]) in ACTION_NAMES
