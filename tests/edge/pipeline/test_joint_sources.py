"""One real motion gives the same events in every layout and through every live source."""

from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import yaml

from engines.dest.evaluation.metrics import Scoreboard
from tests.support.mocap.motion import Take, express, placed, recorded, skin_markers, tracks, y_up
from tests.support.mocap.servers import Motive, Mvn, Qtm
from tests.support.mocap.writers import joints_rows, write_c3d, write_joints, write_rows
from tests.support.pipeline import Tracker, analyzed, assert_whole, edge, json_lines, until
from tests.support.ports import free_port

DEPLOY = Path(__file__).parents[3] / "deploy"

# Metres outwards and upwards from where the bundled model's training data has them. Kinect's are
# as PRECOG shows them, and the rigs' as the real BVH files do; the others are assumed.
PLACES = {
    "kinect-v1": {"hips": (-0.012, 0.08)},
    "bvh-joints": {"hips": (0.012, 0.08), "shoulders": (-0.005, 0)},
    "mixamo": {"hips": (0.014, -0.01), "shoulders": (0.01, 0)},
    "smpl": {"hips": (-0.025, 0), "shoulders": (0, 0.02)},
    "coco": {"hips": (0.02, 0), "shoulders": (0.01, 0.02)},
}


def agreement(events, source, reference, reference_source, t):
    def actions(events, source):
        frames = np.full(len(t), "", object)
        for event in events:
            if (event["source"], event["kind"]) == (source, "start"):
                frames[t > event["t"] - 1e-3] = event["action"]
        return list(frames)

    board = Scoreboard()
    board.add(actions(reference, reference_source), actions(events, source))
    assert board.labelled.total() > 10
    return board.scores()["f1_50"]


def test_each_systems_placing_of_the_joints_gives_the_same_events(data, tmp_path):
    xyz = np.concatenate([recorded(path).xyz for path in sorted(data.glob("uw-iom/test/*.csv"))])
    t = np.arange(len(xyz)) / 10
    write_joints(tmp_path / "standard.csv", Take(t, xyz))
    for system, places in PLACES.items():
        points = tracks(y_up(placed(xyz, **places)) * 100, system)
        write_rows(tmp_path / f"{system}.csv", joints_rows(t, points))
    write_c3d(tmp_path / "markers.c3d", skin_markers(xyz), 10, "m")

    events = analyzed(tmp_path)
    pairs = combinations(("standard", *PLACES, "markers"), 2)
    scores = {(a, b): agreement(events, b, events, a, t) for a, b in pairs}
    print(scores)
    assert min(scores.values()) >= 95, scores


def test_each_live_source_gives_the_events_of_the_file(data, tmp_path, pipeline):
    take = recorded(data / "uw-iom/test/s07.csv", seconds=60)
    reference = analyzed(write_joints(tmp_path / "file.csv", take))
    tracker = Tracker()
    ports = {"optitrack": free_port(), "qualisys": free_port()}
    changes = {name: {"port": port} for name, port in (ports | {"xsens": free_port()}).items()}
    changes["zmq"] = {"endpoint": tracker.source["endpoint"]}
    sources = [
        yaml.safe_load((DEPLOY / f"{name}.yaml").read_text())["sources"][0]
        | {"lost_after": 60, **change}
        for name, change in changes.items()
    ]

    with ExitStack() as stack:
        motive = Motive(ports["optitrack"], {"A": express(take.xyz, "motive")}, local=True)
        qtm = Qtm(ports["qualisys"], {"A": express(take.xyz, "qualisys")})
        mvn = Mvn(changes["xsens"]["port"], {"A": express(take.xyz, "xsens")})
        servers = [stack.enter_context(server) for server in (motive, qtm, mvn)]
        pipeline.start(*sources)
        until(lambda: motive.ready.is_set() and qtm.ready.is_set())

        def answered(t):
            states = pipeline.messages("state/")
            return len({state["source"] for state in states if state["seen"] > t - 1e-3}) == 4

        for frame, t in enumerate(take.t):
            for server in servers:
                server.send(frame, t)
            tracker.send([t], take.xyz[frame : frame + 1])
            if frame % 30 == 29:  # what a socket's buffer is sure to hold
                until(lambda t=t: answered(t))
        events = pipeline.stop()

    assert_whole(events)
    for source in sources:
        assert agreement(events, source["name"], reference, "file", take.t) >= 95, source


def test_real_exports_give_events_and_an_empty_take_says_so(data):
    names = ("walk.bvh", "mocapbank.bvh", "plug-in-gait.c3d", "balancing.trc", "all-zeros.csv")
    done = edge("replay", *(data / "formats" / name for name in names), "--json")
    events = json_lines(done.stdout)
    assert_whole(events)
    assert {e["source"] for e in events} == {"walk", "mocapbank", "plug-in-gait", "balancing"}
    assert done.stderr.count("all-zeros.csv: nobody was ever seen") == 1
    ends = [e for e in events if (e["source"], e["kind"]) == ("walk", "end")]
    assert sum(e["duration"] for e in ends if e["action"] in ("walk", "carry")) > 7


@pytest.mark.parametrize("name", ["one-arm-markers.trc", "motive-rigid-bodies.csv"])
def test_a_real_export_without_a_body_is_bad_input(data, name):
    assert "Missing joints" in edge("replay", data / "formats" / name, status=2).stderr
