import socket
from dataclasses import FrozenInstanceError, asdict
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from typing_extensions import is_typeddict

from calibration.placement import Placement, Rig
from docs.make_reference import generated
from engines import records
from engines.records import Event, EventMessage, Record, StateMessage, StatusMessage, fields_of
from nodes.files.station_calibration import StationFile
from tests.support.people.handwork import performed
from tests.support.people.reaching import hidden
from tests.support.people.shop_floor import Bench, packing, ready_config
from tests.support.pipeline import json_lines, until

STORED = Path(__file__).parents[1] / "stored"


def assert_declared(declaration, messages):
    """Validation refuses a missing key or a wrong type, and drops a key that is not declared."""
    assert messages
    assert TypeAdapter(list[declaration]).validate_python(messages, strict=True) == messages


def keys_in(messages):
    return {key for message in messages for key in message}


def test_the_manual_and_the_stub_are_up_to_date():
    files = generated()
    assert {"events.md", "work.md", "ergonomics.md"} < {path.name for path in files}
    for path, text in files.items():
        assert path.read_text() == text, "run `python -m docs.make_reference`"


def test_every_key_has_a_meaning():
    declared = filter(is_typeddict, vars(records).values())
    unexplained = {field.name for one in declared for field in fields_of(one) if not field.meaning}
    assert unexplained == {"type"}


def test_records_of_every_type_have_their_declared_keys_and_no_others():
    run = Bench(**ready_config())
    for key, value in (("badge", "B-17"), ("load_kg", 4), ("order", 1042)):
        run.mark(key, value)
    run.see(hidden(packing(68), 0, 20, slice(-2, None))).stop()
    run.records += performed("", "a- b").records
    assert_declared(Record, run.records)
    for kind, declaration in records.RECORD_TYPES.items():
        declared = {field.name for field in fields_of(declaration)}
        assert keys_in(run.of(kind)) == declared - {"epoch", "depth"}  # of a journal, and of 2D


def test_what_older_releases_stored_fits_the_declarations():
    assert_declared(EventMessage, json_lines((STORED / "1/events.jsonl").read_text()))
    assert_declared(Record, json_lines((STORED / "2/work/records.jsonl").read_text()))


def test_a_pipeline_publishes_what_is_declared(pipeline, tmp_path):
    sensors = ["left", "right"]
    rig = StationFile.of(sensors, Rig((Placement(), Placement())))
    (tmp_path / "bench.json").write_text(rig.model_dump_json())
    with socket.create_server(("127.0.0.1", 0)) as silent_broker:
        pipeline.start(
            *({"name": name, "kind": "simulated", "lost_after": 60} for name in sensors),
            stations=[{"name": "bench", "sources": sensors, "calibration": "bench.json"}],
            mqtt={"broker": f"mqtt://127.0.0.1:{silent_broker.getsockname()[1]}"},
            record={"path": "shift.mcap"},
        )
        until(lambda: pipeline.messages("state/"))
        pipeline.stop()
    until(lambda: pipeline.messages("work/") and pipeline.messages("action/"))
    status = pipeline.status()
    assert status["recording"] and status["mqtt"] and status["sources"]["left"]["station"]
    assert_declared(StatusMessage, pipeline.messages("status"))
    assert_declared(StateMessage, pipeline.messages("state/"))
    assert_declared(EventMessage, pipeline.messages("action/"))
    assert_declared(Record, pipeline.messages("work/"))


def test_an_event_is_a_frozen_dataclass_of_its_message():
    start = json_lines((STORED / "1/events.jsonl").read_text())[0]
    event = Event.from_message(start | {"from_a_later_release": 1})
    defaults = {"epoch": "", "late": False}
    assert asdict(event) == start | dict.fromkeys(["duration", "bin", "depth"]) | defaults
    assert event.to_message() == start | {"epoch": ""}
    with pytest.raises(FrozenInstanceError):
        event.seq = 2
