import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.camera import Intrinsics
from calibration.placement import FROM_CAMERA, Lens, Placement, Rig, rotation_from_angles
from engines.errors import InputError
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.sources.simulated import SimulatedSource
from nodes.files.station_calibration import StationFile, read_rig

CAMERAS = [VideoSource(name=name, path=f"{name}.mp4") for name in "ab"]
PLACES = (
    Placement(rotation_from_angles(10, 25, 2), np.array([0.5, -3.0, 2.2])),
    Placement(rotation_from_angles(-100, 40, -3), np.array([-3.0, 0.5, 2.6])),
)
IMAGE = Intrinsics(1280, 720, 900, 900, 639.5, 359.5)


def toml(places=PLACES, unit=1.0, world=None, numbered="cam_0{}"):
    """As Pose2Sim writes it. `world` turns the station's frame into the file's."""
    world, text = np.eye(3) if world is None else world, ""
    for number, place in enumerate(places):
        turn = (world @ place.rotation @ FROM_CAMERA).T
        text += f"""[{numbered.format(number)}]
name = "{number}"
size = [ 1280, 720,]
matrix = [ [ 900.0, 0.0, 639.5,], [ 0.0, 900.0, 359.5,], [ 0.0, 0.0, 1.0,],]
distortions = [ -0.2, 0.0, 0.0, 0.0, 0.0,]
rotation = {Rotation.from_matrix(turn).as_rotvec().tolist()}
translation = {(-unit * turn @ world @ place.position).tolist()}

"""
    return text + "[metadata]\nadjusted = false\nerror = 0.3\n"


def read(folder, name, text, sensors=CAMERAS, **keys):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_rig(folder / name, sensors, **keys)


def assert_placed(rig, places=PLACES):
    for found, true in zip(rig.placements, places, strict=True):
        assert found.position == pytest.approx(true.position, abs=1e-4)
        assert found.rotation == pytest.approx(true.rotation, abs=1e-4)


def test_pose2sims_cameras_keep_their_frame_and_lenses(tmp_path):
    rig = read(tmp_path, "a.toml", "\ufeff" + toml().replace("\n", "\r\n"))
    assert_placed(rig)
    assert rig.levelled
    assert rig.placements[1].lens == Lens(IMAGE, (-0.2, 0, 0, 0, 0))


def test_aniposes_millimetres_and_downward_y_are_put_right(tmp_path):
    rig = read(tmp_path, "a.toml", toml(unit=1000, world=FROM_CAMERA.T, numbered="cam_{}"))
    assert_placed(rig)
    assert not rig.levelled


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_lens_is_undone_as_opencv_models_it(fisheye):
    slopes = np.random.default_rng(0).uniform(-0.6, 0.6, (50, 2))
    (x, y), r = slopes.T, np.linalg.norm(slopes, axis=1, keepdims=True)
    if fisheye:
        terms, angle = (0.05, -0.01, 0, 0), np.arctan(r)
        bent = slopes / r * angle * (1 + 0.05 * angle**2 - 0.01 * angle**4)
    else:
        terms, (p1, p2) = (-0.2, 0.05, 0.003, -0.002), (0.003, -0.002)
        bent = slopes * (1 - 0.2 * r**2 + 0.05 * r**4)
        bent[:, 0] += 2 * p1 * x * y + p2 * (3 * x * x + y * y)
        bent[:, 1] += p1 * (x * x + 3 * y * y) + 2 * p2 * x * y
    halved = Intrinsics(640, 360, 1, 1, 0, 0)
    pixels = (bent * 900 + (640, 360)) / 2 - 0.5
    assert Lens(IMAGE, terms, fisheye).slopes(pixels, halved) == pytest.approx(slopes, abs=1e-4)


def test_what_is_written_is_read_by_name_or_else_for_files_in_order(tmp_path):
    places = PLACES[0], replace(PLACES[1], offset=1.7e9 + 0.25, delay=0.12, fov=62)
    text = StationFile.of("ab", Rig(places)).model_dump_json(exclude_none=True)
    rig = read(tmp_path, "a.json", text, CAMERAS[::-1])
    assert_placed(rig, places[::-1])
    assert [(p.offset, p.delay, p.fov) for p in rig.placements] == [
        (1.7e9 + 0.25, 0.12, 62),
        (0, None, 0),
    ]
    others = [SimulatedSource(name=name) for name in "yx"]
    assert_placed(read(tmp_path, "a.json", text, others, any_names=True))


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("a.toml", toml(PLACES[:1]), "has 1 cameras, and there are 2 views"),
        ("a.toml", toml().replace("900.0", "nan"), r"\[cam_00\] matrix"),
        ("a.toml", toml().replace("size", "sighs"), r"\[cam_00\] size"),
        ("a.toml", "[cam", "not TOML"),
        ("a.toml", toml().encode("utf-16"), "not UTF-8"),
        ("a.json", "", "no station's calibration"),
        ("a.json", "[" * 100_000, "no station's calibration"),
        ("a.json", " " * 2**21, "at most"),
        ("a.json", '{"height": 2, "tilt": 30}', "one camera's calibration"),
        ("a.json", json.dumps({"sensors": {"a": {}, "c": {}}}), "places a, c, and not b"),
        ("a.json", json.dumps({"sensors": {"a": {"heding": 3}}}), "sensors: a: heding"),
        ("a.json", json.dumps({"format": 9, "sensors": {}}), "format"),
    ],
    ids=range(12),
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, text, told):
    with pytest.raises(InputError, match=told):
        read(tmp_path, name, text)


def test_a_cameras_calibration_does_not_place_joints(tmp_path):
    with pytest.raises(InputError, match="b gives joints"):
        read(tmp_path, "a.toml", toml(), [CAMERAS[0], SimulatedSource(name="b")])
