"""From a video of an arm at a bench, through the real hands and items, to its work records."""

import pytest
import yaml

from tests.support.cameras.handling import LEFT, MOVE, PUT_AT, RIGHT, TAKEN_AT, TOUCH, write_clip
from tests.support.people.shop_floor import assert_paired
from tests.support.pipeline import edge, json_lines, replay
from tests.support.work_stream import essence, of

pytestmark = pytest.mark.slow


def around(name, spot):
    u, v = spot
    return {"name": name, "picture": [[u - 0.09, v - 0.17], [u + 0.09, v + 0.15]]}


WORK = {
    "bins": [around("parts", LEFT), around("tray", RIGHT)],
    "procedures": [
        {
            "name": "move",
            "steps": [{"bin": "parts", "item": "taken"}, {"bin": "tray", "item": "put"}],
        }
    ],
    "rules": [{"name": "filled", "item": "put", "bin": "tray"}],
}


def test_a_touch_is_an_empty_reach_and_a_move_is_a_cycle_live_and_in_replay(tmp_path):
    start = TOUCH[-1].t
    keys = [*TOUCH, *(key._replace(t=start + key.t) for key in MOVE[1:])]
    write_clip(tmp_path / "clip.mp4", keys)
    source = {"name": "bench", "kind": "file", "path": "clip.mp4", "speed": None}
    settings = {"sources": [source], "state_dir": "state", "record": {"path": "shift.mcap"}}
    settings["events"] = {"endpoint": f"ipc://{tmp_path}/events"}
    (tmp_path / "bench.yaml").write_text(yaml.safe_dump(settings | WORK))
    run = edge("run", "--config", tmp_path / "bench.yaml", "--stream", "work", "--json")
    records = json_lines(run.stdout)

    items = of("item", records)
    assert [(one["change"], one["bin"]) for one in items] == [("taken", "parts"), ("put", "tray")]
    assert [one["t"] - start for one in items] == pytest.approx([TAKEN_AT, PUT_AT], abs=0.4)
    reaches = [(one["bin"], one["empty"]) for one in of("reach", records)]
    assert reaches == [("parts", True), ("parts", False), ("tray", False)]
    (cycle,) = of("cycle", records)
    assert cycle["complete"] and [step["name"] for step in cycle["steps"]] == ["parts", "tray"]
    assert [alert["rule"] for alert in of("alert", records)] == ["filled"] * 2
    assert_paired(of("alert", records))
    assert {record["person"] for record in records} == {None}
    assert essence(replay(tmp_path / "shift.mcap", "--stream", "work")) == essence(records)
