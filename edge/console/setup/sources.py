"""The config's sources as the page lists them, and what a change to them does to the file."""

import json
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from edge.config import DEFAULT_SOURCE, MAX_SOURCES, Config
from edge.console.errors import FieldError
from edge.console.review.library import Library
from edge.console.setup.config_file import CALIBRATIONS, PASSWORDS
from edge.console.setup.yaml_text import Entry, EntryEdit, raw_config
from edge.console.workspace import Workspace
from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.settings import Key, Settings
from nodes.capture.cameras.video.inputs import PLACEHOLDER, Address, check_url
from nodes.capture.sources import source_class
from nodes.files.calibration_text import is_toml
from nodes.storage.recordings.format import is_recording

Kind = Literal["camera", "webcam", "realsense", "upload", "simulated"]
Text = Annotated[str, Field(max_length=2000)]

LOGIN_KEYS = ("username", "password_file")
INPUT_KEYS = ("url", "device", "path", "serial", "ca", "insecure", *LOGIN_KEYS)
BAD_ADDRESS = "write it as rtsp://HOST/PATH, or with rtsps, http or https, and with no spaces"
OTHER_HOST = "the stored password is not sent to another address: type it, or say there is none"


class SourceEdit(Settings):
    """A source that stays or is added. What is None stays as it is.

    Its kinds are few, so that a page can never name a file of its choice.
    """

    place: Annotated[int, Field(ge=0, lt=MAX_SOURCES)] | None = None  # in the file, unless new
    name: Text | None = None
    kind: Kind | None = None
    url: Text | None = None
    username: Text | None = None
    password: Text | None = None  # an empty one says that the camera needs none
    number: Annotated[int, Field(ge=0, le=255)] | None = None  # of a webcam
    take: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_place(cls, source: Any) -> Any:
        return {"place": source} if isinstance(source, int) else source


class SourceChanges(NamedTuple):
    """The top-level keys that name sources, before and after, for `YamlText.update`."""

    old: Entry
    new: Entry
    renamed: dict[str, str]  # each new name, by the old one
    has_added: bool


def describe_sources(config: Config, text: str) -> list[dict[str, Any]]:
    """Lists the sources. An address shows only its host, since the rest may hold a password."""
    stations = {name: station.name for station in config.stations for name in station.sources}
    return [
        {
            "name": source["name"],
            "kind": _kind_of(source),
            "driver": source["kind"],
            "where": _host(source) or next(_values(source, "path", "device", "endpoint"), None),
            "has_password": _has_password(source),
            "station": stations.get(source["name"]),
        }
        for source in _listed(raw_config(text))
    ]


