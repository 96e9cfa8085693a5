"""The files in which detectors leave their keypoints. Each gives what the plain array does."""

import json

import numpy as np
import pandas as pd
import pytest

import edge
from calibration.layouts import built_in
from calibration.poses import JOINT, STANDARD, Poses
from calibration.skeleton import KNEES
from engines.errors import InputError
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints
from tests.support.people.keypoints import COCO, SIZE, detected, in_layout, lifted, shapes, worker

TAKE = worker(seconds=6)
SEEN = detected(TAKE)
SEEN[:, 1:5] = SEEN[:, :1]  # one point for the head, whichever a layout takes
SEEN[10:20, COCO.index("left_knee"), 2] = 0.1
EXPECTED = lifted(SEEN)
OTHER = detected(worker(5, 6), 200) + np.array([350, 0, 0])
BLAZEPOSE = built_in()["blazepose"].order


def read(path, **hints):
    (take,) = find_takes([path])
    return Poses.join(list(read_poses(take, Hints(**{"rate": 10} | hints))))


def assert_as_expected(poses):
    assert poses.lifted and poses.t == pytest.approx(TAKE.t) and len({*poses.person}) == 1
    ours, expected = (  # a known lens changes only the way that someone faces
        np.dstack([np.hypot(xyz[..., 0], xyz[..., 1]), xyz[..., 2]])
        for xyz in map(shapes, (poses, EXPECTED))
    )
    assert ours == pytest.approx(expected, abs=1e-3, nan_ok=True)
    assert np.isnan(poses.xyz[10:20, KNEES[0]]).all()


