"""A change to the config as the page sends it, and the text that it makes.

Each entry and step says at which `place` in the file it stood, and is edited there, so that its
comments stay with it. One with no place is new. The page's entries are not validated here, since
the edited file is, as a whole.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, JsonValue

from edge.config import Config
from edge.console.setup.first_config import ROTATE_MINUTES
from edge.console.setup.sources import SourceEdit, SourceEditor
from edge.console.setup.yaml_text import Entry, EntryEdit, YamlText, raw_config
from engines.errors import InputError
from engines.settings import Settings
from engines.work.settings import MAX_ENTRIES

SECTIONS = ("zones", "bins", "procedures", "rules")
STEP_LISTS = ("steps", "any_order")
KEY_ORDER = {"name": -2, "source": -1, "steps": 1}  # other keys stand between these

RecordingMode = Literal["off", "joints", "pictures", "unblurred"]


def _has_steps(entry: Entry) -> Entry:
    for key in STEP_LISTS:
        steps = entry.get(key, [])
        if not isinstance(steps, list) or not all(isinstance(one, dict | str) for one in steps):
            raise ValueError(f"`{key}` is a list of steps")
        for step in steps:
            _has_steps(step if isinstance(step, dict) else {})
    return entry


Entries = Annotated[
    list[Annotated[dict[str, JsonValue], AfterValidator(_has_steps)]], Field(max_length=MAX_ENTRIES)
]


class Draft(Settings):
    """All that Set-up can change. An entry whose `source` is null is at every station."""

    revision: str
    sources: list[SourceEdit]
    record: RecordingMode
    zones: Entries
    bins: Entries
    procedures: Entries
    rules: Entries


def entries(config: Config) -> dict[str, list[Entry]]:
    """Returns the SECTIONS as the page edits them. Where there is one station, all are its own.

    That is what keeps them from a second one, once it is added.
    """
    own = _lone_station(config)
    return {name: [own | _as_entry(one) for one in getattr(config, name)] for name in SECTIONS}


def recording_mode(config: Config) -> RecordingMode:
    if not config.record or not config.record.images:
        return "joints" if config.record else "off"
    return "pictures" if config.record.blur_heads else "unblurred"


def apply_draft(draft: Draft, config: Config, text: str, editor: SourceEditor, shifts: str) -> str:
    """Returns the edited text. `shifts` is where to record, if the file does not say."""
    sources = editor.changes(draft.sources, config, raw := raw_config(text))
    studies = [None, *(procedure.study for procedure in config.procedures)]
    if any(procedure.get("study") not in studies for procedure in draft.procedures):
        raise InputError("the config names no such study: put one to use under Study")
    old, new = dict(sources.old), dict(sources.new)
    own = {key: sources.renamed.get(name, name) for key, name in _lone_station(config).items()}
    for name, before in _as_written(config, raw).items():
        wanted = [own | entry for entry in getattr(draft, name)]
        edits = _list_edits(before, wanted)
        if own and not sources.has_added:
            _leave_source_unsaid(edits, before, own["source"])
        if edits or before:
            old[name], new[name] = before, edits or None
    if draft.record != recording_mode(config):
        old["record"] = raw.get("record") or None
        new["record"] = _record_section(draft.record, old["record"], shifts)
    (edited := YamlText(text)).update(old, new)
    return str(edited)


def with_procedure(config: Config, text: str, entry: Entry) -> str:
    """Returns the text with this procedure, which takes over from one of its name and source."""
    before = _as_written(config, raw_config(text))["procedures"]
    edits = list(map(EntryEdit, range(len(before))))
    for place, old in enumerate(before):
        if old["name"] == entry["name"] and old.get("source") in (None, entry["source"]):
            if "source" not in old and len(config.event_sources) > 1:
                raise InputError(
                    f"every station has a procedure {entry['name']!r}: choose another name"
                )
            kept = {key: own for key, own in old.items() if key not in ("steps", "template")}
            edits[place] = EntryEdit(place, kept | entry)
            break
    else:
        edits.append(EntryEdit(None, entry))
    (edited := YamlText(text)).update({"procedures": before}, {"procedures": edits})
    return str(edited)


def _lone_station(config: Config) -> dict[str, str]:
    stations = config.event_sources
    return {"source": min(stations)} if len(stations) == 1 else {}


def _as_written(config: Config, raw: Mapping[str, Any]) -> dict[str, list[Entry]]:
    """The SECTIONS with no source but those that the file names."""
    found = {name: [_shorthand(_as_entry(e)) for e in getattr(config, name)] for name in SECTIONS}
    for zone, own in zip(found["zones"], raw.get("zones") or (), strict=True):
        if not own.get("source"):  # loading has filled in the only one
            del zone["source"]
    return found


def _leave_source_unsaid(edits: Sequence[EntryEdit], before: Sequence[Entry], lone: str) -> None:
    """The only station is named where the file names it, and beside a new bin's `camera`."""
    for was, entry in edits:
        is_said = "camera" in entry if was is None else "source" in before[was]
        if not is_said and entry.get("source") == lone:
            del entry["source"]


def _record_section(wanted: RecordingMode, written: Entry | None, shifts: str) -> Entry:
    """Changes only the switches, so that the limits are the same when recording is back on."""
    section = dict(written or {"path": shifts, "rotate_minutes": ROTATE_MINUTES})
    if wanted == "off":
        return section | {"enabled": False}
    section.pop("enabled", None)
    if wanted == "joints":
        section.pop("images", None)
        return section
    return section | {"images": True, "blur_heads": True}


def _list_edits(
    before: Sequence[Any], wanted: Sequence[Any], is_step: bool = False
) -> list[EntryEdit]:
    """Pairs each entry or step with the old one at its `place`, unless another has claimed that."""
    edits, free = [], set(range(len(before)))
    for entry in wanted:
        if isinstance(entry, str):
            edits.append(EntryEdit(None, entry))
            continue
        place = entry.get("place")
        was = place if isinstance(place, int) and place in free else None
        free -= {was}
        old = before[was] if was is not None and isinstance(before[was], dict) else {}
        value = _shorthand(entry, is_step)
        for key in STEP_LISTS:
            if key in old and entry.get(key):
                value[key] = _list_edits(old[key], entry[key], is_step=True)
        edits.append(EntryEdit(was, value))
    return edits


def _as_entry(entry: Settings) -> Entry:
    """A template that was read from a study's folder is no part of the file."""
    loaded = {"template"} if getattr(entry, "study", None) else None
    return entry.model_dump(mode="json", exclude_defaults=True, exclude=loaded)


def _shorthand(value: Any, is_step: bool = False) -> Any:
    """Writes as a person would: the name first, `2` for 2.0, and a plain step as one word."""
    if isinstance(value, dict):
        keys = [key for key, own in value.items() if key != "place" and own is not None]
        if is_step and keys == ["action"]:
            return value["action"]
        keys.sort(key=lambda key: KEY_ORDER.get(key, 0))
        return {key: _shorthand(value[key], key in STEP_LISTS) for key in keys}
    if isinstance(value, list):
        return [_shorthand(own, is_step) for own in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
