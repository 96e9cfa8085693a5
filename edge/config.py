"""The config file."""

from __future__ import annotations

import hashlib
import logging
import os
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, Field, SerializeAsAny, ValidationError

from engines.dest.model import Model
from engines.errors import InputError
from engines.runtimes import check_runtime
from engines.settings import Key, unknown
from engines.work.checks import faults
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

LARGEST_FILE = 2**20  # bytes
MOST_VALUES = 100_000  # once aliases are expanded
MOST_SOURCES = 256

Section = TypeVar("Section", bound=BaseModel)


class Config(Site):
    """A pipeline's whole configuration."""

    model: str = "warehouse"
    delay: float | None = None  # seconds; by default, the model's own
    runtime: str = "auto"
    state_dir: ConfigPath
    sources: tuple[SerializeAsAny[Source], ...] = Field(min_length=1, max_length=MOST_SOURCES)
    stations: tuple[Station, ...] = Field(default=(), max_length=MOST_SOURCES)
    events: Events = Events()
    marks: Marks | None = None
    journal: Retention = Retention()
    record: Record | None = None
    mqtt: Mqtt | None = None
    metrics: Metrics | None = None
    hang_after: float = Field(default=1.5, ge=0.5)  # seconds without a heartbeat

    @property
    def emitters(self) -> dict[str, Source]:
        """What events can name as their source: the stations, and the sources that are in none."""
        fused = sensor_names(self.stations)
        return {s.name: s for s in (*self.sources, *self.stations) if s.name not in fused}

    def open_model(self, folder: Path) -> Model:
        """`folder` is the config file's."""
        return Model.open(self.model, folder).with_delay(self.delay)


def load_config(path: Path, actions: Sequence[str] | None = None) -> Config:
    """Steps and rules are checked against a model's `actions`, where those are given."""
    file = _File(path)
    config = _config(file)
    return _checked(config, file, config, actions)


def load_with_model(path: Path, running: Config | None = None) -> tuple[Config, Model]:
    """For a reload, what names a source must name one of the pipeline that is `running`."""
    file = _File(path)
    config = _config(file)
    model = Model.open(config.model, path.parent)
    try:
        model = model.with_delay(config.delay)
    except InputError as error:
        raise file.fault(("delay",), str(error)) from error
    return _checked(config, file, running or config, model.card.outcomes), model


def load_for_replay(path: Path, sources: Sequence[str], actions: Sequence[str]) -> Config:
    """Its entries may name the replay's `sources` or its own. One that names none is for all."""
    file = _File(path)
    if isinstance(file.content, dict) and not file.content.get("sources"):
        file.content.pop("sources", None)
    config = _config(file)
    known = [*sources, *(config.emitters if "sources" in file.content else ())]
    for index, zone in enumerate(config.zones):
        if zone.source not in (None, *known):
            raise file.fault(
                ("zones", index, "source"), unknown("source", zone.source or "", known)
            )
    for key, why in faults(config, known, config.zones, actions):
        raise file.fault(key, why)
    entries: list[Any] = [
        *config.zones,
        *config.bins,
        *config.procedures,
        *config.rules,
        *config.ergonomics,
    ]
    for name in sorted({entry.source or sources[0] for entry in entries} - {*sources}):
        log.warning(
            "%s: what it says of the source %r is not applied, since the files are the sources %s",
            path, name, ", ".join(sources[:8]),
        )  # fmt: skip
    return config


def _config(file: _File) -> Config:
    fields = dict(file.mapping(file.content or {}, ()))
    listed = fields.get("sources", [{"name": "simulated", "kind": "simulated"}])
    if not isinstance(listed, list):
        raise file.fault(("sources",), "must be a list: start each source with '- '")

    fields["sources"], names = [], set()
    for index, entry in enumerate(listed):
        key: Key = ("sources", index)
        for source in _sources(file, entry, key):
            if source.name in names:
                raise file.fault((*key, "name"), f"{source.name!r} names two sources; rename one")
            names.add(source.name)
            fields["sources"].append(source)

    config = file.validate(Config, {"state_dir": default_state_dir(file.path)} | fields, ())
    check_runtime(config.runtime)
    marks = config.marks and config.marks.under(config.events)
    if marks and marks.endpoint == config.events.endpoint:
        raise file.fault(("marks", "endpoint"), "is that of `events`; give it a port of its own")
    return config.model_copy(
        update={"stations": tuple(_with_sensors(config, file)), "marks": marks}
    )


def _sources(file: _File, entry: Any, key: Key) -> Sequence[Source]:
    kind = file.mapping(entry, key).get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise file.fault((*key, "kind"), unknown("kind", str(kind or ""), KINDS))
    remote = entry.pop("remote", None)
    source = file.validate(source_class(kind), entry, key, also=["remote"])
    if remote is None:
        return source.parts()
    if kind == "file":
        raise file.fault((*key, "remote"), "a file is read where the pipeline runs; copy it there")
    link = file.validate(Remote, remote, (*key, "remote"))
    return [RemoteSource(name=source.name, lost_after=source.lost_after, far=source, remote=link)]


