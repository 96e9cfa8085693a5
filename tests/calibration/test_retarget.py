import numpy as np
import pytest

from calibration.layouts import built_in
from calibration.poses import JOINT, STANDARD
from engines.errors import InputError
from nodes.files.layouts import find_bodies, load_layout
from tests.support.mocap.motion import SYSTEMS, assert_same_limbs, simulated, skin_markers, tracks

XYZ = simulated(seconds=3).xyz


def retarget(points, layout=None):
    (body,) = find_bodies(list(points), layout, "take")
    return body, body.retarget(np.stack(list(points.values()), axis=1))


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_is_recognised_by_its_names(system):
    body, joints = retarget(tracks(XYZ, system))
    assert body.layout.name == (system if system in built_in() else "bvh-bones")
    assert_same_limbs(joints, XYZ)


@pytest.mark.parametrize("name", [name for name, layout in built_in().items() if layout.order])
def test_each_layout_finds_every_limb_and_a_head_in_its_own_order(name):
    (body,) = find_bodies(built_in()[name].order, None, name)
    assert body.layout.name == name
    points = np.random.default_rng(0).uniform(1, 2, (1, len(body.names), 3))
    assert np.isfinite(body.retarget(points)).all()


@pytest.mark.parametrize("system", ["mixamo", "motive", "kinect-v1", "coco"])
@pytest.mark.parametrize("spell", ["mixamorig:{}".format, "Worker_1_{}".format, str.upper])
def test_prefixes_and_letter_case_change_nothing(system, spell):
    points = {spell(name): track for name, track in tracks(XYZ, system).items()}
    assert_same_limbs(retarget(points)[1], XYZ)


@pytest.mark.parametrize("system", ["kinect-v1", "smpl", "xsens", "coco"])
def test_pelvis_and_neck_lie_between_the_hips_and_the_shoulders(system):
    joints = retarget(tracks(XYZ, system))[1]
    for centre, pair in (("pelvis", "hip"), ("neck", "shoulder")):
        between = joints[:, [JOINT[f"left_{pair}"], JOINT[f"right_{pair}"]]].mean(axis=1)
        np.testing.assert_allclose(joints[:, JOINT[centre]], between)


def test_other_joints_are_kept_but_never_under_a_standard_name():
    points = tracks(XYZ, "mixamo")
    body, joints = retarget(points)
    assert body.extra == ("Hips", "Spine")
    np.testing.assert_array_equal(joints[:, len(STANDARD) + 1], points["Spine"])


@pytest.mark.parametrize("lost", [[0, 0, 0], [1, np.nan, 1], [np.inf, 1, 1], [1e30] * 3])
def test_a_lost_joint_is_not_seen_and_spoils_no_other(lost):
    points = tracks(XYZ.copy())
    points["left_wrist"][4] = lost
    unseen = np.isnan(retarget(points)[1])
    assert unseen[4, JOINT["left_wrist"]].all()
    assert unseen.sum() == 3


@pytest.mark.parametrize(
    "names",
    [
        "{}ACR {}LEL {}FAradius {}FAulna {}ASI {}PSI {}LFC {}LMAL",
        "{}_CAJ {}_HLE {}_RSP {}_USP {}_IAS {}_IPS {}_FLE {}_FAL",
        "{}.Acromium {}.Elbow {}.Wrist.Lat {}.Wrist.Med {}.ASIS {}.PSIS {}.Knee.Lat {}.Ankle.Lat",
        "{}_shoulder_study {}_lelbow_study {}_lwrist_study {}_mwrist_study {}.ASIS_study "
        "{}.PSIS_study {}_knee_study {}_ankle_study",
    ],
)
def test_other_marker_sets_give_the_centres_that_plug_in_gait_does(names):
    markers = skin_markers(XYZ)
    theirs = ("SHO", "ELB", "WRA", "WRB", "ASI", "PSI", "KNE", "ANK")
    pairs = list(zip(names.split(), theirs, strict=True))
    renamed = {new.format(side): markers[side + old] for side in "LR" for new, old in pairs}
    assert_same_limbs(retarget(renamed)[1], retarget(markers)[1], within=1e-9)
    assert_same_limbs(retarget(renamed)[1], XYZ, within=0.04)


def test_a_body_needs_no_legs():
    points = {k: v for k, v in tracks(XYZ).items() if not k.endswith(("knee", "ankle"))}
    assert np.isnan(retarget(points)[1]).all(axis=(0, 2)).sum() == 4


def test_a_collar_bone_is_never_taken_for_a_missing_shoulder():
    points = tracks(XYZ, "mixamo")
    del points["LeftArm"]
    with pytest.raises(InputError, match=r"'LeftShoulder'.*Missing joints: left_shoulder\."):
        retarget(points)


def test_two_prefixes_are_two_bodies():
    names = [f"{who}:{name}" for who in ("Ann", "Anna") for name in tracks(XYZ, "motive")]
    assert [body.prefix for body in find_bodies(names, None, "take")] == ["Ann:", "Anna:"]


def test_a_users_layout_names_sides_and_blends(tmp_path):
    file = tmp_path / "ours.yaml"
    limbs = "".join(f"  {joint}: j{JOINT[joint]}\r\n" for joint in STANDARD[3:9])
    text = f"joints:\r\n{limbs}  hip: Huefte*\r\n  head: [absent, {{j1: -1, j2: 2}}]\r\n"
    file.write_text(text, "utf-8-sig")
    points = {f"j{i}": XYZ[:, i] for i in range(9)}
    points |= {"Huefte_L": XYZ[:, JOINT["left_hip"]], "Huefte_R": XYZ[:, JOINT["right_hip"]]}
    joints = retarget(points, load_layout(str(file)))[1]
    np.testing.assert_allclose(joints[:, 3:10], XYZ[:, 3:10])
    np.testing.assert_allclose(joints[:, JOINT["head"]], 2 * XYZ[:, 2] - XYZ[:, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("joints: {left_sholder: a}", "'left_sholder' is no standard joint"),
        ("joints: {knee: a}", "needs a \\*"),
        ("joints: {head: {a: 1, b: 1}}", "add up to 1"),
        ("joints: {head: a}\nnames: [a]", "names: Extra"),
        ("joints: {head: }", "has no name"),
        ("joints: [", "cannot be read as YAML"),
        ("", "a layout is a map"),
    ],
)
def test_a_faulty_layout_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "ours.yaml").write_text(text)
    with pytest.raises(InputError, match=f"ours.yaml:.* {message}"):
        load_layout(str(tmp_path / "ours.yaml"))


def test_an_unknown_layout_lists_the_known_ones():
    with pytest.raises(InputError, match="kinect-v2"):
        load_layout("kinect")
