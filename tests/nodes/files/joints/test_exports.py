import re
import tracemalloc

import numpy as np
import pytest

from calibration.poses import JOINT
from engines.errors import InputError
from nodes.capture.takes import find_takes, read_poses
from nodes.files.hints import Hints
from tests.support.mocap.motion import assert_same_limbs, read, simulated, tracks, y_up
from tests.support.mocap.writers import (
    joints_rows,
    write_azure_kinect,
    write_mvnx,
    write_nexus,
    write_qualisys,
    write_rows,
)

TAKE = simulated(seconds=12)
OTHER = simulated(seconds=12, seed=2)


def in_mm(xyz):
    return {f"Worker:{name}": track for name, track in tracks(xyz * 1000, "halpe").items()}


def from_the_camera(xyz):
    return tracks(y_up(xyz) * [1000, -1000, -1000], "azure-kinect")


def write_rokoko(path, t, xyz, system="mixamo", position="P", other="R"):
    points = {
        f"{name}_{kind}": values
        for name, track in tracks(y_up(xyz), system).items()
        for kind, values in ((other, -track), (position, track))
    }
    header, *rows = joints_rows(t, points)
    return write_rows(path, [["Timestamp", *header[1:]], *rows])


EXPORTS = {
    "nexus.csv": lambda p, t, xyz: write_nexus(p, in_mm(xyz), 10, first=705),
    "nexus-velocities.csv": lambda p, t, xyz: write_nexus(p, in_mm(xyz), 10, velocities=True),
    "qualisys.tsv": lambda p, t, xyz: write_qualisys(p, t, in_mm(xyz)),
    "qualisys-times.tsv": lambda p, t, xyz: write_qualisys(p, t, in_mm(xyz), times=True),
    "qualisys-headings.tsv": lambda p, t, xyz: write_qualisys(p, t, in_mm(xyz), headings=True),
    "qualisys-both.tsv": lambda p, t, xyz: write_qualisys(p, t, in_mm(xyz), True, True),
    "rokoko-legacy.csv": lambda p, t, xyz: write_rokoko(p, t * 1000, xyz),
    "rokoko.csv": lambda p, t, xyz: write_rokoko(p, t * 1000, xyz, "xsens", "position", "velocity"),
    "rokoko-seconds.csv": lambda p, t, xyz: write_rokoko(p, t, xyz, "xsens", "position"),
    "xsens.mvnx": lambda p, t, xyz: write_mvnx(p, t, tracks(xyz, "xsens")),
    "kinect.json": lambda p, t, xyz: write_azure_kinect(p, t, {1: from_the_camera(xyz)}),
}
TABLES = [name for name in EXPORTS if name.endswith("sv")]


def exported(folder, name, change=str, t=TAKE.t, xyz=TAKE.xyz):
    path = EXPORTS[name](folder / name, t, xyz)
    path.write_bytes(change(path.read_text()).encode())
    return path


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_take(tmp_path, caplog, name):
    path = exported(tmp_path, name, lambda text: "\ufeff" + text.replace("\n", "\r\n"))
    poses = read(path)
    assert_same_limbs(poses.xyz, TAKE.xyz)
    np.testing.assert_allclose(poses.t, TAKE.t)
    assert set(poses.person) == {"1"}
    np.testing.assert_allclose(read(path, rate=20).t, TAKE.t / 2)
    assert find_takes([tmp_path]) == [path]
    assert not caplog.text


@pytest.mark.parametrize("name", TABLES)
def test_a_table_with_gaps_that_a_spreadsheet_has_saved(tmp_path, name):
    def resaved(text):
        rows = [line.split("\t" if name.endswith("tsv") else ",") for line in text.splitlines()]
        width = max(map(len, rows))
        padded = [";".join(row + [""] * (width - len(row))) for row in [["Bay 2"], [], *rows]]
        return "\n".join(padded).replace(".", ",")

    xyz = TAKE.xyz.copy()
    xyz[:3, JOINT["right_ankle"]] = xyz[9, JOINT["left_wrist"]] = np.nan
    poses = read(exported(tmp_path, name, resaved, xyz=xyz))
    assert_same_limbs(poses.xyz, xyz)
    np.testing.assert_allclose(poses.t, TAKE.t)


