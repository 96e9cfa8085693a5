import logging
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import edge
from tests.edge.api.comparing import ROOT, SITE, comparable, xyz_of
from tests.support.pipeline import replay

JOINTS = edge.sample_joints(20, work="packing")
XYZ = xyz_of(JOINTS)
ARRAY = {"layout": "standard", "rate": 10}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("takes") / "joints.csv"
    JOINTS.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def expected(take):
    result = edge.analyze(take, config=SITE)
    assert len(result.events) > 20 and {"reach", "cycle"} <= {one["type"] for one in result.records}
    return result


def assert_same(result, expected):
    assert comparable(result.events) == comparable(expected.events)
    assert comparable(result.records) == comparable(expected.records)


def test_a_file_gives_the_events_and_records_of_edge_replay(take):
    result = edge.analyze(str(take), config=SITE, start=1, end=18, delay=1, tilt=5)
    flags = take, "--config", SITE, "--from", 1, "--to", 18, "--delay", 1, "--tilt", 5
    assert comparable(result.events) == comparable(replay(*flags)) != []
    assert comparable(result.records) == comparable(replay(*flags, "--stream", "work")) != []


def test_a_recording_is_played_with_its_own_model_site_and_times():
    recording = ROOT / "tests/stored/3/restarts/shift.mcap"
    result, recorded = edge.analyze(recording), edge.read(recording)
    count = len(recorded.events)
    assert (
        comparable(result.events[:count], "origin") == comparable(recorded.events, "origin") != []
    )
    assert [e.time for e in result.events[:count]] == [e.time for e in recorded.events]
    assert "reach" in {record["type"] for record in result.records}


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return XYZ


@pytest.mark.parametrize(
    "data",
    [XYZ, XYZ.tolist(), XYZ.reshape(200, 45), XYZ[:, None], XYZ.astype(np.float32), Tensor()],
    ids=["array", "lists", "flat", "people", "float32", "array-like"],
)
def test_an_array_gives_what_its_file_does(data, expected):
    assert_same(edge.analyze(data, config=SITE, **ARRAY), expected)


@pytest.mark.parametrize(
    ("frame", "hints"),
    [
        (JOINTS, {}),
        (JOINTS.set_index("t"), {}),
        (JOINTS.assign(t=pd.to_timedelta(JOINTS.t, unit="s"), person=1, note=None), {}),
        (JOINTS.drop(columns="t"), {"rate": 10}),
        (JOINTS[JOINTS.columns[::-1]].astype(object), {}),
    ],
    ids=["plain", "index", "timedelta", "rate", "objects"],
)
def test_a_data_frame_gives_what_its_file_does(frame, hints, expected):
    assert_same(edge.analyze(frame, config=SITE, **hints), expected)


def test_a_masked_joint_is_one_that_was_not_seen():
    hidden = np.zeros(XYZ.shape, bool)
    hidden[50:100] = True
    masked = edge.analyze(np.ma.masked_array(XYZ, hidden), name="bench", **ARRAY)
    assert_same(masked, edge.analyze(np.where(hidden, np.nan, XYZ), name="bench", **ARRAY))
    assert ("bench", "lost") in {(event.source, event.reason) for event in masked.events}


def test_a_folder_and_several_paths_are_a_source_for_each_file(tmp_path, expected):
    for name in ("a", "b"):
        JOINTS.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = sorted(tmp_path.iterdir())
    for data in (tmp_path, tmp_path.glob("*.csv"), pd.Series(map(str, paths))):
        actions = edge.analyze(data).actions
        assert list(actions.action) == list(expected.actions.action) * 2
        assert list(actions.source.unique()) == ["a", "b"]


@pytest.mark.slow
def test_fused_views_are_one_source(tmp_path):
    moved = JOINTS.assign(**{name: JOINTS[name] + 1 for name in JOINTS if name.endswith("_x")})
    JOINTS.to_csv(tmp_path / "a.csv", index=False)
    moved.to_csv(tmp_path / "b.csv", index=False)
    actions = edge.analyze(tmp_path, fuse=True).actions
    assert set(actions.source) == {"fused"} and actions.person.nunique() == 1
    assert "pick_low" in set(actions.action)


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        ("missing.csv", {}, "missing.csv: No such file"),
        pytest.param("x" * 300, {}, "name too long", id="long"),
        ([], {}, "data is empty"),
        (None, {}, "data: give a name or a path, and not None"),
        ({"t": [0]}, {}, "data: give a name or a path"),
        (XYZ, {"layout": "standard"}, "give `rate`"),
        (XYZ, {"rate": 10}, "`layout` .* of 15 joints: standard"),
        (XYZ[..., :1], ARRAY, r"shape \(200, 15, 1\)"),
        (XYZ[:0], ARRAY, "no frames"),
        ([[1, 2], [3]], ARRAY, "no regular array"),
        (XYZ.astype(str), ARRAY, "give numbers"),
        (XYZ, ARRAY | {"rate": float("nan")}, "rate=nan"),
        (XYZ, ARRAY | {"name": "a/b"}, "name='a/b'"),
        (XYZ, ARRAY | {"fuse": True}, "`fuse` takes files"),
        (JOINTS.assign(t=JOINTS.t.mask(JOINTS.t == 3)), {}, "row 30: column 't' holds 'NaN'"),
        (JOINTS.assign(neck_x="high"), {}, "row 0: column 'neck_x' holds 'high'"),
        (JOINTS.drop(columns="t"), {}, "no column t"),
        (JOINTS[["t"]], {}, "no columns JOINT_x"),
        (JOINTS[:0], {}, "no frames"),
        (JOINTS, {"up": "w"}, "up='w'"),
        (JOINTS, {"unit": "m"}, "did you mean 'units'"),
        (JOINTS, {"model": "nowhere"}, "nowhere"),
        (JOINTS, {"model": 3}, "model: give a name"),
        (JOINTS, {"runtime": "abacus"}, "none of auto"),
        (JOINTS, {"delay": "1"}, "delay: give a finite number"),
        (JOINTS, {"delay": 60}, "not possible"),
        (JOINTS, {"start": 5, "end": 5}, "must be later"),
        (JOINTS, {"config": "missing.yaml"}, "missing.yaml"),
        (JOINTS, {"config": ROOT / "pyproject.toml"}, "pyproject.toml:"),
        ("a.csv", {"name": "b"}, "named by its stem"),
        ("a.mp4", {"fuse": True, "tilt": 200}, "tilt=200"),
    ],
)
def test_bad_input_raises_input_error(data, keywords, message):
    with pytest.raises(edge.InputError, match=message):
        edge.analyze(data, **keywords)


def test_it_works_in_threads_and_leaves_the_program_as_it_was(take, expected, capfd):
    def settings():
        return (
            signal.getsignal(signal.SIGINT),
            signal.getsignal(signal.SIGTERM),
            [
                (logger.level, list(logger.handlers))
                for logger in map(logging.getLogger, ("", "edge"))
            ],
        )

    before = settings()
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: edge.analyze(take, config=SITE), range(3)):
            assert_same(result, expected)
    assert settings() == before and capfd.readouterr() == ("", "")


def test_libraries_are_loaded_only_when_they_are_needed(take):
    script = f"""
import logging, sys, edge
assert "analyze" in dir(edge) and "numpy" not in sys.modules
result = edge.analyze({str(take)!r})
assert result.events and repr(result) and not logging.root.handlers
assert not {{"pandas", "matplotlib", "torch"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
