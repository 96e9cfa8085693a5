import logging
import re
import warnings
from itertools import permutations

import c3d
import numpy as np
import pytest

from calibration.poses import JOINT
from engines.errors import InputError
from tests.support.mocap.motion import assert_same_limbs, express, read, simulated, tracks, y_up
from tests.support.mocap.writers import write_bvh, write_c3d, write_motive, write_trc

TAKE = simulated(seconds=30)
OTHER = simulated(seconds=30, seed=2)
COCO = [2] * 5 + [3, 6, 4, 7, 5, 8, 9, 12, 10, 13, 11, 14]


def assert_is_the_take(poses):
    assert_same_limbs(poses.xyz, TAKE.xyz)
    np.testing.assert_allclose(poses.t, TAKE.t)


@pytest.mark.parametrize("order", ["".join(order) for order in permutations("XYZ")])
def test_bvh_in_any_rotation_order(tmp_path, order):
    joints = express(y_up(TAKE.xyz) / 0.0254, "mixamo")
    assert_is_the_take(read(write_bvh(tmp_path / "a.bvh", joints, 10, order)))


def test_bvh_in_a_unit_of_its_own_is_scaled_to_an_adult_with_a_warning(tmp_path, caplog):
    poses = read(write_bvh(tmp_path / "a.bvh", express(TAKE.xyz * 17.7, "bvh-joints"), 10))
    np.testing.assert_allclose(poses.xyz[:, 3:15], TAKE.xyz[:, 3:], rtol=0.1, atol=1e-4)
    assert "--units" in caplog.text


def test_bvh_position_channels_that_stay_zero_leave_the_offset_in_force(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", express(TAKE.xyz[:1], "mixamo"), 10)
    expected = read(path).xyz
    top, frame = path.read_text().rstrip().rsplit("\n", 1)
    values = np.array(frame.split(), float).reshape(-1, 6)
    for offset in values[:, :3]:
        top = top.replace("\nOFFSET 0 1 0", "\nOFFSET {} {} {}".format(*offset), 1)
    values[1:, :3] = 0
    path.write_text(f"{top}\n{' '.join(map(str, values.flat))}\n")
    assert_same_limbs(read(path).xyz, expected)


def test_a_damaged_bvh_is_named_by_its_line(tmp_path, caplog):
    path = write_bvh(tmp_path / "a.bvh", express(TAKE.xyz, "mixamo"), 10)
    text = path.read_text()
    for damaged, message in (
        (text.replace("Xposition", "Wposition"), ":5: .* is not BVH"),
        (text[:500], ".* is cut off|.* is not BVH"),
        (text[:-40], f":{len(text.splitlines())}: .* values for 108 channels"),
    ):
        path.write_text(damaged)
        with pytest.raises(InputError, match=f"a.bvh{message}"):
            read(path)
    path.write_text("".join(text.splitlines(keepends=True)[:-10]))
    assert len(read(path)) == 290
    assert caplog.text.count("cut off after 290 of its 300 frames") == 1


@pytest.mark.parametrize("name", ["a.trc", "a.csv", "a.txt"])
def test_trc_is_recognised_under_any_name(tmp_path, name):
    points = tracks(y_up(TAKE.xyz) * 1000, "halpe")
    assert_is_the_take(read(write_trc(tmp_path / name, TAKE.t, points, "mm")))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n\t\tX1", "\nX1"),
        lambda text: re.sub(r"(?m)^(\d+\t.*\.\d+)$", r"\1\t1\t2\t3", text),
        lambda text: re.sub(r"\t+", "  ", text),
    ],
    ids=["axes at the margin", "a marker with no name", "spaces"],
)
def test_trc_as_other_programs_write_it(tmp_path, change):
    path = write_trc(tmp_path / "a.trc", TAKE.t, tracks(TAKE.xyz, "halpe"), "m")
    path.write_text(change(path.read_text()))
    assert_is_the_take(read(path))


def test_a_trc_whose_columns_were_moved_is_refused(tmp_path):
    path = write_trc(tmp_path / "a.trc", TAKE.t, tracks(TAKE.xyz, "halpe"), "m")
    path.write_text(path.read_text().replace("X1\tY1", "Y1\tX1"))
    with pytest.raises(InputError, match=r"a\.trc:5: .* order X, Y, Z"):
        read(path)


def test_a_stated_unit_holds_unless_the_body_denies_it(tmp_path, caplog):
    small = write_trc(tmp_path / "a.trc", TAKE.t, tracks(TAKE.xyz * 1.4 / 0.0254), "in")
    assert_same_limbs(read(small).xyz, TAKE.xyz * 1.4)
    assert_is_the_take(read(write_trc(tmp_path / "b.trc", TAKE.t, tracks(TAKE.xyz), "mm")))
    assert "b.trc: layout standard: the stated unit, mm, does not fit" in caplog.text