def _with_sensors(config: Config, file: _File) -> Iterator[Station]:
    sources = {source.name: source for source in config.sources}
    names, owners = set(sources), dict[str, str]()
    for index, station in enumerate(config.stations):
        if station.name in names:
            why = f"{station.name!r} names a source or a station already; rename one"
            raise file.fault(("stations", index, "name"), why)
        names.add(station.name)
        for place, name in enumerate(station.sources):
            key = ("stations", index, "sources", place)
            if name not in sources:
                raise file.fault(key, unknown("source", name, sources))
            if name in owners:
                raise file.fault(key, f"{name!r} is in {owners[name]!r} already; list it once")
            owners[name] = station.name
        yield station.among(sources)


def _checked(config: Config, file: _File, running: Config, actions: Sequence[str] | None) -> Config:
    """With a source for each zone, once every name is known to stand for something."""
    names, zones = list(running.emitters), list[Zone]()
    owners = {name: station.name for station in running.stations for name in station.sources}
    for section in ("zones", "bins", "procedures", "rules", "ergonomics"):
        for index, entry in enumerate(getattr(config, section)):
            if entry.source in owners:
                why = f"is a sensor of the station {owners[entry.source]!r}; name that"
                raise file.fault((section, index, "source"), why)
    for index, zone in enumerate(config.zones):
        place = ("zones", index, "source")
        if zone.source is None and len(names) > 1:
            raise file.fault(place, "is missing; each source has its own origin, so name one")
        if zone.source is not None and zone.source not in names:
            raise file.fault(place, unknown("source", zone.source, names))
        zones.append(zone.model_copy(update={"source": zone.source or names[0]}))
    for key, why in faults(config, names, zones, actions):
        raise file.fault(key, why)
    return config.model_copy(update={"zones": tuple(zones)})


def default_state_dir(config: Path) -> Path:
    """A folder for each config file, so that two pipelines never meet in one journal."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    digest = hashlib.sha256(os.fsencode(config.resolve())).hexdigest()[:8]
    return home.absolute() / "edge" / f"{config.stem}-{digest}"


class _File:
    """Values stay text until a key's own type reads them, so `name: no` and `name: 007` hold."""

    def __init__(self, path: Path) -> None:
        self.path, self._lines = path, dict[Key, int]()
        try:
            with path.open("rb") as file:
                text = file.read(LARGEST_FILE + 1)
            if len(text) > LARGEST_FILE:
                raise InputError(f"{path}: a config is at most {LARGEST_FILE} bytes; is this one?")
            self._loader = yaml.SafeLoader(text)
            root = self._loader.get_single_node()
            if root is None:
                raise InputError(
                    f"{path} is empty: list its `sources`, as deploy/warehouse.yaml does"
                )
            self.content = self._plain(root, ())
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
            raise self.fault(key, "must be keys with values, such as `name: station-1`")
        return value

    def validate(
        self, section: type[Section], fields: Any, key: Key, also: Sequence[str] = ()
    ) -> Section:
        """`also` are the keys that may stand beside the section's own."""
        try:
            return section.model_validate(fields, context={"folder": self.path.parent.absolute()})
        except ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is the better clue.
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            place, why = fault["loc"], fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                why = unknown("key", str(place[-1]), [*_keys(section, place[:-1]), *also])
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
            raise self.fault((*key, *place), why) from error

    def fault(self, key: Key, why: str) -> InputError:
        known = (key[:length] for length in range(len(key), -1, -1))
        line = next(self._lines[part] for part in known if part in self._lines)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        return InputError(f"{self.path}:{line}: {name.lstrip('.') or 'the config'}: {why}")

    def _plain(self, node: yaml.Node, key: Key) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        if len(self._lines) > MOST_VALUES:
            raise InputError(f"{self.path}: a config holds at most {MOST_VALUES} values")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*key, index)) for index, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag.endswith(":null") else node.value
        for name, _ in node.value:
            repeated = (*key, str(name.value)) in self._lines
            self._lines[(*key, str(name.value))] = name.start_mark.line + 1
            if repeated:
                raise self.fault((*key, name.value), "stands twice; keep one")
        self._loader.flatten_mapping(node)
        values = {str(name.value): value for name, value in node.value}
        return {name: self._plain(value, (*key, name)) for name, value in values.items()}


def _keys(section: Any, place: Sequence[str | int]) -> list[str]:
    for name in place:
        annotation = section.model_fields[name].annotation if isinstance(name, str) else section
        options = (annotation, *typing.get_args(annotation))
        section = next((kind for kind in options if hasattr(kind, "model_fields")), section)
    return list(section.model_fields)
