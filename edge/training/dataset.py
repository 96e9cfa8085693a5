"""Reads the labelled takes, checks their labels, and splits them for validation."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import combinations, compress, pairwise
from pathlib import Path

import numpy as np

from calibration.poses import Poses
from calibration.skeleton import SHOULDERS
from engines.dest.card import UNKNOWN
from engines.dest.labels import is_partial, meaning, named_actions
from engines.dest.training.hyperparameters import durations, examples
from engines.errors import InputError
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints
from nodes.files.labels.timeline import labels_beside
from nodes.files.tables.table import read_columns

log = logging.getLogger(__name__)

MIN_EXAMPLES = 10  # of an action; docs/accuracy-one-set.md has the measurement
MIN_EXAMPLES_TO_ADD = 4  # of an action that is added to a model
MAX_LABELS = 256
MIN_GAP_S = 0.3  # a shorter gap between two labels is only an inexact boundary
SKIP = "skip"

_PERSON_NAME = re.compile(
    r"(?<![a-z])(?:s|p|subj|subject|person|participant|worker|operator|actor|user)[-_ ]?(\d+)", re.I
)


@dataclass(frozen=True)
class LabelledTake:
    """One labelled recording, or one named person in it."""

    name: str
    poses: Poses
    who: str | None  # the real person, where the recording tells
    set: str = ""  # the folder of the data set that it is part of
    partly_checked: bool = False  # its gaps hold a model's guesses, and say nothing


Takes = Sequence[LabelledTake]


def read_renaming(path: Path | None) -> dict[str, str]:
    """Returns each label's new name, from a CSV file with the columns `from` and `to`."""
    names: dict[str, str] = {}
    for line, (old, new) in read_columns(path, "from", "to") if path else ():
        if not old or not new:
            raise InputError(f"{path}:{line}: fill in both `from` and `to`, or delete the row")
        if names.setdefault(old, new) != new:
            raise InputError(f"{path}:{line}: {old!r} is already {names[old]!r}; keep one row")
    return names


def data_sets(paths: Sequence[Path]) -> list[str]:
    """Names the data sets: each folder but one person's or one recording, and "" for all else."""

    def is_set(path: Path) -> bool:
        own = _PERSON_NAME.fullmatch(path.absolute().name)
        return path.is_dir() and not own and find_takes([path]) != [path]

    return list(dict.fromkeys(str(path) if is_set(path) else "" for path in paths))


def read_takes(
    paths: Sequence[Path], hints: Hints, model_rate: float | None = None
) -> list[LabelledTake]:
    """Returns a take for each labelled recording, or for each named person in it."""
    takes: list[LabelledTake] = []
    folders = [Path(name) for name in data_sets(paths) if name]
    for path in find_takes(paths):
        poses = Poses.join(list(read_poses(path, hints, model_rate=model_rate)))
        seen = np.isfinite(poses.xyz[:, SHOULDERS]).all(axis=(1, 2))
        if any(compress(poses.action or (), np.ravel(seen))):
            home = next((str(folder) for folder in folders if folder in path.parents), "")
            partly = bool((labels := labels_beside(path)) and labels.tells_guesses)
            takes += (replace(t, set=home, partly_checked=partly) for t in _by_person(path, poses))
        else:
            log.warning("%s is left out: no frame of it has both a person and a label", path)
    if not takes:
        raise InputError(
            f"{paths[0]}: nobody in it is labelled; add an `action` column, or a NAME.labels.csv"
        )
    return _unify_case(takes)


def _unify_case(takes: Takes) -> list[LabelledTake]:
    """Merges labels that differ only in letter case, under their most common spelling."""
    counts = Counter(label for take in takes for label in take.poses.action or ())
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    for label in counts:
        if label != usual[label.casefold()]:
            log.warning("%r is taken as %r", label, usual[label.casefold()])
    spelt = ([usual[label.casefold()] for label in take.poses.action or ()] for take in takes)
    return [replace(t, poses=replace(t.poses, action=a)) for t, a in zip(takes, spelt, strict=True)]


