import json
import re
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calibration.camera import Intrinsics
from calibration.placement import FROM_CAMERA, Lens, Placement, Rig, rotation_from_angles
from engines.errors import InputError
from nodes.capture.cameras.video.source import VideoSource
from nodes.capture.sources.simulated import SimulatedSource
from nodes.files.camera_toml import as_toml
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


def caliscope(text, table):
    """The same cameras with rotation matrices, among the other tables that Caliscope keeps."""

    def as_matrix(found):
        return f"rotation = {Rotation.from_rotvec(json.loads(found[1])).as_matrix().tolist()}"

    text = re.sub(r"rotation = (.*)", as_matrix, text.replace("[cam_0", f"[{table}"))
    return f"""fps_recording = 24
{text.replace("name =", "port =")}
[{table}2]
port = 2
size = [640, 480]
matrix = "null"
rotation = "null"
[stereo_0_1]
rotation = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
translation = [[1], [0], [0]]
"""


@pytest.mark.parametrize(
    "text",
    [
        toml(numbered="cameras.{}"),
        toml(numbered="[cameras]"),
        caliscope(toml(), "cam_"),
        caliscope(toml(), "cameras."),
        toml((Placement(), *PLACES)).replace('name = "0"', "ignore = true"),
        toml().replace("0.0, 0.0, 0.0, 0.0,]", "0.0, " * 13 + "]"),
    ],
    ids=["nested", "array", "old Caliscope", "Caliscope", "ignored", "14 terms"],
)
def test_each_programs_layout_gives_the_same_cameras(tmp_path, text):
    assert_placed(read(tmp_path, "a.toml", text))


def test_tables_that_were_sorted_as_text_are_taken_by_number(tmp_path):
    places = [replace(PLACES[0], position=np.array([n, 0.0, 2])) for n in range(12)]
    tables = toml(places, numbered="cam_{}").split("\n\n")
    text = "\n\n".join(sorted(tables, key=lambda table: table.partition("]")[0]))
    assert text.index("[cam_10]") < text.index("[cam_2]")
    assert_placed(read(tmp_path, "a.toml", text, CAMERAS * 6), places)


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_camera_whose_pictures_are_turned_keeps_its_rays(tmp_path, rotate):
    def ray(camera, picture):
        place = read(tmp_path, "a.toml", toml(), [camera, CAMERAS[1]]).placements[0]
        image = replace(IMAGE, width=picture.shape[1], height=picture.shape[0])
        assert place.lens.fits(image)
        slopes = place.lens.slopes(np.argwhere(picture)[0, ::-1], image)
        return place.rotation @ FROM_CAMERA @ np.append(slopes, 1)

    picture = np.zeros((720, 1280))
    picture[100, 300] = 1
    turned = VideoSource(name="a", path="a.mp4", rotate=rotate)
    assert ray(turned, np.rot90(picture, -rotate // 90)) == pytest.approx(ray(CAMERAS[0], picture))


def test_a_written_toml_reads_back(tmp_path):
    rig = read(
        tmp_path, "a.toml", toml(), [CAMERAS[0], VideoSource(name="b", path="b.mp4", rotate=90)]
    )
    again = read(tmp_path, "b.toml", as_toml(['a "ü"', "b"], rig))
    assert_placed(again)
    assert again.placements[0].lens == rig.placements[0].lens


def alone(folder, text, name="one.toml"):
    (folder / name).write_text(text)
    return VideoSource(name="a", path="a.mp4", calibration=folder / name).mounting


@pytest.mark.parametrize("unit", [1, 1000, 1 / 0.058])
@pytest.mark.parametrize(
    "world", [np.eye(3), np.diag([1, -1, -1]), FROM_CAMERA], ids=["Z up", "Z down", "Y up"]
)
def test_one_camera_in_a_level_frame_has_its_tilt_and_lens(tmp_path, unit, world):
    found = alone(tmp_path, toml(PLACES[:1], unit, world))
    assert astuple(found)[:4] == pytest.approx((0, 25, 2, 70.83), abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        toml(PLACES[:1], world=(PLACES[0].rotation @ FROM_CAMERA).T),
        toml(PLACES[:1], world=(PLACES[1].rotation @ FROM_CAMERA).T),
        re.sub(r"\[cam.*|rotation.*|translation.*", "", toml(PLACES[:1])),
    ],
    ids=["its own frame", "another camera's", "a lens alone"],
)
def test_one_camera_in_any_other_frame_has_only_its_lens(tmp_path, text):
    found = alone(tmp_path, text)
    assert found.fov == pytest.approx(70.83, abs=0.01)
    assert not found.knows_tilt


def test_one_camera_is_not_picked_from_several(tmp_path):
    with pytest.raises(InputError, match=r"has 2 cameras, and there is 1 view.*--fuse"):
        alone(tmp_path, toml())


def test_a_cameras_height_by_hand_is_converted_if_only_one_unit_suits_it(tmp_path):
    def height(number):
        return alone(tmp_path, json.dumps({"height": number, "tilt": 20}), "a.json").height

    assert [height(2200), height(220), height(12)] == pytest.approx([2.2, 2.2, 12])
    with pytest.raises(InputError, match="may be in cm or in"):
        height(87)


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
        ("a.toml", toml(PLACES[:1]), "has 1 camera, and there are 2 views"),
        ("a.toml", "[project]\nname = 'x'", "no table with a camera's"),
        ("a.toml", toml([Placement()] * 2), "holds only lenses"),
        ("a.toml", toml().replace("translation", "t", 1), "0 lacks its `rotation` or"),
        ("a.toml", toml().replace("0.0, 0.0, 1.0", "639.5, 359.5, 1"), "transposed"),
        (
            "a.toml",
            re.sub("rotation.*", f"rotation = {(-np.eye(3)).tolist()}", toml()),
            "no rotation",
        ),
        ("a.toml", toml().replace("900.0", "nan"), r"\[cam_00\] matrix"),
        ("a.toml", toml().replace("size", "sighs"), r"\[cam_00\] size"),
        ("a.toml", "[cam", "not TOML"),
        ("a.toml", toml().encode("utf-16"), "not UTF-8"),
        ("a.json", "", "no station's calibration"),
        ("a.json", "[" * 100_000, "no station's calibration"),
        ("a.json", " " * 2**25, "at most"),
        ("a.json", '{"height": 2, "tilt": 30}', "one camera's calibration"),
        ("a.json", json.dumps({"sensors": {"a": {}, "c": {}}}), "places a, c, and not b"),
        ("a.json", json.dumps({"sensors": {"a": {"heding": 3}}}), "sensors: a: heding"),
        ("a.json", json.dumps({"format": 9, "sensors": {}}), "format"),
    ],
    ids=range(17),
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, text, told):
    with pytest.raises(InputError, match=told):
        read(tmp_path, name, text)


def test_a_cameras_calibration_does_not_place_joints(tmp_path):
    with pytest.raises(InputError, match="b gives joints"):
        read(tmp_path, "a.toml", toml(), [CAMERAS[0], SimulatedSource(name="b")])
