import numpy as np
import pytest
from pydantic import ValidationError

from calibration.layouts import Layout
from calibration.poses import JOINT, STANDARD, Poses
from engines.work.ergonomics.columns import ANGLE_COLUMNS, AngleColumns
from engines.work.ergonomics.settings import ErgonomicsSettings
from nodes.capture.live import LiveJoints, Observation
from nodes.capture.takes import read_poses
from nodes.files.hints import BodyHints, Hints
from tests.support.people.figure import figure


def angles(poses):
    """As `edge convert --angles` gives them."""
    columns = zip(*AngleColumns(ErgonomicsSettings()).cells(poses), strict=True)
    cells = dict(zip(ANGLE_COLUMNS, columns, strict=True))
    names = "trunk_flexion", "neck_flexion"
    return {name: np.array([float(cell or "nan") for cell in cells[name]]) for name in names}


@pytest.mark.parametrize(("face", "forwards"), [(["left_ear", "right_ear"], 20), (["nose"], 55)])
def test_a_live_trackers_upright_neck_is_zero_by_its_ears_or_its_nose(face, forwards):
    body = figure(40, neck_flexion=forwards)
    shoulders = body[[JOINT["left_shoulder"], JOINT["right_shoulder"]]].mean(axis=0)
    head = shoulders + body[JOINT["head"]] - body[JOINT["neck"]]
    xyz = np.vstack([body[3:], *[head] * len(face)])
    live = LiveJoints(BodyHints(up="z", units="m", handedness="right", layout="coco"), "tracker")
    (poses,) = live.convert([Observation(0, "a", (*STANDARD[3:], *face), xyz)])
    assert poses.xyz[0, JOINT["head"]] == pytest.approx(head)
    assert angles(poses)["neck_flexion"] == pytest.approx([0], abs=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "formats/walk.bvh", "formats/mocapbank.bvh", "formats/plug-in-gait.c3d",
        "formats/anatomical-markers.c3d", "formats/theia.c3d", "formats/xsens.mvnx",
        "formats/balancing.trc", "formats/t-pose.trc", "two-kinects/b.csv",
        "precog/test/s09-1.csv",
    ],
)  # fmt: skip
def test_real_upright_people_are_within_the_worksheets_first_band(data, name):
    poses = Poses.join(list(read_poses(data / name, Hints())))
    trunk, neck = angles(poses).values()
    assert abs(np.nanmedian(neck[abs(trunk) < 20])) < 10


def test_a_rig_that_only_shares_some_names_with_a_layout_gets_no_offset(data):
    assert next(read_poses(data / "bench/CollaborativeStacking.bvh", Hints())).neck_offset == 0


def test_a_layout_has_one_offset_or_one_for_each_head():
    joints = {"head": ["Ears", "Nose", "Crown"]}
    assert Layout(name="ours", joints=joints, neck_offset=12).neck_offset == (12,)
    with pytest.raises(ValidationError, match="one for each choice of `head`"):
        Layout(name="ours", joints=joints, neck_offset=[12, 40])
