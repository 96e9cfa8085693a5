"""What docs/stations.md promises of real sensors and real people."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.fitting.vertical import angle_between
from calibration.skeleton import NECK, PELVIS
from engines.dest.model import Model
from engines.errors import InputError
from engines.fusion.registration import register
from nodes.capture.cameras.video.source import VideoSource
from nodes.files.station_calibration import read_rig
from research import real_stations as real
from research.accuracy.scoring import f1, takes_in
from research.synthetic.views import fuse


@pytest.fixture(scope="module")
def four_cameras(data):
    return real.four_cameras(data / "video/four-cameras")


def test_two_kinects_see_one_steadier_person_with_no_calibration(data):
    a, b = takes_in(data / "two-kinects")
    poses, fusion, rig = real.placed_and_fused([a, b])
    offset = rig.placements[1].offset
    assert offset == pytest.approx(2.9, abs=0.15)
    assert set(poses.person) == {"1"}
    assert not fusion.trouble
    seen = poses.t[np.isfinite(poses.xyz[:, 0, 0])]
    assert np.abs(np.r_[a.t, b.t + offset][:, None] - seen).min(axis=1).max() < 0.1
    assert (real.bone_spread(poses) < np.minimum(real.bone_spread(a), real.bone_spread(b))).all()


def test_four_cameras_triangulate_one_person_on_the_treadmill(data, four_cameras):
    poses = real.on_the_treadmill(fuse(*four_cameras)[0])
    assert list(poses.person) == ["1"] * 100
    assert np.median(real.reference_errors(poses, data / "video/four-cameras")) <= 0.05


@pytest.mark.parametrize(("name", "degrees"), [("nested-tables", 0.01), ("camera-zero-origin", 3)])
def test_other_programs_calibrations_of_them_give_the_same_trunk(data, four_cameras, name, degrees):
    def leans(poses):
        xyz = poses.xyz[np.array(poses.person) == "1"]
        return angle_between(xyz[:, NECK] - xyz[:, PELVIS], np.array([0, 0, 1.0]))

    views, rig = four_cameras
    cameras = [VideoSource(name=letter, path="a.mp4") for letter in "abcd"]
    poses, fusion = fuse(views, read_rig(data / f"faults/{name}.toml", cameras))
    true, _ = fuse(views, replace(rig, unknown=None))
    assert list(poses.person) == list(true.person)
    assert leans(poses) == pytest.approx(leans(true), abs=degrees)
    assert not fusion.trouble


def test_their_clip_is_too_short_to_calibrate_from(four_cameras):
    with pytest.raises(InputError, match=r"too short.* 1\.7 s"):
        register("abcd", four_cameras[0])


def test_two_poor_views_give_nearly_the_actions_of_a_clean_take(data):
    model, takes = Model.open("warehouse"), takes_in(data / "uw-iom/test")
    fused = [real.through_poor_views(take, seed) for seed, take in enumerate(takes)]
    assert [set(poses.person) for poses in fused] == [{"1"}] * len(takes)
    assert f1(model, fused) >= f1(model, takes) - 3
