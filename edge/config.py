"""Loads and checks a config file. Each error names the line and the key at fault."""

from __future__ import annotations

import hashlib
import logging
import os
import typing
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, Field, SerializeAsAny, ValidationError, field_validator

from engines.dest.model import Model
from engines.errors import InputError
from engines.runtimes import check_runtime
from engines.settings import Key, unknown
from engines.work.checks import faults, item_faults, picture_faults
from engines.work.site import Site
from engines.work.zones import Zone
from nodes.capture.remote.source import Remote, RemoteSource
from nodes.capture.sources import KINDS, source_class
from nodes.settings import ConfigPath
from nodes.sink.metrics.node import Metrics
from nodes.sink.mqtt import Mqtt
from nodes.sink.publisher import Events
from nodes.sink.work.marks import Marks
from nodes.source import Source
from nodes.station import Station, sensor_names
from nodes.storage.journal import Retention
from nodes.storage.recordings.recorder import Record

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2**20
MAX_VALUES = 100_000  # once aliases are expanded
MAX_SOURCES = 256
DEFAULT_SOURCE = {"name": "simulated", "kind": "simulated"}

Section = TypeVar("Section", bound=BaseModel)


class ConfigError(InputError):
    """A fault at one key of a config. `why` is the message without its place."""

    def __init__(self, message: str, key: Key = (), why: str = "") -> None:
        super().__init__(message)
        self.key, self.why = key, why


class Config(Site):
    """A pipeline's whole configuration."""

    model: str = "warehouse"
    delay: float | None = None  # seconds; by default, the model's own
    runtime: str = "auto"
    state_dir: ConfigPath
    sources: tuple[SerializeAsAny[Source], ...] = Field(min_length=1, max_length=MAX_SOURCES)
    stations: tuple[Station, ...] = Field(default=(), max_length=MAX_SOURCES)
    events: Events = Events()
    marks: Marks | None = None
    journal: Retention = Retention()
    record: Record | None = None
    mqtt: Mqtt | None = None
    metrics: Metrics | None = None
    hang_after: float = Field(default=1.5, ge=0.5)  # seconds without a heartbeat

    @field_validator("record")
    @classmethod
    def _only_if_enabled(cls, record: Record | None) -> Record | None:
        return record if record and record.enabled else None

    @property
    def event_sources(self) -> dict[str, Source]:
        """The sources that events can name: the stations, and the sources in no station."""
        fused = sensor_names(self.stations)
        return {s.name: s for s in (*self.sources, *self.stations) if s.name not in fused}

    def source_playing(self, file: Path) -> Source | None:
        """The first source whose `path` is this file, if there is one."""
        return next((one for one in self.sources if getattr(one, "path", None) == file), None)

    def open_model(self, folder: Path) -> Model:
        """Open the model, whose path is relative to `folder`, where the config file is."""
        return Model.open(self.model, folder).with_delay(self.delay)


def load_config(path: Path, actions: Sequence[str] | None = None) -> Config:
    """Load a config. If a model's `actions` are given, check its steps and rules against them."""
    file = _ConfigFile(path)
    config = _parse(file)
    return _checked(config, file, config, actions)


def load_with_model(path: Path, running: Config | None = None) -> tuple[Config, Model]:
    """Load a config and its model. For a reload, entries must name the `running` sources."""
    file = _ConfigFile(path)
    config = _parse(file)
    model = Model.open(config.model, path.parent)
    try:
        model = model.with_delay(config.delay)
    except InputError as error:
        raise file.error(("delay",), str(error)) from error
    return _checked(config, file, running or config, model.card.outcomes), model


def load_for_replay(path: Path, replayed: Sequence[Source], actions: Sequence[str]) -> Config:
    """Load a config whose entries may name the `replayed` sources, its own, or none for all."""
    file, sources = _ConfigFile(path), [source.name for source in replayed]
    if isinstance(file.content, dict) and not file.content.get("sources"):
        file.content.pop("sources", None)
    config = _parse(file)
    known = [*sources, *(config.event_sources if "sources" in file.content else ())]
    _check_names(config, file, known, actions)
    _check_cameras(config, file, replayed)
    named = {entry.source or sources[0] for _, entry in _site_entries(config)}
    for name in sorted(named - {*sources}):
        log.warning(
            "%s: what it says of the source %r is not applied, since the files are the sources %s",
            path, name, ", ".join(sources[:8]),
        )  # fmt: skip
    return config


