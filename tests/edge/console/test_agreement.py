"""Review and Try it give what `edge.analyze` gives for the same take, through clock jumps too."""

import json

import numpy as np
import pytest
import yaml

import edge
from calibration.poses import Poses
from edge.commands.setup.init import READY
from edge.pipeline.configure import identify
from engines.dest.model import Model
from engines.simulation.packer import Packer
from engines.stages.packet import MARK, RESTART, SILENCE, Packet
from nodes.storage.recordings.file_writer import RecordingFile
from nodes.storage.recordings.format import Header, pack_entry
from tests.support.people.shifts import MONDAY
from tests.support.pipeline import write_take

WAREHOUSE = yaml.safe_load((READY / "warehouse.yaml").read_text())
WORK = {key: WAREHOUSE[key] for key in ("bins", "procedures")}
WORK["zones"] = [{"name": "rack", "rectangle": [[-2.0, -1.0], [-0.5, 1.0]]}]
WORK["rules"] = [{"name": "at-the-rack", "zone": "rack"}]

# A packer's clock leaps ahead after 45 s, and is set back by 30 s after 70 s.
SECONDS = np.arange(1000) / 10
XYZ, T = Packer(0).perform(SECONDS)[0], SECONDS + 500 * (SECONDS >= 45) - 30 * (SECONDS >= 70)
SET_BACK = 700  # the row


def recording(path):
    """As a live pipeline records it, with an order, a silence and a restart as well."""
    header = Header(model=identify(Model.open("warehouse")), sources={"bench": 1}, config={})
    file = RecordingFile(path, header.model_copy(update={"started": MONDAY}))
    between = {20: (MARK, json.dumps({"key": "order", "value": "A-1"})), 250: (SILENCE, "")}
    between[600] = RESTART, ""
    for row, unix in enumerate((MONDAY + SECONDS + 2 * (SECONDS >= 25)).tolist()):
        frame = Packet("bench", 0, unix, poses=Poses(T[row : row + 1], ["a"], XYZ[row : row + 1]))
        for packet in [Packet("bench", 0, unix, *between[row])] if row in between else []:
            file.write("joints/bench/", unix, pack_entry(packet))
        file.write("joints/bench/", unix, pack_entry(frame))
    file.finish()
    return path


def joints_file(path):
    return write_take(path.with_suffix(".csv"), T, XYZ, people=["a"] * len(T))


@pytest.mark.parametrize("write", [recording, joints_file])
def test_review_and_a_trial_agree_with_the_api(console, tmp_path, write):
    path, site = write(tmp_path / "bench.mcap"), tmp_path / "site.yaml"
    site.write_text(yaml.safe_dump(WORK))
    expected = edge.analyze(path, config=site, runtime="numba")

    take = console.bring(path)
    ends = [event for event in expected.events if event.kind == "end"]
    before = ends[: [event.t for event in ends].index(pytest.approx(T[SET_BACK - 1])) + 1]
    assert take["guesses"]["a"] == [
        [pytest.approx(e.t - e.duration), pytest.approx(e.t), e.action, round(e.confidence, 2)]
        for e in before
    ]
    assert len(ends) > len(before) > 20 and "set back" in take["notes"][0]
    scores = console.get(f"/api/takes/{take['id']}/scores", person=0, start=0, end=1000)
    assert len(scores["t"]) == len(set(scores["t"])) > SET_BACK - 20

    request = {"draft": console.draft(**WORK), "take": take["id"], "source": "bench"}
    job = console.call("POST", "/api/setup/trial", request)["job"]
    tried = console.finish(f"/api/setup/jobs/{job}")["result"]["draft"]
    listed = [r for r in expected.records if r["type"] == "cycle" or r.get("state") == "raised"]
    own = {"journal": None, "epoch": None} | ({} if write is recording else {"time": None})
    assert [record | own for record in tried["records"]] == [
        record | own for record in sorted(listed, key=lambda record: record["t"])
    ]
    assert sum(tried["reaches"].values()) == len(expected.work("reach")) > 10
    assert tried["zones"] == {"rack": sum(e.zone == "rack" for e in expected.events) // 2}
    assert any(record.get("marks") for record in listed) == (write is recording)
    console.call("DELETE", f"/api/takes/{take['id']}")