def test_kinects_bodies_are_people_and_time_passes_without_them(tmp_path):
    one, other = TAKE.xyz.copy(), OTHER.xyz.copy()
    one[50:], other[:40], other[100:] = np.nan, np.nan, np.nan
    people = {4: from_the_camera(one), 9: from_the_camera(other)}
    poses = read(write_azure_kinect(tmp_path / "a.json", TAKE.t, people))
    assert poses.person == ["4"] * 40 + ["4", "9"] * 10 + ["9"] * 70
    assert_same_limbs(poses.xyz[np.array(poses.person) == "9"], other[40:])
    assert poses.t[-1] == TAKE.t[-1]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("nexus.csv", lambda s: s.replace("Trajectories", "Segments"), "has no Trajectories"),
        ("nexus.csv", lambda s: s.replace("Trajectories\n10", "Trajectories\n0"), "--rate"),
        ("nexus.csv", lambda s: s.replace("X,Y", "Y,X", 1), ":310: .* X, Y and Z in order"),
        ("nexus.csv", lambda s: s.replace("\n710,0,", "\n710,0,x"), ":317: column 'X' holds 'x"),
        ("qualisys.tsv", lambda s: s.replace("MARKER_NAMES", "BODY_NAMES"), "exports 3D data"),
        ("qualisys.tsv", lambda s: s.replace("FREQUENCY", "RATE"), "--rate"),
        ("qualisys.tsv", lambda s: s.replace("\tWorker:LKnee", ""), ":9: .* not X, Y and Z"),
        ("qualisys-both.tsv", lambda s: s.replace("LKnee X", "LKnee Y"), ":9: .* not X, Y and Z"),
        ("xsens.mvnx", lambda s: s[:-99], "cut off or not MVNX"),
        ("xsens.mvnx", lambda s: s.replace("position>", "velocity>"), "frame 0 .* Position on"),
        ("xsens.mvnx", lambda s: s.replace('time="300"', ""), "frame 3: "),
        ("xsens.mvnx", lambda s: "<a/>", "not MVNX"),
        ("kinect.json", lambda s: s[:-999], "cut off or not UTF-8 JSON"),
        ("kinect.json", lambda s: s.replace("body_id", "id"), "frame 0: there is no 'body_id'"),
        ("kinect.json", lambda s: re.sub('"NOSE",', "", s), r"frame 0: positions of shape"),
        ("kinect.json", lambda s: '{"fx": 500}', "the JSON that edge reads is .* Azure Kinect's"),
    ],
)
def test_a_fault_is_named(tmp_path, name, change, message):
    with pytest.raises(InputError, match=message):
        read(exported(tmp_path, name, change))


def test_a_qualisys_export_that_is_cut_off_is_pointed_out(tmp_path, caplog):
    path = exported(tmp_path, "qualisys.tsv", lambda s: "\n".join(s.splitlines()[:-5]))
    assert len(read(path)) == 115
    assert "cut off after 115 of its 120 frames" in caplog.text


@pytest.mark.parametrize("name", ["xsens.mvnx", "kinect.json"])
@pytest.mark.slow
def test_a_long_document_is_read_in_the_memory_of_a_short_one(tmp_path, name):
    def peak(times):
        xyz = np.tile(TAKE.xyz, (times, 1, 1))
        path = exported(tmp_path, name, t=np.arange(len(xyz)) / 10, xyz=xyz)
        chunks = read_poses(path, Hints())
        tracemalloc.start()
        assert sum(map(len, chunks)) == len(xyz)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(27) < 1.2 * peak(13)