def _by_person(path: Path, poses: Poses) -> Iterator[LabelledTake]:
    """Splits a recording by its people, unless it is one person's or they are track numbers."""
    named = _PERSON_NAME.search(path.stem) or _PERSON_NAME.fullmatch(path.absolute().parent.name)
    people = dict.fromkeys(poses.person)
    are_tracks = any(name[-1].isdigit() and not _PERSON_NAME.fullmatch(name) for name in people)
    if named or are_tracks:
        yield LabelledTake(path.stem, poses, named and f"person {int(named[1])}")
        return
    for person in people:
        own = poses.select(np.array(poses.person) == person)
        if any(own.action or ()):
            yield LabelledTake(f"{path.stem}/{person}", own, person)


def fill_gaps(takes: Takes, unlabelled: str | None) -> list[LabelledTake]:
    """Gives the gaps between labels the label `unlabelled`, or by default decides for each set.

    If its labels mostly stand apart, they mark only what matters, and the gaps become `unknown`. If
    they mostly touch, or a file tells checked labels from guesses, the gaps stay unlabelled.
    """
    alike = defaultdict(list)
    for take in takes:
        alike[take.set, take.partly_checked].append(take)
    return [take for own in alike.values() for take in _fill_gaps(own, unlabelled)]


def by_set(takes: Takes) -> dict[str, list[LabelledTake]]:
    sets = defaultdict(list)
    for take in takes:
        sets[take.set].append(take)
    return sets


def _fill_gaps(takes: Takes, unlabelled: str | None) -> list[LabelledTake]:
    gaps = [seconds for take in takes for _, seconds in _gaps(take.poses)]
    apart = len(gaps) and np.median(gaps) >= MIN_GAP_S and not takes[0].partly_checked
    name = unlabelled or (UNKNOWN if apart else SKIP)
    share = np.mean([not label for take in takes for label in take.poses.action or ()])
    if share:
        fate = ", and are left out" if name == SKIP else f": gaps are learned as {name!r}"
        log.info("%.0f%% of the frames have no label%s (see --unlabelled)", 100 * share, fate)
    return [t if name == SKIP else replace(t, poses=_filled(t.poses, name)) for t in takes]


def _gaps(poses: Poses) -> Iterator[tuple[np.ndarray, float]]:
    """Yields the rows and the length in seconds of each gap between a person's labels."""
    for rows, parts in examples(poses):
        for (_, before), (_, after) in pairwise(parts):
            seconds = poses.t[rows[after.start]] - poses.t[rows[before.stop]]
            yield rows[before.stop : after.start], seconds


def _filled(poses: Poses, name: str) -> Poses:
    labels = np.array(poses.action, object)
    for rows, seconds in _gaps(poses):
        if seconds >= MIN_GAP_S:
            labels[rows] = name
    return replace(poses, action=labels.tolist())


