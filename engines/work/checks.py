"""Checks that each source, action, bin, zone and angle that a config names exists."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from calibration.angles import ANGLES
from engines.settings import Key, unknown
from engines.work.settings import Bin, Procedure, Step, Work, WorkEntry
from engines.work.zones import Zone

Fault = tuple[Key, str]  # a place in the config, and what is wrong there
Cameras = Mapping[str, Sequence[str]]  # by source, where known: itself, a station's, or none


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


def camera_faults(work: Work, sources: Sequence[str], cameras: Cameras) -> Iterator[Fault]:
    """Each place that needs a camera, where none of the sources that it applies to can have it."""

    def known_cameras(entry: WorkEntry, *bins: str | None) -> Cameras:
        """The cameras of the entry's sources that have these bins, if all of them are known."""
        own = [
            source
            for source in sources
            if entry.applies_to(source)
            and {*bins} <= {None, *(at.name for at in work.bins if at.applies_to(source))}
        ]
        return {source: cameras[source] for source in own} if {*own} <= {*cameras} else {}

    for index, entry in enumerate(work.bins):
        if entry.picture and (known := known_cameras(entry)):
            yield from _picture_faults(("bins", index), entry, known)
    for index, procedure in enumerate(work.procedures):
        for key, step in _steps(procedure, ("procedures", index, "steps")):
            if step.item and (why := _lack_of_camera(known_cameras(procedure, *procedure.bins))):
                yield (*key, "item"), f"{why} to see items; name a source that has one"
    for index, rule in enumerate(work.rules):
        if rule.item and (why := _lack_of_camera(known_cameras(rule, rule.bin))):
            yield ("rules", index, "item"), f"{why} to see items; name a source that has one"


def _picture_faults(key: Key, entry: Bin, cameras: Cameras) -> Iterator[Fault]:
    if why := _lack_of_camera(cameras):
        yield (*key, "picture"), f"{why}; name a source that has one, or give a `box` in metres"
    elif not any((entry.camera or source) in own for source, own in cameras.items()):
        names = [name for own in cameras.values() for name in own]
        missing = f"is missing; name the station's camera that shows the bin: {', '.join(names)}"
        yield (*key, "camera"), unknown("camera", entry.camera, names) if entry.camera else missing


def _lack_of_camera(cameras: Cameras) -> str:
    """That these sources have no camera, in words. It is empty if one has, or there are none."""
    if not cameras or any(cameras.values()):
        return ""
    return (
        f"the source {next(iter(cameras))!r} has no camera"
        if len(cameras) == 1
        else "no source has a camera"
    )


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
