import os
import shutil
import signal
from collections import Counter
from contextlib import closing
from itertools import islice
from types import SimpleNamespace
from urllib.request import urlopen

import msgpack
import pytest
import yaml
import zmq

import edge as client
from calibration.placement import Placement, Rig
from edge.config import load_config
from edge.pipeline.control import NotRunning, request_reload, send_mark
from engines.errors import InputError
from engines.model_folder import BUNDLED
from nodes.files.station_calibration import StationFile
from nodes.storage.journal import JournalReader
from nodes.storage.recordings.format import (
    RecordedMark,
    read_header,
    read_inputs,
    read_recorded_work,
)
from nodes.transport.curve import client_keys, connect
from tests.support.people.shop_floor import assert_paired, ready_config
from tests.support.pipeline import Pipeline, Tracker, assert_whole, edge, replay, until, write_take
from tests.support.ports import free_endpoint, free_port
from tests.support.work_stream import SHIFT, ask, essence, feed, journalled, mark, of, packer

RACK = {"name": "rack", "rectangle": [[-3, -1], [-0.8, 1]]}


def edit(pipeline, **settings):
    pipeline.config.write_text(
        yaml.safe_dump(yaml.safe_load(pipeline.config.read_text()) | settings)
    )


def assert_replays(recordings, events, records):
    for stream, live in (("action", events), ("work", records)):
        again = replay(recordings, "--stream", stream)
        assert essence(again) == essence(live)
        assert [one["time"] for one in again] == [one["time"] for one in live]


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """One live run with marks and reloads, and what was learned while it ran."""
    pipeline, tracker, marks = Pipeline(tmp_path_factory.mktemp("shift")), packer(), free_endpoint()
    port, seen = free_port(), SimpleNamespace(pipeline=pipeline)
    settings = {"marks": {"endpoint": marks}, "record": {"path": "shift.mcap"}, **ready_config()}
    with closing(pipeline), connect(zmq.SUB, pipeline.endpoint, None) as joints:
        joints.subscribe("joints/")
        pipeline.start(tracker.source, metrics={"port": port}, **settings)
        seen.nodes = pipeline.status()["nodes"]
        seen.replies = [ask(marks, mark("badge", "Noor")), ask(marks, mark("order", "A-1", id=7))]
        feed(pipeline, tracker, 0, 31)
        seen.replies += [ask(marks, mark("order", "A-1", id=7)), ask(marks, mark("load_kg", 9))]
        wrong = (
            b"\xc1",
            [],
            {"source": "bench"},
            mark("load_kg", "x"),
            mark("a", 1) | {"source": "bnch"},
        )
        seen.refusals = [ask(marks, request)["error"] for request in wrong]
        seen.replies.append({"seq": send_mark(load_config(pipeline.config), "bench", "ack", 3)})

        edit(pipeline, rules=[{"name": "typo", "action": "pick_lwo"}])
        seen.refused = edge("reload", "--config", pipeline.config, status=2).stderr
        feed(pipeline, tracker, 31, 40)
        seen.person = {"seen": 0}
        while seen.person["seen"] < 39.9 and joints.poll(60_000):
            seen.person = msgpack.unpackb(joints.recv_multipart()[1])["people"]["a"]
        edit(pipeline, zones=[RACK], rules=[{"name": "keep-out", "zone": "rack"}], hang_after=40)
        seen.reloaded = edge("reload", "--config", pipeline.config).stderr
        feed(pipeline, tracker, 40, 51)
        pipeline.until(lambda status: status["sources"]["bench"]["alerts"] == 1)  # at the rack
        feed(pipeline, tracker, 51, 68)

        seen.status = pipeline.until(lambda status: status["nodes"]["sink"]["frames"] == 680)
        with client.subscribe(pipeline.endpoint, since=0, stream="work") as records:
            seen.caught_up = list(islice(records, seen.status["work_last_seq"]))

        def metrics():
            with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
                return page.read().decode()

        counted = 'edge_cycles_total{complete="true",procedure="pack-order",source="bench"} 3.0'
        seen.metrics = until(lambda: counted in (text := metrics()) and text)
        seen.events, seen.records = pipeline.stop(), journalled(pipeline)
        until(lambda: pipeline.messages("work/bench/") == seen.records)
    return seen


