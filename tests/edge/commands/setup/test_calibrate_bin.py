import numpy as np
import yaml

from calibration.poses import JOINT
from tests.support.people.shop_floor import Bench, standing
from tests.support.pipeline import edge, write_take

HELD = -1.7, 0.2, 1.1


def holding(path=None):
    """Someone who holds out their right hand from the third second to the seventh."""
    poses = standing(9)
    poses.xyz[30:70, [JOINT["right_elbow"], JOINT["right_wrist"]]] = (-1.45, 0.2, 1.2), HELD
    poses.xyz[:] += np.random.default_rng(0).normal(0, 0.01, poses.xyz.shape)
    return write_take(path, poses.t, poses.xyz) if path else poses


def test_the_bin_that_is_learned_from_a_recording_gives_that_reach(tmp_path):
    printed = edge("calibrate", holding(tmp_path / "hold.csv"), "--bin", "no: 007").stdout
    bins = yaml.safe_load(printed)
    np.testing.assert_allclose(np.mean(bins[0]["box"], axis=0), HELD, atol=0.015)
    (reach,) = Bench(bins=bins).see(holding()).of("reach")
    assert (reach["bin"], reach["hand"], reach["t"], reach["duration"]) == (
        "no: 007",
        "right",
        3,
        4,
    )


def test_hanging_hands_teach_no_bin(tmp_path):
    take = write_take(tmp_path / "still.csv", standing(9).t, standing(9).xyz)
    assert "no hand is held out" in edge("calibrate", take, "--bin", "b", status=2).stderr


def test_a_bin_is_learned_from_a_running_pipeline(pipeline, tmp_path):
    poses = holding()[30:70]
    take = write_take(tmp_path / "hold.csv", np.arange(2000) / 10, np.tile(poses.xyz, (50, 1, 1)))
    pipeline.start({"name": "bench", "kind": "file", "path": str(take), "speed": 2})
    (entry,) = yaml.safe_load(
        edge("calibrate", "--config", pipeline.config, "--bin", "b", "--size", 0.3).stdout
    )
    assert entry["source"] == "bench"
    np.testing.assert_allclose(entry["box"], np.add(HELD, [[-0.15], [0.15]]), atol=0.015)