def dumped(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def mmpose(person):
    return {"keypoints": person[:, :2].tolist(), "keypoint_scores": person[:, 2].tolist()}


def ultralytics(person, **more):
    axes = dict(zip(("x", "y", "visible"), person.T.tolist(), strict=True))
    return {"name": "person", "class": 0, "box": {"x1": 1, "y1": 2}, "keypoints": axes, **more}


def openpose(*people):
    flat = [{"person_id": [-1], "pose_keypoints_2d": each.ravel().tolist()} for each in people]
    return {"version": 1.3, "people": flat}


def coco(person, image):
    return {"image_id": image, "category_id": 1, "keypoints": person.ravel().tolist()}


FRAMES = list(enumerate(SEEN))
JSON_FILES = {
    "COCO results": [coco(p, n) for n, p in reversed(FRAMES)],
    "AlphaPose": [coco(p, f"{n}.jpg") | {"idx": [0.0]} for n, p in FRAMES],
    "COCO data set": {
        "images": [{"id": 900 - n, "file_name": f"cam2_{n + 1:05}.jpg"} for n, _ in FRAMES],
        "annotations": [coco(p, 900 - n) for n, p in FRAMES] + [{"image_id": 900, "bbox": []}],
        "categories": [{"id": 2, "name": "box"}, {"id": 1, "keypoints": COCO}],
    },
    "MMPose's demo": {
        "meta_info": {"keypoint_id2name": dict(enumerate(COCO[::-1]))},
        "instance_info": [{"frame_id": n + 1, "instances": [mmpose(p[::-1])]} for n, p in FRAMES],
    },
    "MMPose's inferencer": [{"frame_id": n, "instances": [mmpose(p)]} for n, p in FRAMES],
    "Ultralytics' summaries": [[ultralytics(p, track_id=7)] for p in SEEN],
    "whole bodies": [[mmpose(np.vstack([p, np.ones((116, 3))]))] for p in SEEN],
}


@pytest.mark.parametrize("kind", JSON_FILES)
def test_a_json_file_is_read_and_found_in_its_folder(tmp_path, kind):
    dumped(tmp_path / "take01.json", JSON_FILES[kind])
    assert_as_expected(read(tmp_path))


def test_json_lines_with_nan_and_a_byte_order_mark(tmp_path):
    unseen = np.where(SEEN[..., 2:] < 0.3, np.nan, SEEN)
    text = "".join(json.dumps([ultralytics(person)]) + "\r\n" for person in unseen)
    (tmp_path / "take.jsonl").write_text(text, "utf-8-sig")
    assert_as_expected(read(tmp_path / "take.jsonl"))


@pytest.mark.parametrize("layout", ["openpose", "openpose-18", "halpe", "coco"])
def test_openposes_folder_is_one_take_even_with_its_pictures(tmp_path, layout):
    for number, person in enumerate(in_layout(SEEN, layout)):
        dumped(tmp_path / f"clip.2/cam1_{number}_keypoints.json", openpose(person))
        (tmp_path / f"clip.2/cam1_{number}_rendered.png").touch()
    assert_as_expected(read(tmp_path))


def test_openposes_people_are_tracked_and_its_empty_frames_pass_time(tmp_path):
    for number, people in enumerate(zip(SEEN, OTHER, strict=True)):
        people = people[:: -1 if number % 2 else 1] if number >= 4 else ()
        dumped(tmp_path / f"{number:012}_keypoints.json", openpose(*people))
    poses = read(tmp_path)
    assert np.isnan(poses.xyz[:4]).all() and poses.person[4:8] == ["1", "2", "2", "1"]
    own = poses.select(np.array(poses.person) == "2").pixels[:, JOINT["left_wrist"]]
    assert own == pytest.approx(OTHER[4:, COCO.index("left_wrist"), :2])


@pytest.mark.parametrize(
    ("ending", "person"), [([], "1"), ([0.9], "1"), ([4], "4"), ([0.9, 4], "4")]
)
def test_ultralytics_text_files_may_end_in_a_confidence_and_a_track(tmp_path, ending, person):
    for number, keypoints in enumerate(SEEN / (*SIZE, 1), 1):
        values = (0, 0.5, 0.5, 0.1, 0.4, *keypoints.ravel(), *ending)
        (tmp_path / f"clip_{number}.txt").write_text(" ".join(f"{v:g}" for v in values) + "\n")
    poses = read(tmp_path)
    assert_as_expected(poses)
    assert (poses.person[0], poses.image_size) == (person, SIZE)
    with pytest.raises(InputError, match="one frame; give the folder"):
        read(tmp_path / "clip_1.txt")


def deeplabcut(people, coordinates=("x", "y", "likelihood")):
    levels = {"scorer": ["DLC_resnet50"], "individuals": [*people], "bodyparts": COCO}
    levels |= {"coords": coordinates}
    if len(people) == 1:
        del levels["individuals"]
    columns = pd.MultiIndex.from_product(levels.values(), names=[*levels])
    return pd.DataFrame(np.hstack([*people.values()]).reshape(len(SEEN), -1), columns=columns)


def test_deeplabcuts_table_with_one_person_or_several(tmp_path):
    deeplabcut({"a": SEEN}).to_csv(tmp_path / "one.csv")
    assert_as_expected(read(tmp_path / "one.csv"))
    both = deeplabcut({"ann": SEEN, "bo": OTHER})
    both.to_csv(tmp_path / "two.csv", sep=";", decimal=",")
    poses = read(tmp_path / "two.csv")
    assert_as_expected(poses.select(np.array(poses.person) == "ann"))
    assert {event.person for event in edge.analyze(both, rate=10).events} == {"ann", "bo"}


COLUMNS = {
    "{name}_{axis}": ("x", "y", "confidence"),
    "{name}.{axis}": ("X", "Y", "C"),
    "{axis}_{name}": ("x", "y", "score"),
    "{axis}{number}": ("x", "y", "v"),
    "kp{number}_{axis}": ("x", "y", "conf"),
    "{axis}_{from_one}": ("x", "y", "visibility"),
    "{name}_{axis} ": ("x", "y", "z"),  # a confidence, whatever it is called
}


@pytest.mark.parametrize("form", COLUMNS)
def test_a_table_of_keypoints_however_its_columns_are_named(tmp_path, form):
    header = [
        form.format(name=name, number=number, from_one=number + 1, axis=axis)
        for number, name in enumerate(COCO)
        for axis in COLUMNS[form]
    ]
    table = pd.DataFrame(SEEN.reshape(len(SEEN), -1), columns=header)
    table.assign(t=TAKE.t, x_min=1, bbox_x=2, bbox_y=3, score=0).to_csv(tmp_path / "a.csv")
    assert_as_expected(read(tmp_path, rate=None))


def landmarks(size):
    """MediaPipe's: from 0 to 1 across a picture of this size, and a Z that is 0 at the hips."""
    points = in_layout(SEEN, "blazepose")
    flat = (points[..., :2] - np.divide(SIZE, 2)) / size + 0.5
    depth = np.where(["hip" in name for name in BLAZEPOSE], 0.0, np.linspace(-0.4, 0.3, 33))
    return np.dstack([flat, np.broadcast_to(depth, flat.shape[:2]), points[..., 2]])


@pytest.mark.parametrize("size", [(1280, 720), (1280, 960), (720, 1280)])
def test_mediapipes_image_landmarks_are_2d_and_show_their_pictures_shape(tmp_path, size):
    header = [f"{axis}{number}" for number in range(1, 34) for axis in "xyzv"]
    table = pd.DataFrame(landmarks(size).reshape(len(SEEN), -1), columns=header)
    table.to_csv(tmp_path / "a.csv", index_label="frame")
    assert read(tmp_path).image_size == size
    assert_as_expected(read(tmp_path))
    in_pixels = landmarks(size) * (*size, size[0], 1)
    assert_as_expected(lifted(in_pixels.reshape(len(SEEN), 33 * 4), layout="blazepose"))


@pytest.mark.parametrize("joint", ["landmark", "landmark_id"])
@pytest.mark.parametrize("order", ["frame", "joint"])
def test_a_row_for_each_joint_in_any_order(tmp_path, joint, order):
    names = [name.upper() for name in BLAZEPOSE] if joint == "landmark" else range(33)
    index = pd.MultiIndex.from_product([range(len(SEEN)), names], names=["frame", joint])
    table = pd.DataFrame(landmarks(SIZE).reshape(-1, 4), index, ["x", "y", "z", "visibility"])
    table.sort_index(level=int(order == "joint")).to_csv(tmp_path / "a.csv")
    assert_as_expected(read(tmp_path))


def test_a_joint_that_comes_twice_in_a_frame_is_another_persons(tmp_path):
    index = pd.MultiIndex.from_product([TAKE.t, ["a", "b"], COCO], names=["t", "who", "keypoint"])
    values = np.stack([SEEN, OTHER], axis=1).reshape(-1, 3)
    pd.DataFrame(values, index, ["x", "y", "score"]).droplevel("who").to_csv(tmp_path / "a.csv")
    poses = read(tmp_path, rate=None)
    assert poses.person == ["1", "2"] * len(SEEN)
    assert_as_expected(poses[::2])


def test_two_values_and_percentages_are_keypoints_and_metres_are_not():
    assert_as_expected(lifted(SEEN * (1, 1, 100)))
    flat = np.where(SEEN[..., 2:] < 0.3, np.nan, SEEN[..., :2])
    assert_as_expected(lifted(flat))
    assert_as_expected(lifted(flat.reshape(len(SEEN), -1)))
    in_camera = TAKE.xyz[..., [0, 2, 1]] * (1, -1, 1) + (5, 2, 6)
    for joints in (TAKE.xyz, TAKE.xyz * 1000, in_camera, in_camera * 100, in_camera * 1000):
        assert not lifted(joints, layout="standard").lifted


def test_keypoints_from_0_to_1_are_told_from_someone_near_a_depth_camera():
    assert_as_expected(lifted(SEEN / (*SIZE, 1)))
    near = shapes(TAKE)[..., [0, 2, 1]] * (1, -1, 1) + (0.1, 0.1, 0.9)
    assert not lifted(near, layout="standard").lifted


def test_values_that_could_be_either_need_dimensions():
    cube = (TAKE.xyz - TAKE.xyz.min(axis=(0, 1))) / np.ptp(TAKE.xyz, axis=(0, 1)).max()
    with pytest.raises(InputError, match="--dimensions 2 or 3"):
        lifted(cube[:, : len(STANDARD)], layout="standard")
    assert not lifted(cube, layout="standard", dimensions=3).lifted
    with pytest.raises(InputError, match="no Z"):
        lifted(SEEN[..., :2], dimensions=3)


BAD_JSON = {
    "cut off or not UTF-8 JSON": json.dumps(JSON_FILES["COCO results"])[:-900],
    "one frame; give the folder": json.dumps(openpose(SEEN[0])),
    "no list of x, y and a confidence": '[{"image_id": 1, "keypoints": [1, 2]}]',
    "not the numbered frames of one video": json.dumps([coco(SEEN[0], n) for n in ("a1", "b2")]),
    "lacks the first person's 17": json.dumps([coco(SEEN[0], 0), coco(SEEN[1, :9], 1)]),
    r"a `layout` \(--layout\) of 16 joints": json.dumps([coco(SEEN[0, :16], 0)]),
    "holds no keypoints": '{"name": "settings"}',
    "there is no 'images'": '{"annotations": []}',
    "too large": json.dumps([coco(SEEN[0], 10**17)]),
}


@pytest.mark.parametrize("message", BAD_JSON)
def test_bad_json_names_its_cause(tmp_path, message):
    (tmp_path / "a.json").write_text(BAD_JSON[message])
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.json")


def test_a_folder_needs_a_rate_and_one_video(tmp_path):
    dumped(tmp_path / "left_0_keypoints.json", openpose(SEEN[0]))
    with pytest.raises(InputError, match="--rate"):
        read(tmp_path, rate=None)
    dumped(tmp_path / "right_0_keypoints.json", openpose(SEEN[0]))
    with pytest.raises(InputError, match=r"several videos, left_\*.json and right_"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "layout", "is_2d"),
    [
        ("xy-confidence.npy", "coco", True),
        ("image-landmarks.csv", None, True),
        ("deeplabcut-3d.csv", None, False),
        ("row-per-joint.csv", None, False),
    ],
)
def test_a_real_walk_is_a_walk_in_each_form(data, name, layout, is_2d):
    events = edge.analyze(data / "faults" / name, layout=layout, rate=30).events
    assert {(event.action, event.depth) for event in events} == {
        ("walk", "estimated" if is_2d else None)
    }