def _parse(file: _ConfigFile) -> Config:
    fields = dict(file.mapping(file.content or {}, ()))
    listed = fields.get("sources", [dict(DEFAULT_SOURCE)])
    if not isinstance(listed, list):
        raise file.error(("sources",), "must be a list: start each source with '- '")

    fields["sources"], names = [], set()
    for index, entry in enumerate(listed):
        key: Key = ("sources", index)
        for source in _parse_source(file, entry, key):
            if source.name in names:
                raise file.error((*key, "name"), f"{source.name!r} names two sources; rename one")
            names.add(source.name)
            fields["sources"].append(source)

    config = file.validate(Config, {"state_dir": default_state_dir(file.path)} | fields, ())
    check_runtime(config.runtime)
    marks = config.marks and config.marks.under(config.events)
    if marks and marks.endpoint == config.events.endpoint:
        raise file.error(("marks", "endpoint"), "is that of `events`; give it a port of its own")
    return config.model_copy(
        update={"stations": tuple(_with_sensors(config, file)), "marks": marks}
    )


def _parse_source(file: _ConfigFile, entry: Any, key: Key) -> Sequence[Source]:
    kind = file.mapping(entry, key).get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise file.error((*key, "kind"), unknown("kind", str(kind or ""), KINDS))
    remote = entry.pop("remote", None)
    source = file.validate(source_class(kind), entry, key, also=["remote"])
    if remote is None:
        return source.parts()
    if kind == "file":
        raise file.error((*key, "remote"), "a file is read where the pipeline runs; copy it there")
    link = file.validate(Remote, remote, (*key, "remote"))
    return [RemoteSource(name=source.name, lost_after=source.lost_after, far=source, remote=link)]


def _with_sensors(config: Config, file: _ConfigFile) -> Iterator[Station]:
    sources = {source.name: source for source in config.sources}
    names, station_of = set(sources), dict[str, str]()
    for index, station in enumerate(config.stations):
        if station.name in names:
            why = f"{station.name!r} names a source or a station already; rename one"
            raise file.error(("stations", index, "name"), why)
        names.add(station.name)
        for place, name in enumerate(station.sources):
            key = ("stations", index, "sources", place)
            if name not in sources:
                raise file.error(key, unknown("source", name, sources))
            if name in station_of:
                raise file.error(key, f"{name!r} is in {station_of[name]!r} already; list it once")
            station_of[name] = station.name
        yield station.among(sources)


def _checked(
    config: Config, file: _ConfigFile, running: Config, actions: Sequence[str] | None
) -> Config:
    """Check the names that the site's entries use, and give each zone a source."""
    names = list(running.event_sources)
    stations = {name: station.name for station in running.stations for name in station.sources}
    for key, entry in _site_entries(config):
        if entry.source in stations:
            why = f"is a sensor of the station {stations[entry.source]!r}; name that"
            raise file.error((*key, "source"), why)
        if isinstance(entry, Zone) and entry.source is None and len(names) > 1:
            why = "is missing; each source has its own origin, so name one"
            raise file.error((*key, "source"), why)
    zones = [zone.model_copy(update={"source": zone.source or names[0]}) for zone in config.zones]
    config = config.model_copy(update={"zones": tuple(zones)})
    _check_names(config, file, names, actions)
    _check_cameras(config, file, running.event_sources.values())
    return config


def _check_names(
    config: Config, file: _ConfigFile, sources: Sequence[str], actions: Sequence[str] | None
) -> None:
    for index, zone in enumerate(config.zones):
        if zone.source is not None and zone.source not in sources:
            raise file.error(("zones", index, "source"), unknown("source", zone.source, sources))
    for key, why in faults(config, sources, config.zones, actions):
        raise file.error(key, why)


def _check_cameras(config: Config, file: _ConfigFile, sources: Iterable[Source]) -> None:
    named = {source.name: source for source in sources}
    for key, why in chain(
        picture_faults(config, [*named], lambda name: cameras_of(named[name])),
        item_faults(config, [*named], lambda name: cameras_of(named[name], for_items=True)),
    ):
        raise file.error(key, why)


