"""Chooses a model's rate, delay and joints from the labelled takes that it is to learn."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from calibration.poses import Poses
from calibration.skeleton import KNEES, TORSO_CORNERS, WRISTS
from engines.dest.card import BODY, Bone, Card, Decoding
from engines.dest.legs import POSTURES
from engines.errors import InputError
from engines.spans import frame_spans

RATES = (10, 15, 20, 30)  # steps a second
MIN_STEPS_PER_ACTION = 10  # that a brief action should span
DELAY_RANGE_S = (0.3, 0.7)  # the delay is two thirds of a usual action, within this range
LOOK_AHEAD_SHARE = 0.7  # of the delay; the decoder's lag is the rest
BRIEF_SHARE = 0.6  # of its usual length, below which an action costs more
MAX_MODEL_JOINTS = 64
MAX_FRAME_GAP_S = 1.5  # a longer gap between a person's frames is no part of an action's length
HAND_WORDS = ("pick", "place", "carry", "reach")


def examples(take: Poses) -> Iterator[tuple[NDArray[np.int64], list[tuple[str, slice]]]]:
    """Yields each person's rows, and their examples: a label and a slice of those rows."""
    for rows in rows_by_person(take.person).values():
        spans = frame_spans([take.action[row] for row in rows] if take.action else [])
        yield rows, [(span.action, slice(span.start, span.end)) for span in spans]


def rows_by_person(people: Sequence[str]) -> dict[str, NDArray[np.int64]]:
    rows = defaultdict(list)
    for row, person in enumerate(people):
        rows[person].append(row)
    return {person: np.array(own) for person, own in rows.items()}


def durations(takes: Sequence[Poses]) -> dict[str, list[float]]:
    """Returns the length in seconds of each example of each label."""
    found = defaultdict(list)
    for take in takes:
        for rows, parts in examples(take):
            gaps = np.diff(take.t[rows], append=take.t[rows[-1]])
            for label, part in parts:
                found[label].append(gaps[part].sum(where=np.abs(gaps[part]) < MAX_FRAME_GAP_S))
    return dict(sorted(found.items()))


def choose_rate_and_delay(takes: Sequence[Poses]) -> tuple[float, float]:
    """Returns the steps a second and the delay in seconds that suit the takes' actions."""
    usual = [np.median(lengths) for lengths in durations(takes).values()]
    gaps = np.concatenate([np.diff(take.t[rows]) for take in takes for rows, _ in examples(take)])
    recorded = 1 / np.median(gaps[gaps > 0]) if (gaps > 0).any() else RATES[0]
    needed = MIN_STEPS_PER_ACTION / max(np.percentile(usual, 25), 1e-3)
    rate = next((rate for rate in RATES if rate >= needed), RATES[-1])
    delay = float(np.clip(np.median(usual) * 2 / 3, *DELAY_RANGE_S))
    return float(min(rate, max(round(recorded), 1))), round(delay, 1)


def decoding_for(delay: float, rate: float) -> Decoding:
    steps = int(delay * rate + 1e-6)
    look_ahead = round(LOOK_AHEAD_SHARE * steps)
    return Decoding(look_ahead=look_ahead, lag=steps - look_ahead)


def brief_lengths(takes: Sequence[Poses], card: Card) -> dict[str, float]:
    """Returns `Decoding.brief`: for each action, the steps below which it is unusually short."""
    found: dict[str, list[float]] = defaultdict(list)
    for label, lengths in durations(takes).items():
        if (action := card.classes.get(label, label)) in card.outcomes:
            found[action] += lengths
    usual = {action: float(np.median(lengths)) * card.rate for action, lengths in found.items()}
    return {action: max(round(BRIEF_SHARE * steps, 1), 1) for action, steps in usual.items()}


def hand_actions(takes: Sequence[Poses], actions: Iterable[str]) -> tuple[str, ...]:
    """Returns the actions whose first word is in HAND_WORDS, or none if no hand is ever seen."""
    if not any(np.isfinite(take.xyz[:, WRISTS]).any() for take in takes):
        return ()
    first = {action: re.split(r"[\W_]", action.casefold())[0] for action in actions}
    return tuple(sorted(action for action, word in first.items() if word in HAND_WORDS))


def leg_postures(takes: Sequence[Poses], classes: Mapping[str, str]) -> tuple[str, ...]:
    """Returns the POSTURES among the actions, but for any that is mostly taught with no knees."""
    balance = Counter[str]()  # each action's frames with a knee, less those without
    for take in takes:
        has_knee = np.isfinite(take.xyz[:, KNEES, 0]).sum(axis=1) > 0
        for label, is_seen in zip(take.action or (), has_knee, strict=False):
            balance[classes.get(label, label)] += 1 if is_seen else -1
    return tuple(sorted(one for one in {*POSTURES} & {*classes.values()} if balance[one] >= 0))


def extended_layout(takes: Sequence[Poses], wanted: Sequence[str]) -> tuple[Bone, ...]:
    """Adds joints to the standard body. Each one's parent is the joint that it stays nearest."""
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
    if len(layout) + len(extra) > MAX_MODEL_JOINTS:
        raise InputError(f"--joints: a model has at most {MAX_MODEL_JOINTS} joints; name fewer")

    places = {name: _in_body_frame(takes, name) for name in [*body, *extra]}
    if unseen := [name for name in extra if np.isnan(places[name]).all()]:
        raise InputError(f"--joints: {unseen[0]!r} is never seen; leave it out")
    while extra:
        pairs = [(joint, bone.joint) for joint in extra for bone in layout]
        joint, parent = min(pairs, key=lambda pair: _bone_cost(places[pair[0]] - places[pair[1]]))
        bones = places[joint] - places[parent]
        direction, length = np.nanmean(bones, axis=0), np.nanmedian(np.linalg.norm(bones, axis=1))
        rest = max(length, 0.01) * (direction + 1e-6) / np.linalg.norm(direction + 1e-6)
        layout.append(Bone(joint=joint, parent=parent, rest=rest.round(3).tolist()))
        extra.remove(joint)
    return tuple(layout)


def _bone_cost(bones: NDArray) -> float:
    """Returns a bone's mean length plus three standard deviations. Lower is more plausible."""
    lengths = np.linalg.norm(bones, axis=1)
    lengths = lengths[np.isfinite(lengths)]
    return float(lengths.mean() + 3 * lengths.std()) if len(lengths) else np.inf


def _in_body_frame(takes: Sequence[Poses], name: str) -> NDArray:
    """Returns a sample of a joint's positions, with the body turned to face along X."""
    parts = []
    for take in takes:
        xyz = take.xyz[:: 1 + len(take) // 200]
        corners = xyz[:, TORSO_CORNERS, :2]
        left = np.nansum(corners[:, ::2] - corners[:, 1::2], axis=1)
        place = xyz[:, take.names.index(name)]
        plan = (place[:, 0] + 1j * place[:, 1]) * np.exp(1j * np.arctan2(left[:, 0], left[:, 1]))
        parts.append(np.c_[plan.real, plan.imag, place[:, 2]])
    return np.concatenate(parts)