def test_c3d_markers_that_are_nan_zero_or_have_no_residual_are_not_seen(tmp_path):
    expected = TAKE.xyz.copy()
    points = tracks(TAKE.xyz * 1000, "halpe")
    lost = np.zeros((len(TAKE.t), len(points)), bool)
    points["LWrist"][1], points["LWrist"][2] = np.nan, 0
    lost[3, list(points).index("LWrist")] = True
    expected[1:4, JOINT["left_wrist"]] = np.nan
    poses = read(write_c3d(tmp_path / "a.c3d", points, 10, "mm", lost))
    assert_same_limbs(poses.xyz, expected)
    np.testing.assert_allclose(poses.t, TAKE.t)


def test_c3d_subjects_are_people(tmp_path):
    points = {
        f"{person}:{name}": track * 1000
        for person, take in (("A", TAKE), ("B", OTHER))
        for name, track in tracks(take.xyz, "openpose").items()
    }
    poses = read(write_c3d(tmp_path / "a.c3d", points, 10, "mm"))
    assert poses.person[:3] == ["A", "B", "A"]
    assert_same_limbs(poses.xyz[1::2], OTHER.xyz)


@pytest.mark.parametrize("suffix", [".c3d", ".npy", ".npz", ".bvh", ".trc", ".csv", ".fbx"])
@pytest.mark.parametrize("size", [0, 5000])
def test_noise_is_refused_under_any_suffix(tmp_path, suffix, size):
    path = tmp_path / f"noise{suffix}"
    path.write_bytes(np.random.default_rng(0).bytes(size))
    with pytest.raises(InputError, match="noise"):
        read(path, layout="coco", rate=10)


@pytest.mark.parametrize(
    ("space", "turns", "parents"),
    [
        ("Global", "Quaternion", False),
        ("Local", "Quaternion", False),
        ("Local", "XYZ", False),
        ("Local", "ZXY", True),
    ],
)
def test_motive_skeletons_are_people(tmp_path, space, turns, parents):
    system = "xsens" if parents else "motive"
    skeletons = {
        person: express(y_up(take.xyz) * 1000, system)
        for person, take in (("Worker1", TAKE), ("Worker 2", OTHER))
    }
    poses = read(write_motive(tmp_path / "a.csv", TAKE.t, skeletons, space, turns, parents))
    assert poses.person[:2] == ["Worker1", "Worker 2"]
    assert_is_the_take(poses[0::2])
    assert_same_limbs(poses.xyz[1::2], OTHER.xyz)


@pytest.mark.parametrize(
    "shaped",
    [
        lambda xyz: xyz,
        lambda xyz: np.asfortranarray(xyz, np.float32),
        lambda xyz: xyz.reshape(len(xyz), -1),
        lambda xyz: xyz[:, None],
        lambda xyz: np.dstack([xyz, np.ones(xyz.shape[:2])]),
    ],
)
@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
def test_arrays_take_their_names_from_the_layout(tmp_path, shaped, name, save):
    save(tmp_path / name, shaped(TAKE.xyz[:, COCO]))
    assert_is_the_take(read(tmp_path / name, layout="coco", rate=10))


def test_an_array_of_several_people(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([TAKE.xyz, OTHER.xyz], axis=1))
    poses = read(tmp_path / "a.npy", layout="standard", rate=10)
    assert poses.person[:3] == ["1", "2", "1"]
    assert_is_the_take(poses[0::2])