def cameras_of(source: Source, *, for_items: bool = False) -> list[str] | None:
    """The cameras whose pictures a source has, or None if only its frames will show that.

    With `for_items`, it is just those that can look for items.
    """
    if isinstance(source, Station):
        return [one.name for one in source.sensors if cameras_of(one, for_items=for_items) != []]
    if camera := source.camera:
        return [source.name] if not for_items or camera.choice.tracks_hands else []
    if source.recordings() or source.kind not in KINDS:
        return None
    return [source.name] if not for_items and source.has_picture() else []


def _site_entries(site: Site) -> Iterator[tuple[Key, Any]]:
    for section in ("zones", "bins", "procedures", "rules", "ergonomics"):
        yield from (((section, i), entry) for i, entry in enumerate(getattr(site, section)))


def default_state_dir(config: Path) -> Path:
    """Return a folder of this config's own, so that two pipelines never share a journal."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    digest = hashlib.sha256(os.fsencode(config.resolve())).hexdigest()[:8]
    return home.absolute() / "edge" / f"{config.stem}-{digest}"


class _ConfigFile:
    """A YAML file with each key's line. Values stay text, so that `name: 007` is no number."""

    def __init__(self, path: Path) -> None:
        self.path, self._lines = path, dict[Key, int]()
        try:
            with path.open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise InputError(
                    f"{path}: a config is at most {MAX_FILE_BYTES} bytes; is this one?"
                )
            self._loader = yaml.SafeLoader(text)
            root = self._loader.get_single_node()
            if root is None:
                raise InputError(
                    f"{path} is empty: list its `sources`, as deploy/warehouse.yaml does"
                )
            self.content = self._to_python(root, ())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; give the path of a config") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(
                f"{path}:{line}: this is not YAML: {error.problem}. Indent with spaces, and put "
                "text that holds a backslash or a colon in single quotes"
            ) from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: this is not UTF-8 text; save it as that") from error
        except RecursionError as error:
            raise InputError(f"{path}: this nests without end; flatten it") from error

    def mapping(self, value: Any, key: Key) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(key, "must be keys with values, such as `name: station-1`")
        return value

    def validate(
        self, section: type[Section], fields: Any, key: Key, also: Sequence[str] = ()
    ) -> Section:
        """Build `section` from `fields`. `also` are further keys to suggest for a misspelt one."""
        try:
            return section.model_validate(fields, context={"folder": self.path.parent.absolute()})
        except ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is the better clue.
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            place, why = fault["loc"], fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                why = unknown("key", str(place[-1]), [*_known_keys(section, place[:-1]), *also])
            elif fault["input"] is None:
                why = "has no value; give it one, or remove the line"
            elif fault["type"] == "tuple_type":
                why = "must be a list: write [a, b], or start each entry with '- '"
            elif fault["type"] == "missing":
                why = "is missing; add it"
            elif fault["type"] == "model_type":
                why = "must be keys with values, such as `{key: value}`"
            elif isinstance(fault["input"], str) and place[-1:] != ("url",):  # it may hold secrets
                why += f", and not {fault['input'][:80]!r}"
            raise self.error((*key, *place), why) from error

    def error(self, key: Key, why: str) -> ConfigError:
        known = (key[:length] for length in range(len(key), -1, -1))
        line = next(self._lines[part] for part in known if part in self._lines)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        place = name.lstrip(".") or "the config"
        return ConfigError(f"{self.path}:{line}: {place}: {why}", key, why)

    def _to_python(self, node: yaml.Node, key: Key) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES:
            raise InputError(f"{self.path}: a config holds at most {MAX_VALUES} values")
        if isinstance(node, yaml.SequenceNode):
            return [self._to_python(item, (*key, index)) for index, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag.endswith(":null") else node.value
        for name, _ in node.value:
            repeated = (*key, str(name.value)) in self._lines
            self._lines[(*key, str(name.value))] = name.start_mark.line + 1
            if repeated:
                raise self.error((*key, name.value), "stands twice; keep one")
        self._loader.flatten_mapping(node)
        values = {str(name.value): value for name, value in node.value}
        return {name: self._to_python(value, (*key, name)) for name, value in values.items()}


def _known_keys(section: Any, place: Sequence[str | int]) -> list[str]:
    for name in place:
        annotation = section.model_fields[name].annotation if isinstance(name, str) else section
        options = (annotation, *typing.get_args(annotation))
        section = next((kind for kind in options if hasattr(kind, "model_fields")), section)
    return list(section.model_fields)
