"""Chooses a model's rate, delay and joints from the labelled takes that it is to learn."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, TORSO, Poses
from engines.dest.card import BODY, Bone, Card, Decoding
from engines.dest.decoding.segments import Segment, segments
from engines.errors import InputError

RATES = (10, 15, 20, 30)  # steps a second
STEPS_IN_AN_ACTION = 10  # that a brief action should span
DELAYS = (0.3, 0.7)  # seconds: two thirds of a usual action, within these
LOOKING = 0.7  # the share of the delay that the network has; the decoder has the rest
BRIEF = 0.6  # the share of its usual length below which an action is doubted
MOST_JOINTS = 64
AWAY = 1.5  # seconds between two of a person's frames, which are then no part of one action
HAND_WORDS = ("pick", "place", "carry", "reach")


def examples(take: Poses) -> Iterator[tuple[NDArray[np.int64], list[Segment]]]:
    """Each person's rows, and the labelled segments among those."""
    rows = defaultdict(list)
    for row, person in enumerate(take.person):
        rows[person].append(row)
    for own in rows.values():
        yield np.array(own), segments([take.action[row] for row in own] if take.action else [])


def durations(takes: Sequence[Poses]) -> dict[str, list[float]]:
    """Seconds, for each example of each label."""
    found = defaultdict(list)
    for take in takes:
        for rows, parts in examples(take):
            gaps = np.diff(take.t[rows], append=take.t[rows[-1]])
            for label, start, end in parts:
                found[label].append(gaps[start:end].sum(where=np.abs(gaps[start:end]) < AWAY))
    return dict(sorted(found.items()))


def choose_rate_and_delay(takes: Sequence[Poses]) -> tuple[float, float]:
    """The rate and the delay."""
    usual = [np.median(lengths) for lengths in durations(takes).values()]
    gaps = np.concatenate([np.diff(take.t[rows]) for take in takes for rows, _ in examples(take)])
    recorded = 1 / np.median(gaps[gaps > 0]) if (gaps > 0).any() else RATES[0]
    needed = STEPS_IN_AN_ACTION / max(np.percentile(usual, 25), 1e-3)
    rate = next((rate for rate in RATES if rate >= needed), RATES[-1])
    delay = float(np.clip(np.median(usual) * 2 / 3, *DELAYS))
    return float(min(rate, max(round(recorded), 1))), round(delay, 1)


def decoding_for(delay: float, rate: float) -> Decoding:
    steps = int(delay * rate + 1e-6)
    return Decoding(look_ahead=round(LOOKING * steps), lag=steps - round(LOOKING * steps))


def brief_lengths(takes: Sequence[Poses], card: Card) -> dict[str, float]:
    """In steps, for each action."""
    found: dict[str, list[float]] = defaultdict(list)
    for label, lengths in durations(takes).items():
        if (action := card.classes.get(label, label)) in card.outcomes:
            found[action] += lengths
    usual = {action: float(np.median(lengths)) * card.rate for action, lengths in found.items()}
    return {action: max(round(BRIEF * steps, 1), 1) for action, steps in usual.items()}


def hand_actions(takes: Sequence[Poses], actions: Iterable[str]) -> tuple[str, ...]:
    """Those whose first word says that a hand does them, unless the takes show no hands."""
    wrists = [JOINT["left_wrist"], JOINT["right_wrist"]]
    if not any(np.isfinite(take.xyz[:, wrists]).any() for take in takes):
        return ()
    first = {action: re.split(r"[\W_]", action.casefold())[0] for action in actions}
    return tuple(sorted(action for action, word in first.items() if word in HAND_WORDS))


def extended_layout(takes: Sequence[Poses], wanted: Sequence[str]) -> tuple[Bone, ...]:
    """The body with more joints, each hung from the one that it keeps nearest and steadiest to."""
    layout, body = list(BODY), {bone.joint for bone in BODY}
    shared = [n for n in takes[0].names if n not in body and all(n in take.names for take in takes)]
    by_case = {name.casefold(): name for name in [*shared, *body]}
    if absent := [name for name in wanted if name.casefold() not in {*by_case, "all"}]:
        raise InputError(
            f"--joints: {absent[0]!r} is not in every recording; choose from all, "
            f"{', '.join(shared)}"
        )
    chosen = {by_case.get(name.casefold()) for name in wanted}
    extra = [name for name in shared if name in chosen or None in chosen]
    if len(layout) + len(extra) > MOST_JOINTS:
        raise InputError(f"--joints: a model has at most {MOST_JOINTS} joints; name fewer")

    places = {name: _in_body_frame(takes, name) for name in [*body, *extra]}
    if unseen := [name for name in extra if np.isnan(places[name]).all()]:
        raise InputError(f"--joints: {unseen[0]!r} is never seen; leave it out")
    while extra:
        pairs = [(joint, bone.joint) for joint in extra for bone in layout]
        joint, parent = min(pairs, key=lambda pair: _slack(places[pair[0]] - places[pair[1]]))
        bones = places[joint] - places[parent]
        way, length = np.nanmean(bones, axis=0), np.nanmedian(np.linalg.norm(bones, axis=1))
        rest = max(length, 0.01) * (way + 1e-6) / np.linalg.norm(way + 1e-6)
        layout.append(Bone(joint=joint, parent=parent, rest=rest.round(3).tolist()))
        extra.remove(joint)
    return tuple(layout)


def _slack(bones: NDArray) -> float:
    lengths = np.linalg.norm(bones, axis=1)
    lengths = lengths[np.isfinite(lengths)]
    return float(lengths.mean() + 3 * lengths.std()) if len(lengths) else np.inf


def _in_body_frame(takes: Sequence[Poses], name: str) -> NDArray:
    """(some rows, 3): a joint's place, with the body turned to face along X."""
    parts = []
    for take in takes:
        xyz = take.xyz[:: 1 + len(take) // 200]
        corners = xyz[:, [JOINT[corner] for corner in TORSO], :2]
        left = np.nansum(corners[:, ::2] - corners[:, 1::2], axis=1)
        place = xyz[:, take.names.index(name)]
        plan = (place[:, 0] + 1j * place[:, 1]) * np.exp(1j * np.arctan2(left[:, 0], left[:, 1]))
        parts.append(np.c_[plan.real, plan.imag, place[:, 2]])
    return np.concatenate(parts)