def test_the_work_has_a_seq_of_its_own_and_is_caught_up(shift):
    assert_whole(shift.events)
    assert [record["seq"] for record in shift.records] == list(range(1, len(shift.records) + 1))
    kinds = {"reach", "cycle", "alert", "posture", "lift", "mark"}
    assert {record.type for record in shift.caught_up} == kinds
    assert shift.caught_up == shift.records[: shift.status["work_last_seq"]]
    offsets = [one["time"] - one["t"] for one in shift.events + shift.records[2:]]
    assert max(offsets) - min(offsets) < 1e-3


def test_cycles_have_their_steps_marks_and_worker(shift):
    cycles = of("cycle", shift.records)
    assert [cycle["skipped"] for cycle in cycles] == [[], ["labels"], [], []]
    assert {cycle["worker"] for cycle in cycles} == {"Noor"}
    keys = [[each["key"] for each in cycle["marks"]] for cycle in cycles]
    assert keys == [["badge", "order"], [], ["load_kg"], []]
    assert_paired(of("alert", shift.records))


def test_the_end_of_a_pick_names_its_bin(shift):
    bins = {(e["kind"], e.get("bin")) for e in shift.events if e["action"] == "pick_low"}
    assert bins == {("start", None), ("end", "parts")}
    assert all(("bin" in event) == (event["kind"] == "end") for event in shift.events)


def test_a_mark_is_answered_with_its_seq_and_taken_once(shift):
    badge, order, load, ack = ({"seq": record["seq"]} for record in of("mark", shift.records))
    assert shift.replies == [badge, order, order, load, ack]
    clues = "not msgpack", "a mark is the map", "`key` is missing", "a number", "mean 'bench'"
    assert all(clue in refusal for clue, refusal in zip(clues, shift.refusals, strict=True))


def test_metrics_and_the_joints_topic_show_the_work(shift):
    assert 'edge_alerts_total{rule="pack-order",source="bench"} 2.0' in shift.metrics
    assert 'edge_reaches_total{bin="labels",source="bench"} 6.0' in shift.metrics
    live = shift.person["work"]
    assert (live["worker"], 1 <= live["reba"] <= 15) == ("Noor", True)
    assert live["procedure"] == "pack-order" and live["step"] in ("parts", "carton")
    assert live["cycle_time"] == pytest.approx(39.9 - of("cycle", shift.records)[2]["t"])


def test_a_reload_stops_nothing_and_a_bad_one_changes_nothing(shift):
    assert "rules[0].action: unknown action 'pick_lwo'; did you mean 'pick_low'?" in shift.refused
    assert "hang_after take effect only at a restart" in shift.reloaded
    pids = [
        {node["pid"] for node in nodes.values()} for nodes in (shift.nodes, shift.status["nodes"])
    ]
    assert pids[0] == pids[1] and shift.status["reloads"] == 1
    assert Counter(event["reason"] for event in shift.events).keys() == {
        "appeared",
        "boundary",
        "stopped",
    }
    assert min(a["t"] for a in of("alert", shift.records) if a["rule"] == "keep-out") > 40
    assert min(event["t"] for event in shift.events if event["zone"] == "rack") > 40
    with pytest.raises(NotRunning):
        request_reload(shift.pipeline.config)


def test_a_recording_holds_the_work_and_replays_it_with_its_marks_and_reload(shift):
    files = sorted(shift.pipeline.folder.glob("*.mcap"), key=lambda file: len(file.name))
    assert [len(read_header(file).config["zones"]) for file in files] == [0, 1]
    assert [record for file in files for record in read_recorded_work(file)] == shift.records
    again = replay(*files, "--stream", "work")
    assert essence(again) == essence(shift.records)
    assert [r["time"] for r in again] == pytest.approx([r["time"] for r in shift.records], abs=1e-3)


