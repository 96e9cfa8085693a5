"""Checks that each source, action, bin, zone and angle that a config names exists."""

from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from calibration.angles import ANGLES
from engines.settings import Key, unknown
from engines.work.settings import Procedure, Step, Work, WorkEntry
from engines.work.zones import Zone

Fault = tuple[Key, str]  # a place in the config, and what is wrong there
FindCameras = Callable[[str], Sequence[str] | None]  # of a source, or None if they are unknown


def matching_actions(pattern: str, actions: Sequence[str]) -> list[str]:
    """The actions that match a glob pattern. An action's exact name matches only itself."""
    return [pattern] if pattern in actions else [a for a in actions if fnmatchcase(a, pattern)]


def faults(
    work: Work, sources: Sequence[str] | None, zones: Sequence[Zone], actions: Sequence[str] | None
) -> Iterator[Fault]:
    """Each place in the config that cannot work, and why. An argument of None is not checked."""
    for section in ("bins", "procedures", "rules", "ergonomics"):
        for index, entry in enumerate(getattr(work, section)):
            if sources is not None and entry.source not in (None, *sources):
                yield (section, index, "source"), unknown("source", entry.source or "", sources)
    yield from _duplicate_names({"bins": work.bins})
    yield from _duplicate_names({"procedures": work.procedures, "rules": work.rules})

    for index, procedure in enumerate(work.procedures):
        bins = _names_for(procedure, work.bins)
        for key, step in _steps(procedure, ("procedures", index, "steps")):
            yield from _action_faults(key, step.action, actions)
            if step.bin and step.bin not in bins:
                yield (*key, "bin"), unknown("bin", step.bin, bins)
        owners = {procedure.source, *(entry.source for entry in work.bins)}
        if procedure.bins <= {*bins} and not any(work.can_follow(procedure, s) for s in owners):
            yield ("procedures", index), "its bins belong to several sources; use those of one"

    for index, rule in enumerate(work.rules):
        yield from _action_faults(("rules", index, "action"), rule.action, actions)
        if rule.zone and rule.zone not in (known := _names_for(rule, zones)):
            yield ("rules", index, "zone"), unknown("zone", rule.zone, known)
        if rule.bin and rule.bin not in (known := _names_for(rule, work.bins)):
            yield ("rules", index, "bin"), unknown("bin", rule.bin, known)
        if rule.angle and rule.angle not in ANGLES:
            yield ("rules", index, "angle"), unknown("angle", rule.angle, ANGLES)

    for index, settings in enumerate(work.ergonomics):
        for name in sorted({"pick", "place"} & settings.model_fields_set):
            for pattern in getattr(settings, name):
                yield from _action_faults(("ergonomics", index, name), pattern, actions)


def picture_faults(work: Work, sources: Sequence[str], cameras_of: FindCameras) -> Iterator[Fault]:
    """Each bin in the picture of a camera that none of its sources has."""
    for index, entry in enumerate(work.bins):
        cameras = _cameras_for(entry, (), work, sources, cameras_of) if entry.picture else {}
        names = [name for own in cameras.values() for name in own]
        if cameras and not names:
            cure = "name a source that has one, give keypoints an `image_size`, or give a `box`"
            why = f"{_none_has(cameras)} camera; {cure}"
            yield ("bins", index, "picture"), why
        elif cameras and not any((entry.camera or name) in own for name, own in cameras.items()):
            why = f"is missing; name the station's camera that shows the bin: {', '.join(names)}"
            why = unknown("camera", entry.camera, names) if entry.camera else why
            yield ("bins", index, "camera"), why


def item_faults(work: Work, sources: Sequence[str], cameras_of: FindCameras) -> Iterator[Fault]:
    """Each step, rule or study that needs items or arms, where no camera looks for them."""
    uses: list[tuple[Key, WorkEntry, Collection[str]]] = [
        ((*key, "item"), procedure, procedure.bins)
        for index, procedure in enumerate(work.procedures)
        for key, step in _steps(procedure, ("procedures", index, "steps"))
        if step.item
    ]
    for index, procedure in enumerate(work.procedures):
        if (template := procedure.template) and (template.in_picture or not template.frames):
            uses.append((("procedures", index, "study"), procedure, ()))
    for index, rule in enumerate(work.rules):
        if rule.item:
            uses.append((("rules", index, "item"), rule, [rule.bin] if rule.bin else []))
    for key, entry, bins in uses:
        cameras = _cameras_for(entry, bins, work, sources, cameras_of)
        if cameras and not any(cameras.values()):
            why = "camera that looks for items, which takes colour, BlazePose and `hands: true`"
            yield key, f"{_none_has(cameras)} {why}"


def _cameras_for(
    entry: WorkEntry,
    bins: Collection[str],
    work: Work,
    sources: Sequence[str],
    cameras_of: FindCameras,
) -> dict[str, Sequence[str]]:
    """The cameras of each of the entry's sources that has these bins. Empty if any is unknown."""
    cameras = {}
    for source in filter(entry.applies_to, sources):
        if {*bins} <= {at.name for at in work.bins if at.applies_to(source)}:
            if (own := cameras_of(source)) is None:
                return {}
            cameras[source] = own
    return cameras


def _none_has(sources: Collection[str]) -> str:
    return f"the source {min(sources)!r} has no" if len(sources) == 1 else "no source has a"


def _action_faults(key: Key, action: str | None, actions: Sequence[str] | None) -> Iterator[Fault]:
    if action and actions is not None and not matching_actions(action, actions):
        yield key, unknown("action", action, actions)


def _names_for(entry: WorkEntry, places: Sequence[WorkEntry]) -> list[str]:
    return [at.name for at in places if entry.source is None or at.applies_to(entry.source)]


def _steps(procedure: Procedure, key: Key) -> Iterator[tuple[Key, Step]]:
    for index, entry in enumerate(procedure.steps):
        yield (*key, index), entry
        yield from (((*key, index, "any_order", n), step) for n, step in enumerate(entry.any_order))


def _duplicate_names(sections: dict[str, Sequence[WorkEntry]]) -> Iterator[Fault]:
    taken: dict[str, set[str | None]] = {}
    for section, entries in sections.items():
        for index, entry in enumerate(entries):
            sources = taken.setdefault(entry.name, set())
            if sources and (entry.source is None or sources & {None, entry.source}):
                message = f"{entry.name!r} is taken at this source; rename one"
                yield (section, index, "name"), message
            sources.add(entry.source)
