"""Upper bodies, tilted sensors, and bodies that mislead about their axes."""

from pathlib import Path

import numpy as np
import pytest

from calibration.camera import Mounting
from calibration.poses import STANDARD, Poses
from nodes.capture.live import LiveJoints, Observation
from nodes.capture.takes import read_poses
from nodes.files.camera_calibration import as_stored
from nodes.files.hints import BodyHints, Hints
from tests.support.pipeline import work, write_take

TIMES, XYZ, _ = work(4, 90)
UPPER = np.where(np.isin(np.arange(15), range(1, 9))[:, None], XYZ, np.nan)
LYING = XYZ[0] @ [[0, 0, -1], [0, 1, 0], [1, 0, 0]]


def from_file(tmp_path, xyz, **hints):
    path = write_take(tmp_path / "take.csv", np.arange(len(xyz)) / 10, xyz)
    return Poses.join(list(read_poses(path, Hints(**hints))))


def from_tracker(_, xyz, **hints):
    joints = LiveJoints(BodyHints(**hints), "a")
    sent = ([Observation(row / 10, "a", STANDARD, pose)] for row, pose in enumerate(xyz))
    return Poses.join([r for each in sent for r in joints.convert(each) if isinstance(r, Poses)])


both = pytest.mark.parametrize("read", [from_file, from_tracker])


@both
def test_a_body_with_no_hips_gives_its_axes_and_units(read, tmp_path):
    poses = read(tmp_path, UPPER[..., [0, 2, 1]] * (1000, 1000, -1000))
    np.testing.assert_allclose(poses.xyz[:, 3:], UPPER[:, 3:], atol=1e-3)
    assert not poses.levelled


@both
@pytest.mark.parametrize("tilt", [30, 60, 90])
@pytest.mark.parametrize("xyz", [XYZ, UPPER], ids=["whole", "upper"])
def test_a_tilt_levels_the_joints_whichever_axis_is_up(read, tmp_path, xyz, tilt):
    seen = Mounting(tilt=tilt).to_camera(xyz)  # Y down, looking along Z
    for axes in (seen, seen[..., [0, 2, 1]] * (1, 1, -1), seen * (-1, -1, 1)):
        poses = read(tmp_path, axes, tilt=tilt)
        np.testing.assert_allclose(poses.xyz[:, 3:, 2], xyz[:, 3:, 2], atol=1e-3)
        assert poses.levelled


@both
def test_a_calibration_puts_the_origin_on_the_floor_under_the_sensor(read, tmp_path):
    mounting, file = Mounting(2.4, 35, 6), tmp_path / "bench.json"
    file.write_text(as_stored(mounting))
    poses = read(tmp_path, mounting.to_camera(XYZ), calibration=file)
    np.testing.assert_allclose(poses.xyz, XYZ, atol=1e-3)
    with pytest.raises(ValueError, match="one or the other"):
        Hints(tilt=10, calibration=file)


@both
@pytest.mark.parametrize("before", [0, 50])
def test_someone_who_lies_down_early_does_not_decide_the_up_axis(read, tmp_path, before):
    lying = LYING + np.random.default_rng(0).normal(0, 0.005, (3000, 15, 3))
    poses = read(tmp_path, np.concatenate([XYZ[:before], lying, XYZ]))
    np.testing.assert_allclose(poses.xyz[-500:], XYZ[-500:], atol=1e-3)
    if before:  # and they are seen to lie
        assert np.ptp(poses.xyz[2000, :, 2]) < 0.6


@pytest.mark.parametrize(
    ("xyz", "warning"),
    [
        (XYZ * 0.54, "about 1.0 m tall"),
        (np.where(np.arange(15)[:, None] % 3 == 2, np.nan, XYZ), "no wrist"),
    ],
)
def test_a_doubtful_file_gets_a_warning(tmp_path, caplog, xyz, warning):
    from_file(tmp_path, XYZ)
    assert "WARNING" not in caplog.text
    from_file(tmp_path, xyz)
    assert warning in caplog.text


def test_real_bench_work_is_read_upright(data):
    for path in sorted(Path(data, "bench").glob("*.[bc][vs][hv]")):
        xyz = Poses.join(
            list(read_poses(path, Hints(tilt=30 if "ha4m" in path.name else None)))
        ).xyz
        assert 0.2 < np.median(np.linalg.norm(xyz[:, 3] - xyz[:, 6], axis=1)) < 0.5
        assert np.median(xyz[:, 2, 2] - xyz[:, 5, 2]) > 0.3