def review_labels(
    takes: Takes, rename: Mapping[str, str], known: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Reports on the labels, and returns the network's classes, each with its action.

    The `known` classes, of a model that is being added to, come first.
    """
    rename = {old.casefold(): new for old, new in rename.items()}
    lengths = durations([take.poses for take in takes])
    if len(lengths) > MAX_LABELS:
        raise InputError(
            f"there are {len(lengths)} different labels, and a model has at most {MAX_LABELS}: "
            "is that column the action?"
        )
    renamed = {label: rename.get(label.casefold(), "") for label in lengths if label != UNKNOWN}
    partial = {label: to for label, to in renamed.items() if is_partial(to)}
    own = {label: to or label for label, to in renamed.items() if label not in partial}
    classes = dict(known or {})
    # A label that is an action's own name stands for any of that action's classes.
    finer = {action for label, action in own.items() if label != action} | {*classes.values()}
    for label, action in own.items():
        if label not in classes and (label != action or action not in finer):
            classes[label] = action
    for action in [*sorted(set[str]().union(*map(named_actions, partial.values()))), UNKNOWN]:
        if action not in classes.values():
            classes[action] = action
    for label, to in partial.items():
        meaning(to, {*classes.values()})
        log.info("%s: %d examples of a partial label", label, len(lengths[label]))

    by_action: dict[str, list[float]] = defaultdict(list)
    for label in lengths.keys() - partial.keys():
        by_action[classes.get(label, label)] += lengths[label]
    if len(by_action) < 2 and not known and not partial:
        raise InputError(
            f"every label is {next(iter(by_action))!r}: label what happens in between too, "
            "give --unlabelled a name, or use --add-to"
        )
    _report_examples(by_action, MIN_EXAMPLES_TO_ADD if known else MIN_EXAMPLES)
    for pair in combinations(sorted({*by_action, *classes.values()}), 2):
        if _is_near_duplicate(*pair):
            log.warning(
                "%r and %r are nearly the same name; if they are one, join them with --rename",
                *pair,
            )
    return classes


def _report_examples(durations: Mapping[str, Sequence[float]], enough: int) -> None:
    for action, found in sorted(durations.items()):
        log.info("%s: %d examples, usually %.1f s long", action, len(found), np.median(found))
    for action, found in sorted(durations.items()):
        if (n := len(found)) < enough:
            log.warning(
                "%r has too few examples to learn well (%d): label %d or more", action, n, enough
            )


def _is_near_duplicate(one: str, other: str) -> bool:
    """Whether two names differ only by case, punctuation, an ending or a typo."""
    words = [re.findall(r"[^\W_]+", name.casefold()) for name in (one, other)]
    if "".join(words[0]) == "".join(words[1]):
        return True
    differing = [sorted(pair, key=len) for pair in zip(*words, strict=False) if pair[0] != pair[1]]
    if len(words[0]) != len(words[1]) or len(differing) != 1:
        return False
    short, long = differing[0]
    typo = SequenceMatcher(None, short, long).ratio() >= 0.8 or sorted(short) == sorted(long)
    inflected = long in (f"{short}ing", f"{short}ed")
    return (short + long).isalpha() and len(long) > 3 and (typo or inflected)


def hold_out(takes: Takes, share: float) -> tuple[list[LabelledTake], list[LabelledTake]]:
    """Returns the takes to train on and those to validate on, which may be none."""
    learn, held = _split(takes, share)
    if lost := sorted(_labels(held) - _labels(learn) - {""}):
        log.warning(
            "nothing is held out, as that would take every example of %s. The scores will flatter "
            "the model, and its confidence is not scaled: record the work again to mend both",
            ", ".join(lost),
        )
        return list(takes), []
    log.info("holding out %s", ", ".join(take.name for take in held))
    return learn, held


def _labels(takes: Takes) -> set[str]:
    return {label for take in takes for label in take.poses.action or ()}


def _split(takes: Takes, share: float) -> tuple[list[LabelledTake], list[LabelledTake]]:
    """Splits by person, or else by take, or else in time. The split is not random."""
    groups: dict[str | None, list[LabelledTake]] = defaultdict(list)
    for take in takes:
        groups[take.who].append(take)
    parts = list(groups.values())
    if None in groups or len(groups) < 2:
        parts = [[take] for take in takes]
        log.warning(
            "%s, so %s held out, and the scores will flatter a stranger's. "
            "Start each file's name with its person, as in p01-monday.csv",
            "cannot tell who is who" if None in groups else "there is only one person",
            "whole recordings are" if len(takes) > 1 else "the recording's end is",
        )
    if len(parts) == 1:
        poses = takes[0].poses
        labelled = np.flatnonzero(np.array(poses.action) != "")
        cut = labelled[int(len(labelled) * (1 - share))]
        return [replace(takes[0], poses=poses[:cut])], [replace(takes[0], poses=poses[cut:])]

    held = _choose_held(parts, list(by_set(takes)), share)
    learn = [take for index, part in enumerate(parts) if index not in held for take in part]
    return learn, [take for index in sorted(held) for take in parts[index]]


def _choose_held(parts: Sequence[Takes], set_names: Sequence[str], share: float) -> set[int]:
    """Chooses people evenly from each set, but never the only one who shows an action.

    Sets may share people, and whoever is held out of one is held out of all.
    """
    sets = [[n for n, part in enumerate(parts) if name in by_set(part)] for name in set_names]
    quotas = [(own, min(max(round(share * len(own)), 1), max(len(own) - 1, 1))) for own in sets]
    shown, held = [_labels(part) for part in parts], set[int]()
    for own, count in sorted(quotas, key=lambda quota: len(quota[0])):
        spaced = [own[int((n + 0.5) * len(own) / count)] for n in range(count)]
        for index in [*spaced, *own] if len(own) > 1 else ():
            others = (seen for n, seen in enumerate(shown) if n != index and n not in held)
            room = all(len(held & {*some}) < most for some, most in quotas if index in some)
            if room and shown[index] <= set().union(*others):
                held.add(index)
    return held or set(spaced)