def test_a_replay_takes_a_config_with_no_sources(tmp_path):
    take, config = (
        write_take(tmp_path / "take.csv", SHIFT.t[:350], SHIFT.xyz[:350]),
        tmp_path / "c.yaml",
    )
    elsewhere = {"sources": [{"name": "bay", "kind": "simulated"}], "ergonomics": {"source": "bay"}}
    config.write_text(yaml.safe_dump(ready_config() | elsewhere | {"by_station": True}))
    done = edge("replay", take, "--config", config, "--stream", "work")
    cycles = [line.split(None, 1)[1] for line in done.stdout.splitlines() if " cycle " in line]
    assert cycles[1].startswith("take  cycle    pack-order") and "skipped labels" in cycles[1]
    assert "of the source 'bay' is not applied" in done.stderr

    config.write_text("procedures:\n  - {name: p, steps: [walk, cary]}\n")
    refusal = edge("replay", take, "--config", config, status=2).stderr
    assert (
        "c.yaml:2: procedures[0].steps[1]: unknown action 'cary'; did you mean 'carry'?" in refusal
    )


def test_no_record_is_lost_or_doubled_whichever_node_is_killed(pipeline):
    tracker, marks, config = packer(), free_endpoint(), ready_config()
    config["rules"] = [{"name": "anywhere", "zone": "floor"}]
    floor = {"name": "floor", "rectangle": [[-9, -9], [9, 9]]}
    config |= {"zones": [floor], "record": {"path": "shifts/shift.mcap"}}
    pipeline.start(tracker.source, marks={"endpoint": marks}, **config)
    with client.subscribe(pipeline.endpoint, since=0, stream="work") as subscription:
        start, replies = 0, []
        victims = {5: "sink", 22: "inference", 30: "sink", 38: "capture/bench", 45: "preprocess"}
        for end, victim in (victims | {58: "all"}).items():
            feed(pipeline, tracker, start, start := end)
            replies.append(ask(marks, mark("scan", end, id=end)))
            nodes = pipeline.status()["nodes"]
            if victim == "all":
                os.killpg(pipeline.process.pid, signal.SIGKILL)
                pipeline.process.wait()
                pipeline.start()
            else:
                os.kill(pid := nodes[victim]["pid"], signal.SIGKILL)
                pipeline.until(lambda s: s["ready"] and s["nodes"][victim]["pid"] != pid)  # noqa: B023
            assert ask(marks, mark("scan", end, id=end)) == replies[-1]
        feed(pipeline, tracker, start, 68)
        heard = list(islice(subscription, ask(marks, mark("scan", "last"))["seq"]))
    pipeline.stop()
    with closing(JournalReader(pipeline.folder / "state")) as journal:
        assert_whole(events := list(journal.events()))

    records = journalled(pipeline)
    assert_replays(pipeline.folder / "shifts", events, records)
    assert heard == records[: len(heard)]
    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    assert [r["value"] for r in of("mark", records)] == [5, 22, 30, 38, 45, 58, "last"]
    cycles = of("cycle", records)
    assert [round(cycle["t"] / 17) for cycle in cycles] == [0, 1, 2, 3]
    assert [each["value"] for cycle in cycles for each in cycle["marks"]] == [5, 22, 30, 38, 45, 58]
    assert len({(r["t"], r["hand"]) for r in of("reach", records)}) == len(of("reach", records))
    assert_paired(of("alert", records))
    assert [a["state"] for a in of("alert", records) if a["rule"] == "anywhere"] == [
        "raised",
        "cleared",
    ]


def test_another_model_takes_over_at_one_frame(pipeline, tmp_path):
    tracker, own = packer(), shutil.copytree(BUNDLED / "warehouse-1", tmp_path / "own")
    pipeline.start(tracker.source, record={"path": "shifts/a.mcap"}, delay=1.0, **ready_config())
    assert pipeline.status()["model"]["delay"] == 1.0
    feed(pipeline, tracker, 0, 5)

    edit(pipeline, model="own", delay=None)
    weights = (own / "weights.safetensors").read_bytes()
    (own / "weights.safetensors").write_bytes(weights[:1000])
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        request_reload(pipeline.config)
    (own / "weights.safetensors").write_bytes(weights)
    feed(pipeline, tracker, 5, 22)
    assert request_reload(pipeline.config) == []
    feed(pipeline, tracker, 22, 35)

    status = pipeline.until(lambda status: status["model"]["delay"] != 1.0)
    assert not any(node["restarts"] or node["dropped"] for node in status["nodes"].values())
    assert_whole(events := pipeline.stop())
    edges = [(e["reason"], e["t"]) for e in events if e["reason"] != "boundary"]
    assert edges == [("appeared", 0), ("restart", 21.9), ("appeared", 22), ("stopped", 34.9)]
    assert [state["seen"] for state in pipeline.messages("state/")] == SHIFT.t[:350].tolist()
    assert [len(cycle["steps"]) for cycle in of("cycle", journalled(pipeline))][:2] == [4, 3]
    assert_replays(tmp_path / "shifts", events, journalled(pipeline))