class SourceEditor:
    """Turns the page's sources into the file's, and writes the files that those name."""

    def __init__(self, workspace: Workspace, library: Library) -> None:
        self._workspace, self._library = workspace, library

    def changes(self, edits: Sequence[SourceEdit], config: Config, raw: Entry) -> SourceChanges:
        before = _listed(raw)
        places = [edit.place for edit in edits if edit.place is not None]
        if len({*places} & {*range(len(before))}) < len(places):
            raise InputError("the sources have changed meanwhile: load this page again")
        if not edits:
            raise FieldError(("sources",), "a pipeline needs a source, so add one")
        wanted, names = [], {}
        for index, edit in enumerate(edits):
            old = {} if edit.place is None else before[edit.place]
            wanted.append(
                EntryEdit(edit.place, entry := self._entry(("sources", index), edit, old))
            )
            if old:
                names[old["name"]] = entry["name"]
        renamed = {name: now for name, now in names.items() if name != now}
        new: Entry = {}
        if "sources" in raw:
            new["sources"] = wanted
        elif (written := [edit.value for edit in wanted]) != before:
            new["sources"] = written
        if config.stations:
            new["stations"] = self._stations(config, raw["stations"], renamed)
        if ergonomics := raw.get("ergonomics"):
            removed = {source["name"] for source in before} - names.keys()
            new["ergonomics"] = _ergonomics(ergonomics, renamed, removed)
        return SourceChanges(
            {key: raw.get(key) for key in new}, new, renamed, len(places) < len(edits)
        )

    def _entry(self, key: Key, edit: SourceEdit, old: Entry) -> Entry:
        """Keeps all of the old keys that the source's kind still takes."""
        entry = old | {"name": old.get("name", "") if edit.name is None else edit.name}
        if not edit.kind:
            if not old:
                raise FieldError((*key, "kind"), "say what kind of source it is")
            return entry
        if old and edit.kind == _kind_of(old):
            given = self._input(key, edit, old)
        else:
            given = self._input(key, edit, {})
            fits = {*source_class(given["kind"]).model_fields, "remote"} - {*INPUT_KEYS}
            fits -= {"rate"} if edit.kind == "camera" else set()  # a stream has its own
            entry = {name: value for name, value in entry.items() if name in fits}
        dropped = {name for name, value in given.items() if value is None}
        return {name: value for name, value in (entry | given).items() if name not in dropped}

    def _input(self, key: Key, edit: SourceEdit, old: Entry) -> Entry:
        """The keys that change from those of an `old` source of the same kind. None drops one."""
        if edit.kind == "camera":
            return self._camera(key, edit, old)
        if edit.kind == "webcam" and not (old and edit.number is None):
            return {"kind": "video", "device": f"/dev/video{edit.number or 0}"}
        if edit.kind == "upload" and not (old and edit.take is None):
            kind = "video" if old.get("kind") == "video" else "file"
            return {"kind": kind, "path": self._upload(key, edit.take or "")}
        return {} if old else {"kind": edit.kind}

    def _upload(self, key: Key, take: str) -> str:
        try:
            path = self._library.get(take).path
        except InputError as error:
            raise FieldError((*key, "take"), "choose a video that is under Review") from error
        if is_recording(path):
            why = "an .mcap recording brings sources of its own: choose a video"
            raise FieldError((*key, "take"), why)
        return self._workspace.as_in_config(path)

    def _camera(self, key: Key, edit: SourceEdit, old: Entry) -> Entry:
        """A stored password never follows a camera to another host."""
        if old and (edit.url, edit.username, edit.password) == (None, None, None):
            return {}
        url = old["url"] if old and edit.url is None else _checked_url(key, edit.url or "")
        if _has_password(old) and edit.password is None and _host({"url": url}) != _host(old):
            raise FieldError((*key, "password"), OTHER_HOST)
        entry: Entry = {"kind": "video", "url": Address(url).without_login}
        if edit.password == "":
            return entry | {"username": edit.username or None, "password_file": None}
        user, written = _written_login(old)
        entry["username"] = edit.username or old.get("username") or user or None
        if password := edit.password or (not old.get("password_file") and written):
            entry["password_file"] = self._store(PASSWORDS, password)
        if (password or _has_password(old)) and not (entry["username"] or PLACEHOLDER in url):
            raise FieldError((*key, "username"), "a password needs its user name")
        return entry

    def _stations(
        self, config: Config, written: list[Entry], renamed: dict[str, str]
    ) -> list[Entry]:
        """A calibration names its sensors. It is copied, since Restore needs the old one."""
        stations = []
        for station, entry in zip(config.stations, written, strict=True):
            changed: Entry = {"sources": [renamed.get(name, name) for name in station.sources]}
            path = station.calibration
            if renamed.keys() & station.sources and path and path.exists() and not is_toml(path):
                station.check()
                stored = json.loads(path.read_bytes())
                sensors = {
                    renamed.get(name, name): stored["sensors"][name] for name in station.sources
                }
                content = json.dumps(stored | {"sensors": sensors}, indent=2)
                changed["calibration"] = self._store(CALIBRATIONS, content)
            stations.append(entry | changed)
        return stations

    def _store(self, pattern: str, content: str) -> str:
        """Writes a private file, which lasts as long as a version of the config names it."""
        path = self._workspace.folder / pattern.format(secrets.token_hex(4))
        with replacing(path) as draft:
            draft.write_bytes(content.encode(errors="replace"))
        return self._workspace.as_in_config(path)


def _ergonomics(written: Any, renamed: dict[str, str], removed: set[str]) -> Any:
    """The section, which is one entry or a list, for the sources as they will be."""

    def carried(entry: Entry) -> Entry:
        name = entry.get("source")
        return entry | {"source": renamed[name]} if name in renamed else entry

    if isinstance(written, dict):
        return None if written.get("source") in removed else carried(written)
    kept = (pair for pair in enumerate(written) if pair[1].get("source") not in removed)
    return [EntryEdit(place, carried(entry)) for place, entry in kept] or None


def _listed(raw: Entry) -> list[Entry]:
    return list(raw.get("sources") or [DEFAULT_SOURCE])


def _values(source: Entry, *keys: str) -> Iterator[str]:
    return (source[key] for key in keys if source.get(key))


def _kind_of(source: Entry) -> str | None:
    """The page's kind for it, if any. A `recording` brings sources with names of their own."""
    if path := source.get("path"):
        return "recording" if source["kind"] == "file" and is_recording(Path(path)) else "upload"
    if source["kind"] == "video":
        return "camera" if source.get("url") else "webcam"
    return source["kind"] if source["kind"] in ("realsense", "simulated") else None


def _host(source: Entry) -> str | None:
    return str(Address(source["url"])) if source.get("url") else None


def _has_password(source: Entry) -> bool:
    return bool(source.get("password_file") or _written_login(source)[1])


def _written_login(source: Entry) -> tuple[str, str]:
    return Address(source["url"]).written_login if source.get("url") else ("", "")


def _checked_url(key: Key, url: str) -> str:
    if "@" in url:
        raise FieldError((*key, "url"), "give the user name and the password in their own fields")
    try:
        check_url(url := url.strip())
    except ValueError as error:
        raise FieldError((*key, "url"), BAD_ADDRESS) from error
    return url
