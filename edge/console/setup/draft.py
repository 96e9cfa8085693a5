"""A change to the config as the page sends it, and the text that it makes."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, PlainValidator

from edge.config import Config
from edge.console.setup.first_config import ROTATE_MINUTES
from edge.console.setup.yaml_text import Entry, EntryEdit, YamlText
from engines.errors import InputError
from engines.settings import Name, Settings
from engines.work.settings import Bin, Procedure, Rule, Seconds, Takt, WorkEntry
from engines.work.zones import Zone

SECTIONS = ("zones", "bins", "procedures", "rules")


class NewSource(Settings):
    """A source to add. Its kinds are few, so that a page can never name a file of its choice."""

    name: Name
    kind: Literal["camera", "webcam", "realsense", "upload", "simulated"]
    url: Annotated[str, Field(max_length=2000)] = ""
    username: Annotated[str, Field(max_length=200)] = ""
    password: Annotated[str, Field(max_length=200)] = ""
    number: Annotated[int, Field(ge=0, le=255)] = 0  # of a webcam
    take: str = ""


class StudiedProcedure(WorkEntry):
    """A procedure that names a study. Unlike a Procedure, it reads nothing from that folder."""

    study: str
    timeout: Seconds = Procedure.model_fields["timeout"].default
    takt: Takt | None = None


def _parse_procedure(fields: Any) -> Procedure | StudiedProcedure:
    is_studied = isinstance(fields, dict) and "study" in fields
    return (StudiedProcedure if is_studied else Procedure).model_validate(fields)


class Draft(Settings):
    """All that Set-up can change."""

    revision: str
    sources: list[int | NewSource]  # a number is one that stays, by its place in the file
    record: Literal["off", "joints", "pictures"]
    zones: list[Zone]
    bins: list[Bin]
    procedures: list[Annotated[Procedure | StudiedProcedure, PlainValidator(_parse_procedure)]]
    rules: list[Rule]


def raw_config(text: str) -> dict[str, Any]:
    """Parses the file with no validation or default, and with every value as text."""
    return dict(yaml.load(text, yaml.BaseLoader))


def entries(config: Config, text: str) -> dict[str, list[Entry]]:
    """Returns the SECTIONS as the page edits them."""
    found = {name: [_as_entry(entry) for entry in getattr(config, name)] for name in SECTIONS}
    for zone, own in zip(found["zones"], raw_config(text).get("zones") or (), strict=True):
        if "source" not in own and "<<" not in own:  # loading has filled in the only one
            del zone["source"]
    return found


def recording_mode(config: Config) -> str:
    return "off" if not config.record else "pictures" if config.record.images else "joints"


def apply_draft(draft: Draft, config: Config, text: str, added: list[Entry], shifts: str) -> str:
    """Returns the edited text. `added` are the new sources, and `shifts` is where to record."""
    edited, before, raw = YamlText(text), entries(config, text), raw_config(text)
    kept = [place for place in draft.sources if isinstance(place, int)]
    listed = range(len(raw.get("sources") or ()))
    if not set(kept) <= set(listed):
        raise InputError("the sources have changed meanwhile: load this page again")
    studies = {procedure.study for procedure in config.procedures}
    if any(one.study not in studies for one in draft.procedures if one.study is not None):
        raise InputError("the config names no such study: put one to use under Study")
    if added or kept != list(listed):
        if not added and not kept:
            raise InputError("a pipeline needs a source: add another before removing the last")
        edited.set_list(
            "sources", [*map(EntryEdit, kept), *(EntryEdit(None, one) for one in added)]
        )
    for name in SECTIONS:
        wanted = [_as_entry(entry) for entry in getattr(draft, name)]
        if added and kept:  # a zone, or a bin in a picture, stays with the source that it is of
            for entry in (one for one in wanted if name == "zones" or "picture" in one):
                if "source" not in entry and len(config.event_sources) == 1:
                    entry["source"] = min(config.event_sources)
        if wanted != before[name]:
            edited.set_list(name, _list_edits(before[name], wanted))
    if draft.record != recording_mode(config):
        edited.set("record", _record_section(draft.record, config, raw.get("record"), shifts))
    return str(edited)


def with_procedure(config: Config, text: str, entry: Entry) -> str:
    """Returns the text with this procedure, which takes over from one of its name and source."""
    edited, before = YamlText(text), entries(config, text)["procedures"]
    same = [one for one in before if one["name"] == entry["name"]]
    same = [one for one in same if one.get("source") in (None, entry["source"])]
    if not same:
        wanted = [*before, entry]
    elif "source" not in same[0] and len(config.event_sources) > 1:
        raise InputError(f"every station has a procedure {entry['name']!r}: choose another name")
    else:
        kept = {key: own for key, own in same[0].items() if key not in ("steps", "template")}
        wanted = [kept | entry if one is same[0] else one for one in before]
    edited.set_list("procedures", _list_edits(before, wanted))
    return str(edited)


def _record_section(wanted: str, config: Config, raw: Any, shifts: str) -> Entry | None:
    if wanted == "off":
        return None
    own = config.record.model_dump(mode="json", exclude_defaults=True) if config.record else {}
    own |= (
        {"path": raw.get("path", own["path"])}
        if own
        else {"path": shifts, "rotate_minutes": ROTATE_MINUTES}
    )
    own.pop("images", None)
    return dict(_shorthand(own)) | (
        {"images": True, "blur_heads": True} if wanted == "pictures" else {}
    )


def _list_edits(before: list[Entry], wanted: list[Entry]) -> list[EntryEdit]:
    """Matches each entry to an old one that is equal, or else to the one of the same name."""
    free = dict[tuple[str, str | None], list[int]]()
    for place, entry in enumerate(before):
        free.setdefault((entry["name"], entry.get("source")), []).append(place)
    changes = []
    for entry in wanted:
        places = free.get((entry["name"], entry.get("source"))) or free.get(
            (entry["name"], None), []
        )
        was = next((place for place in places if before[place] == entry), min(places, default=None))
        if was is not None:
            places.remove(was)
        changes.append(
            EntryEdit(was, None if was is not None and before[was] == entry else _shorthand(entry))
        )
    return changes


def _as_entry(entry: Settings) -> Entry:
    """A template that was read from a study's folder is no part of the file."""
    loaded = {"template"} if getattr(entry, "study", None) else None
    return entry.model_dump(mode="json", exclude_defaults=True, exclude=loaded)


def _shorthand(value: Any, is_step: bool = False) -> Any:
    """Writes whole numbers with no point and a plain step as one word, as a person would."""
    if isinstance(value, dict):
        if is_step and [*value] == ["action"]:
            return value["action"]
        return {key: _shorthand(own, key in ("steps", "any_order")) for key, own in value.items()}
    if isinstance(value, list):
        return [_shorthand(own, is_step) for own in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
