import numpy as np

from tests.support.mocap.motion import Take, read, simulated
from tests.support.mocap.writers import write_joints
from tests.support.pipeline import edge, replay

TAKE = simulated(seconds=30)


def test_the_guesses_read_back_as_labels_and_corrections_are_never_overwritten(tmp_path):
    pair = Take(TAKE.t.repeat(2), np.stack([TAKE.xyz, TAKE.xyz[::-1]], 1).reshape(600, -1, 3))
    write_joints(tmp_path / "pair.csv", pair, person=["a", "=b"] * 300)
    write_joints(tmp_path / "alone.csv", TAKE)
    write_joints(tmp_path / "looped.csv", Take(TAKE.t % 20, TAKE.xyz))
    write_joints(tmp_path / "done.csv", TAKE)
    corrected = tmp_path / "done.labels.txt"
    corrected.write_text("start,end,action\n0,1,mine\n")

    events = replay(tmp_path, "--labels")
    assert {event["source"] for event in events} == {"pair", "alone", "looped"}
    assert not (tmp_path / "done.labels.csv").exists()
    assert "'=b" in (tmp_path / "pair.labels.csv").read_text()
    assert any(read(tmp_path / "looped.csv").action)
    for source in ("pair", "alone"):
        poses = read(tmp_path / f"{source}.csv")
        expected = np.full(len(poses), "", object)
        for event in (event for event in events if event["source"] == source):
            later = (poses.t > event["t"] - 1e-3) & (np.array(poses.person) == event["person"])
            named = event["kind"] == "start" and event["action"] != "unknown"
            expected[later] = event["action"] * named
        assert poses.action == expected.tolist()
        assert len(set(poses.action)) > 3

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "is there already" in edge("replay", tmp_path, "--labels", status=2).stderr
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
