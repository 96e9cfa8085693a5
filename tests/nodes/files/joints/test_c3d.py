import tracemalloc

import ezc3d
import numpy as np
import pytest

from calibration.poses import JOINT
from engines.errors import InputError
from nodes.files.hints import Hints
from nodes.files.joints import c3d
from tests.support.mocap.motion import assert_same_limbs, read, simulated, tracks
from tests.support.mocap.writers import pack_c3d

TAKE = simulated(seconds=12)
POINTS = tracks(TAKE.xyz * 1000, "halpe")
VALUES = np.hstack([np.pad(track, [(0, 0), (0, 1)]) for track in POINTS.values()])
PARAMETERS = {"POINT:RATE": 10.0, "POINT:LABELS": list(POINTS), "POINT:UNITS": ["mm"]}


def packed(folder, parameters=None, values=VALUES, **header):
    parameters = PARAMETERS | (parameters or {})
    return pack_c3d(folder / "a.c3d", parameters, values, len(POINTS), **header)


def trial(first, last):
    fields = {"TRIAL:ACTUAL_START_FIELD": first, "TRIAL:ACTUAL_END_FIELD": last}
    return {name: divmod(frame, 65536)[::-1] for name, frame in fields.items()}


@pytest.mark.parametrize("cpu", ["intel", "dec", "mips"])
@pytest.mark.parametrize("scale", [-1, 0.25])
def test_each_processors_floats_and_integers(tmp_path, cpu, scale):
    values, expected = VALUES.copy(), TAKE.xyz.copy()
    values[7, 4 * list(POINTS).index("LWrist") + 3] = -1
    expected[7, JOINT["left_wrist"]] = np.nan
    poses = read(packed(tmp_path, values=values, scale=scale, cpu=cpu))
    assert_same_limbs(poses.xyz, expected)
    np.testing.assert_allclose(poses.t, TAKE.t)


def test_an_analog_rate_that_is_no_exact_multiple(tmp_path):
    parameters = {"POINT:RATE": 59.94, "ANALOG:USED": [1], "ANALOG:RATE": 1200.0}
    values = np.pad(VALUES, [(0, 0), (0, 20)], constant_values=7)
    poses = read(packed(tmp_path, parameters, values, analog=20))
    assert_same_limbs(poses.xyz, TAKE.xyz)
    np.testing.assert_allclose(np.diff(poses.t), 1 / 59.94, rtol=1e-6)


@pytest.mark.parametrize(
    ("frames", "parameters", "count"),
    [
        ((1, 65535), {}, 70_001),
        ((1, 65535), {"POINT:FRAMES": [65535]}, 70_001),
        ((1, 65535), {"POINT:LONG_FRAMES": 70_001.0}, 70_001),
        ((1, 65535), trial(1, 70_001), 70_001),
        ((1, 4465), {"POINT:FRAMES": [4465]}, 70_001),
        ((1, 4465), trial(1, 70_001), 70_001),
        ((1, 65535), {}, 65_535),
        ((1, 40_001), {"POINT:FRAMES": [40_001]}, 40_001),
        ((65535, 65535), trial(200_000, 200_120), 121),
        ((65500, 84), {}, 121),
        ((500, 620), trial(1, 9000), 121),
        ((0, 0), {"POINT:FRAMES": [121]}, 121),
    ],
)
def test_every_frame_is_read_however_they_are_counted(tmp_path, caplog, frames, parameters, count):
    """The padding of the last block has room for more frames, which must not be read."""
    parameters = PARAMETERS | {"POINT:LABELS": ["a"]} | parameters
    path = pack_c3d(tmp_path / "a.c3d", parameters, np.tile([1, 2, 3, 0], (count, 1)), 1, 0, frames)
    tracemalloc.start()
    assert sum(len(chunk.t) for chunk in c3d.read(path, Hints()).frames()) == count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000  # the longest has 1.1 MB
    assert not caplog.text


@pytest.mark.parametrize(
    ("frames", "parameters", "promised"),
    [
        ((1, 500), {}, "500"),
        ((1, 65535), {}, "65535 or more"),
        ((1, 100), trial(1, 65636), "65636"),
    ],
)
def test_a_file_that_is_cut_off_gives_what_it_has(tmp_path, caplog, frames, parameters, promised):
    path = packed(tmp_path, parameters, frames=frames)
    path.write_bytes(path.read_bytes()[: 8 * 512 + VALUES[:110].size * 4 + 9])
    assert_same_limbs(read(path).xyz, TAKE.xyz[:110])
    assert caplog.text.count(f"cut off after 110 of its {promised} frames") == 1


def test_damage_to_the_heading_is_never_a_crash(tmp_path):
    path, random, refused = packed(tmp_path), np.random.default_rng(0), 0
    sound = np.frombuffer(path.read_bytes(), np.uint8)
    for place in [*range(24), *range(512, 580)]:
        damaged = sound.copy()
        damaged[place] = random.integers(256)
        path.write_bytes(damaged.tobytes())
        try:
            list(c3d.read(path, Hints()).frames())
        except InputError:
            refused += 1
    assert refused


def test_a_header_that_the_parameters_contradict_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"damaged .* POINT:USED 3"):
        read(packed(tmp_path, {"POINT:USED": [3]}))


def test_theias_segments_start_at_their_joints(tmp_path):
    parts = {"uarm": "shoulder", "larm": "elbow", "hand": "wrist"}
    parts |= {"thigh": "hip", "shank": "knee", "foot": "ankle"}
    names = {
        f"{side[0]}_{part}_4X4": JOINT[f"{side}_{joint}"]
        for side in ("left", "right")
        for part, joint in parts.items()
    }
    values = np.tile([*np.eye(4).flat, 1.0], (len(TAKE.t), len(names), 1))
    values[..., 12:15] = TAKE.xyz[:, list(names.values())] * 1000
    values[5, 2, 16] = -1
    expected = TAKE.xyz.copy()
    expected[5, JOINT["left_wrist"]] = np.nan
    parameters = {"POINT:RATE": 10.0, "ROTATION:LABELS": list(names)}
    parameters |= {"ROTATION:USED": [len(names)], "ROTATION:DATA_START": [9]}
    assert_same_limbs(read(pack_c3d(tmp_path / "a.c3d", parameters, values)).xyz, expected)


@pytest.mark.parametrize("name", ["theia", "anatomical-markers", "plug-in-gait"])
def test_real_files_have_the_positions_that_ezc3d_finds(data, name):
    path = data / f"formats/{name}.c3d"
    export, other = c3d.read(path, Hints()), ezc3d.c3d(str(path))
    group = "ROTATION" if name == "theia" else "POINT"
    labels = [label.removesuffix("_4X4") for label in other["parameters"][group]["LABELS"]["value"]]
    theirs = other["data"]["rotations"][:3, 3] if name == "theia" else other["data"]["points"][:3]
    theirs = theirs.T[:, [labels.index(name) for name in export.names]]
    ours = np.concatenate([chunk.xyz for chunk in export.frames()])
    np.testing.assert_allclose(np.nan_to_num(ours), np.nan_to_num(theirs), atol=1e-3)


def test_a_real_file_that_is_cut_off(data, caplog):
    assert len(read(data / "faults/over-65535-frames.c3d")) == 120
    assert "cut off after 120" in caplog.text
