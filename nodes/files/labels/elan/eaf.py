"""ELAN's own file, in the ELAN Annotation Format (EAF)."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from engines.errors import InputError
from engines.spans import Span
from nodes.files.labels import selection
from nodes.files.labels.contents import Contents, Timebase, checked_names, document_bytes
from nodes.files.labels.elan.tiers import action_tiers, merged

SUFFIX = ".eaf"
CURE = "open it in ELAN and save it again"

_Times = dict[str, tuple[float, float]]  # by annotation, its start and end in milliseconds


def read(path: Path, recording: Path) -> Contents:
    root = _parse(path)
    try:
        origin, times = _time_origin(root, recording), _annotation_times(root)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path}: a time, tier or annotation is missing or wrong: {str(error)[:80]}; {CURE}"
        ) from error
    tiers = {
        tier.get("TIER_ID", ""): spans
        for tier in root.iterfind("TIER")
        if (spans := list(_spans(tier, times, origin)))
    }
    dependent = {
        t.get("TIER_ID", "") for t in root.iterfind("TIER") if t.get("PARENT_REF") in tiers
    }
    chosen = {name: tiers[name] for name in action_tiers(path, tiers, dependent)}
    return Contents(checked_names(path, merged(path, chosen)), Timebase("video"))


def _parse(path: Path) -> Element:
    """Entities can be declared only in a DOCTYPE, so with that refused none is ever expanded."""

    def refuse(*_: object) -> NoReturn:
        raise InputError(f"{path}: it has a DOCTYPE, which ELAN never writes; remove that")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(document_bytes(path), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for its encoding
        raise InputError(f"{path}: cut off or not an ELAN file ({error}); {CURE}") from error
    if (root := builder.close()).tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path}: this XML is not an ELAN file; give an .eaf, or a table")
    return root


def _time_origin(root: Element, recording: Path) -> int:
    """The millisecond of the recording's video at which ELAN's timeline starts.

    Each of several synchronised videos has its own. The first is the master.
    """
    media = {one.get("MEDIA_URL", ""): one for one in root.iterfind("HEADER/MEDIA_DESCRIPTOR")}
    own = selection.matching(recording, media) or media
    return next((int(one.get("TIME_ORIGIN", 0)) for url, one in media.items() if url in own), 0)


def _annotation_times(root: Element) -> _Times:
    slots = {
        slot.attrib["TIME_SLOT_ID"]: float(int(value))
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := slot.get("TIME_VALUE")) is not None
    }
    tiers, times = {tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}, _Times()
    parents = {name: {tier.get("PARENT_REF")} & tiers.keys() for name, tier in tiers.items()}
    for name in TopologicalSorter(parents).static_order():
        times |= _aligned_times(tiers[str(name)], slots)
        times |= _referred_times(tiers[str(name)], times)
    return times


def _aligned_times(tier: Element, slots: dict[str, float]) -> _Times:
    """The annotations that have time slots. Slots with no time are spread evenly, as ELAN does."""
    edges = {
        one.attrib["ANNOTATION_ID"]: (one.attrib["TIME_SLOT_REF1"], one.attrib["TIME_SLOT_REF2"])
        for one in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
    }
    following = dict(edges.values())
    for first in [slot for slot in following if slot in slots]:
        chain = [first, following[first]]
        while chain[-1] not in slots:
            chain.append(following.pop(chain[-1]))
        if len(chain) > 2:
            spread = np.linspace(slots[first], slots[chain[-1]], len(chain))
            slots.update(zip(chain, spread.tolist(), strict=True))
    return {name: (slots[start], slots[end]) for name, (start, end) in edges.items()}


def _referred_times(tier: Element, known: _Times) -> _Times:
    """The annotations that refer to a parent. Several with one parent share its time evenly."""
    children: dict[str, list[str]] = {}
    for one in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        children.setdefault(one.attrib["ANNOTATION_REF"], []).append(one.attrib["ANNOTATION_ID"])
    times = _Times()
    for parent, names in children.items():
        edges = np.linspace(*known[parent], len(names) + 1).tolist()
        times |= {name: (edges[index], edges[index + 1]) for index, name in enumerate(names)}
    return times


def _spans(tier: Element, times: _Times, origin: int) -> Iterator[Span]:
    for one in tier.iterfind("ANNOTATION/*[@ANNOTATION_ID]"):
        edges = times.get(one.attrib["ANNOTATION_ID"])
        if edges and (action := one.findtext("ANNOTATION_VALUE", "").strip()):
            start, end = (round((edge + origin) / 1000, 6) for edge in edges)
            yield Span(start, end, action, tier.get("PARTICIPANT", "").strip())
