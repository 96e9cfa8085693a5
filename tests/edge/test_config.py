from pathlib import Path

import pytest

from edge.config import load_config
from edge.replay.plan import plan_replay
from engines.errors import InputError
from nodes.files.hints import Hints

STORED = Path(__file__).parents[1] / "stored"
CLEAN = """\
state_dir: ./state
sources:
  - &first {name: 007, kind: simulated, people: 2}
  - {<<: *first, name: no}
record: {path: shift.mcap}
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same_and_names_stay_text(tmp_path, encoding):
    config = load(tmp_path, CLEAN.replace("\n", "\r\n"), encoding)
    assert [(source.name, source.people) for source in config.sources] == [("007", 2), ("no", 2)]
    assert (config.state_dir, config.record.path) == (tmp_path / "state", tmp_path / "shift.mcap")


def test_each_config_has_a_journal_of_its_own_and_a_simulated_source_by_default(tmp_path):
    (tmp_path / "other").mkdir()
    one, other = load(tmp_path, "model: warehouse"), load(tmp_path / "other", "model: warehouse")
    assert one.state_dir != other.state_dir
    assert [source.kind for source in one.sources] == ["simulated"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("events:\n  endpont: x", r"c.yaml:2: events.endpont: .* did you mean 'endpoint'"),
        ("record: {pth: a.mcap}", "did you mean 'path'"),
        ("sources: [{name: a, kind: simulatd}]", r"sources\[0\].kind: .* did you mean 'simulated'"),
        ("sources: [{kind: simulated}]", r"sources\[0\].name: is missing"),
        ("sources: [{name: a/b, kind: simulated}]", "neither '/'"),
        ("sources: [{name: a, kind: simulated, people: two}]", "people: .*integer.* not 'two'"),
        ("sources: {name: a}", "must be a list"),
        ("sources: []", "at least 1"),
        ("model: a\nmodel: b", "c.yaml:2: model: stands twice"),
        ("runtime: gpu", "none of auto, tensorrt"),
        ("model:", "c.yaml:1: model: has no value"),
        ("mqtt: {broker: x, password: hunter2}", "did you mean 'password_file'(?!.*hunter2)"),
        ("sources: [{name: a, kind: simulated, remot: {}}]", "did you mean 'remote'"),
        ("sources: [{name: a, kind: simulated, remote: {}}]", r"\[0\].remote.endpoint: is missing"),
        ("sources: [{name: a, kind: file, path: a.csv, remote: {}}]", "copy it there"),
        ("zones: [{name: a}]", r"zones\[0\]: give either `rectangle"),
        ("zones: [{name: a, rectangle: [0, 0, 1, 1]}]", r"rectangle.*: .*(list|2 items)"),
        ("zones: [{name: a, rectangle: [[0, 0], [0, 1]]}]", "no area"),
        ("zones: [{name: a, polygon: []}]", "no area"),
        ("zones: [{name: a, polygon: [[0, 0], [1, 1], [1, 0], [0, 1]]}]", "sides cross"),
        ("zones: [{name: a, source: simulate, rectangle: [[0, 0], [1, 1]]}]", "mean 'simulated'"),
        (
            CLEAN + "zones: [{name: a, rectangle: [[0, 0], [1, 1]]}]",
            r"6: zones\[0\].source: is mis",
        ),
        ("a:\n\tb: 1", "c.yaml:2: this is not YAML"),
        ("- a", "must be keys with values"),
        ("a: &a [*a]", "nests without end"),
        (
            "a: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "at most",
        ),
    ],
)
def test_a_fault_is_named_with_its_place_and_its_cure(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


CAMERAS = """\
sources:
  - {name: suit, kind: simulated}
  - {name: top, kind: video, url: "rtsp://127.0.0.1/top"}
  - {name: bodies, kind: video, url: "rtsp://127.0.0.1/bodies", hands: false}
  - {name: left, kind: realsense}
  - {name: tracker, kind: simulated}
stations: [{name: bench, sources: [left, tracker]}]
"""
TRAY = "name: tray, picture: [[0.8, 0.7], [0.6, 0.5]]"


@pytest.mark.parametrize(
    "text",
    [
        f"bins: [{{{TRAY}}}]\nprocedures: [{{name: p, steps: [{{bin: tray, item: put}}]}}]",
        f"bins: [{{{TRAY}, source: bodies}}]",
        f"bins: [{{{TRAY}, source: bench, camera: left}}]\n"
        "rules: [{name: r, item: put, bin: tray}]",
    ],
)
def test_pictures_and_items_are_taken_where_a_camera_can_show_them(tmp_path, text):
    assert load(tmp_path, CAMERAS + text).bins[0].shows((0.7, 0.6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"bins: [{{{TRAY}, source: suit}}]",
            r"8: bins\[0\].picture: the source 'suit' has no cam",
        ),
        (f"bins: [{{{TRAY}, source: bench}}]", r"\].camera: is missing; .* shows the bin: left$"),
        (f"bins: [{{{TRAY}, source: bench, camera: tracker}}]", "The cameras are left$"),
        (f"bins: [{{{TRAY}, source: top, camera: left}}]", "The cameras are top$"),
        (f"bins: [{{{TRAY}, source: left}}]", "is a sensor of the station 'bench'"),
        ("rules: [{name: r, source: bodies, item: put}]", r"\].item: .*`hands: true`"),
        (
            "bins: [{name: b, source: suit, box: [[0, 0, 0], [1, 1, 1]]}]\n"
            "procedures: [{name: p, steps: [{bin: b}, {any_order: [{item: taken}]}]}]",
            r"9: .*any_order\[0\].item: the source 'suit' has no camera that looks for items",
        ),
    ],
)
def test_pictures_and_items_are_refused_where_no_camera_can(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, CAMERAS + text)


def test_a_replay_refuses_items_for_joints_and_leaves_a_recording_to_show(tmp_path):
    (config := tmp_path / "c.yaml").write_text("rules: [{name: r, item: put}]")
    with pytest.raises(InputError, match="the source 'model-take' has no camera"):
        plan_replay([STORED / "2/model-take.csv"], Hints(), config=config)
    assert plan_replay([STORED / "4/hands.mcap"], Hints(), config=config).site.rules


def test_the_ready_config_for_a_bench_counts_on_items():
    config = load_config(STORED.parents[1] / "deploy/bench.yaml")
    assert all(entry.picture for entry in config.bins) and config.procedures[0].steps[0].item