@pytest.mark.parametrize(
    ("array", "hints", "message"),
    [
        (TAKE.xyz[:, COCO], {}, r"\(--rate\), and a `layout` .* of 17 joints: coco, h36m"),
        (TAKE.xyz, {"layout": "coco", "rate": 10}, "coco orders 17 joints"),
        (TAKE.xyz[..., :1], {"layout": "standard", "rate": 10}, r"shape \(300, 15, 1\)"),
        (np.array([{}]), {"layout": "standard", "rate": 10}, "not an array of plain numbers"),
    ],
)
def test_an_array_that_cannot_be_understood_is_refused(tmp_path, array, hints, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npy", **hints)


def length(poses, upper, lower):
    return np.linalg.norm(poses.xyz[:, JOINT[upper]] - poses.xyz[:, JOINT[lower]], axis=-1).mean()


@pytest.mark.parametrize(
    ("name", "frames", "rate", "logged"),
    [
        ("walk.bvh", 1064, 120, "mixamo: Y up (from the body), units in"),
        ("mocapbank.bvh", 455, 30, "bvh-joints: Y up (from the body), units cm"),
        ("plug-in-gait.c3d", 323, 120, "plug-in-gait: Z up (from the body), units mm (as stated)"),
        ("balancing.trc", 100, 60, "halpe: Y up (from the body), units m (as stated)"),
    ],
)
def test_a_real_export_gives_one_upright_adult(data, caplog, name, frames, rate, logged):
    caplog.set_level(logging.INFO)
    poses = read(data / "formats" / name)
    assert (len(poses), set(poses.person)) == (frames, {"1"})
    np.testing.assert_allclose(np.diff(poses.t), 1 / rate)
    assert logged in caplog.text
    assert "right-handed (from the body)" in caplog.text
    assert np.isfinite(poses.xyz[:, :15]).all()
    assert 0.28 < length(poses, "left_shoulder", "right_shoulder") < 0.45  # so no collar bones
    assert 0.22 < length(poses, "left_shoulder", "left_elbow") < 0.36
    assert 0.35 < length(poses, "left_hip", "left_knee") < 0.50
    assert 1.2 < (poses.xyz[:, JOINT["head"], 2] - poses.xyz[:, JOINT["left_ankle"], 2]).max() < 1.7


def test_the_real_walker_turns_both_ways_and_walks_forwards(data):
    xyz = read(data / "formats/walk.bvh").xyz
    left = xyz[:, JOINT["left_hip"]] - xyz[:, JOINT["right_hip"]]
    forwards = np.cross(left, [0, 0, 1])
    steps = np.diff(xyz[:, JOINT["pelvis"]], axis=0)
    assert ((steps * forwards[1:]).sum(axis=1) > 0).mean() > 0.95
    heading = np.unwrap(np.arctan2(forwards[:, 1], forwards[:, 0]))
    assert np.ptp(heading) > np.pi > abs(heading[-1] - heading[0])


def test_the_real_person_goes_down_low_and_up_again(data):
    height = read(data / "formats/mocapbank.bvh").xyz[:, JOINT["neck"], 2]
    assert height.min() < 0.65 * min(height[:50].max(), height[-50:].max())


def test_joint_centres_from_real_markers_agree_with_vicons_own(data):
    path = data / "formats/plug-in-gait.c3d"
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reader = c3d.Reader(file)
        labels = [label.strip() for label in reader.point_labels]
        vicon = np.array([points[:, :3] for _, points, _ in reader.read_frames()]) / 1000
    ours = read(path).xyz
    centres = {"hip": "FEP", "knee": "FEO", "ankle": "TIO"}
    centres |= {"shoulder": "HUP", "elbow": "HUO", "wrist": "RAO"}
    for side in ("left", "right"):
        for joint, name in centres.items():
            off = ours[:, JOINT[f"{side}_{joint}"]] - vicon[:, labels.index(side[0].upper() + name)]
            within = 0.02 if joint in ("hip", "shoulder") else 0.05
            assert np.linalg.norm(off, axis=1).mean() < within, (side, joint)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("one-arm-markers.trc", "no body: 'ASISl', .*Missing joints: left_shoulder, .*right_sh"),
        ("motive-rigid-bodies.csv", "rigid bodies .* no skeleton.*'Rigid Body 1'.*Missing joints"),
    ],
)
def test_a_real_export_without_a_body_is_refused(data, name, message):
    with pytest.raises(InputError, match=message):
        read(data / "formats" / name)


def test_a_real_take_of_zeros_says_that_nobody_was_seen(data, caplog):
    assert np.isnan(read(data / "formats/all-zeros.csv").xyz).all()
    assert "nobody was ever seen" in caplog.text


@pytest.mark.parametrize(
    ("name", "frames", "rate"),
    [
        ("split-marker.c3d", 120, 10),
        ("analog-ratio.c3d", 120, 150.001),
        ("first-frame-70000.c3d", 120, 10),
        ("vicon-nexus.csv", 120, 10),
        ("qualisys.tsv", 120, 10),
        ("windows-path.trc", 120, 10),
        ("rokoko.csv", 60, 10),
    ],
)
def test_one_take_as_many_tools_save_it(data, caplog, name, frames, rate):
    expected = read(data / "faults/boris-offset.csv").xyz[:frames]
    poses = read(data / "faults" / name)
    np.testing.assert_allclose(poses.t, np.arange(frames) / rate, rtol=1e-6)
    assert_same_limbs(poses.xyz, expected, within=1e-3 if name == "rokoko.csv" else 0.03)
    assert not caplog.text


def test_the_take_as_a_tilted_kinect_exports_it(data):
    expected, poses = (
        read(data / "faults/boris-offset.csv")[:40],
        read(data / "faults/azure-kinect.json"),
    )
    np.testing.assert_allclose(poses.t, expected.t)
    for ends in (("left_wrist", "right_ankle"), ("head", "left_hip")):
        assert length(poses, *ends) == pytest.approx(length(expected, *ends), abs=1e-3)


def test_a_trc_may_name_its_own_path_in_any_encoding(tmp_path):
    path = write_trc(tmp_path / "données.trc", TAKE.t, tracks(TAKE.xyz, "halpe"), "m")
    path.write_text(path.read_text("utf-8"), "cp1252")
    assert_is_the_take(read(path))