def test_marks_need_the_keys_of_the_events_and_by_station_keeps_no_badge(pipeline, tmp_path):
    edge("keys", "box", "wms", "stranger", "--out", tmp_path)
    secured, marks = {"key": "box.key_secret", "clients": ["wms.key"]}, free_endpoint()
    settings = {"marks": {"endpoint": marks}, "record": {"path": "shift.mcap"}, "by_station": True}
    pipeline.start(packer().source, events=secured, wait=False, **settings)
    wms, stranger = (
        client_keys(tmp_path / f"{name}.key_secret", tmp_path / "box.key")
        for name in ("wms", "stranger")
    )
    assert [ask(marks, mark("Badge", "Noor", id="Noor-1"), wms) for _ in "12"] == [{"seq": 1}] * 2
    assert [ask(marks, mark("scan", 1), keys, within=0.5) for keys in (None, stranger)] == [
        None
    ] * 2
    assert send_mark(load_config(pipeline.config), "bench", "scan", 2) == 2
    pipeline.stop()
    assert [record["value"] for record in journalled(pipeline)] == [None, 2]
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"Noor" in f.read_bytes()]
    entries = read_inputs(tmp_path / "shift.mcap")
    assert ["Noor" in entry.text for entry in entries if isinstance(entry, RecordedMark)] == [
        False
    ] * 2


def test_a_silent_source_and_one_that_has_left_the_config_clear_their_alerts(pipeline):
    tracker, rules = Tracker("bench"), [{"name": "upright", "angle": "trunk_flexion", "below": 120}]

    def alerts():
        return [(a["state"], a.get("reason")) for a in of("alert", journalled(pipeline))]

    record = {"path": "shifts/shift.mcap"}
    pipeline.start(tracker.source, rules=rules, out_of_sight=1.5, record=record)
    feed(pipeline, tracker, 0, 3)
    until(lambda: alerts() == [("raised", None), ("cleared", "lost")])

    edit(pipeline, out_of_sight=600)
    request_reload(pipeline.config)
    feed(pipeline, tracker, 10, 13)
    until(lambda: len(alerts()) == 3)
    os.killpg(pipeline.process.pid, signal.SIGKILL)
    pipeline.process.wait()
    pipeline.start(Tracker("another").source, record=record).stop()
    assert alerts()[2:] == [("raised", None), ("cleared", "restart")]
    again = replay(pipeline.folder / "shifts", "--stream", "work")
    assert essence(again) == essence(journalled(pipeline))
    with closing(JournalReader(pipeline.folder / "state")) as journal:
        assert [(w.source, w.stopped) for w in journal.watches()] == [
            ("bench", False),
            ("another", True),
        ]


def test_a_station_has_work_takes_marks_and_changes_its_model(pipeline, tmp_path):
    sensors = [{"name": name, "kind": "simulated", "work": "packing"} for name in ("left", "right")]
    rig = StationFile.of(["left", "right"], Rig((Placement(), Placement())))
    (tmp_path / "bench.json").write_text(rig.model_dump_json())
    bench = {"name": "bench", "sources": ["left", "right"], "calibration": "bench.json"}
    pipeline.start(*sensors, stations=[bench], **ready_config())
    until(lambda: pipeline.printed)
    config = load_config(pipeline.config)
    assert send_mark(config, "bench", "order", 1)
    with pytest.raises(InputError, match="The sources are bench"):
        send_mark(config, "left", "order", 1)

    edit(pipeline, model="warehouse-1")
    request_reload(pipeline.config)
    until(lambda: sum(event["reason"] == "appeared" for event in pipeline.printed) > 1)
    until(lambda: of("reach", pipeline.messages("work/bench/")))
    assert not any(node["restarts"] for node in pipeline.status()["nodes"].values())
    assert_whole(events := pipeline.stop())
    assert "restart" in {event["reason"] for event in events}
