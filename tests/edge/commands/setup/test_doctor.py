import os
import socket

import pytest

from engines.runtimes.gpu.device import why_no_cuda
from tests.support.pipeline import edge, json_lines, work, write_take

SIMULATED = {"name": "one", "kind": "simulated"}


def examine(config, status):
    findings = json_lines(edge("doctor", "--config", config, "--json", status=status).stdout)
    return {f["check"]: f for f in sorted(findings, key=lambda f: f["level"] != "ok")}


def test_a_sound_config_passes_and_nothing_is_changed(pipeline):
    config = pipeline.configure(SIMULATED, record={"path": "later/shift.mcap"})
    findings = examine(config, status=0)
    assert {"python", "config", "model", "ports", "permissions", "disk", "camera", "gpu"} <= {
        *findings
    }
    assert list(pipeline.folder.iterdir()) == [config]


def test_every_fault_is_told_at_once(pipeline):
    (pipeline.folder / "file").touch()
    take = {"name": "take", "kind": "file", "path": "gone.csv"}
    record = {"path": "shift.mcap", "max_mb": 1e12}
    config = pipeline.configure(take, model="none", state_dir="file/state", record=record)
    with socket.create_server(("127.0.0.1", int(pipeline.endpoint.rpartition(":")[2]))):
        findings = examine(config, status=2)
    faults = {check for check, finding in findings.items() if finding["level"] == "fault"}
    assert faults == {"model", "source", "ports", "permissions"}
    assert "in use" in findings["ports"]["found"]
    assert "state_dir" in findings["permissions"]["cure"]
    assert findings["disk"]["level"] == "warning"


def test_a_misspelt_config_still_gets_the_machine_checked(tmp_path):
    (tmp_path / "config.yaml").write_text("runtme: auto")
    told = edge("doctor", "--config", tmp_path / "config.yaml", status=2).stdout
    assert "did you mean 'runtime'" in told and "Python 3." in told and "camera" in told


def with_onnxruntime(folder, source):
    (folder / "onnxruntime.py").write_text(source)
    return os.environ | {"PYTHONPATH": f"{folder}:{os.environ.get('PYTHONPATH', '')}"}


def test_onnx_runtime_that_aborts_is_found_and_stops_no_pipeline_that_does_without(pipeline):
    env = with_onnxruntime(pipeline.folder, "import os; os.abort()")
    config = pipeline.configure(SIMULATED, runtime="onnxruntime")
    assert (
        "ONNX Runtime does not start"
        in edge("doctor", "--config", config, env=env, status=1).stdout
    )
    write_take(pipeline.folder / "take.csv", *work(0, 3))
    config = pipeline.configure({"name": "one", "kind": "file", "path": "take.csv", "speed": None})
    assert json_lines(edge("run", "--config", config, "--json", env=env).stdout)


@pytest.mark.skipif(not why_no_cuda(), reason="needs a machine without a GPU")
def test_each_runtime_is_executed_on_each_network_or_named_as_absent(tmp_path):
    machine, *rows = json_lines(edge("doctor", "--runtimes", "--json", cwd=tmp_path).stdout)
    assert {"edge", "numba", "onnxruntime"} <= set(machine["versions"])
    blazepose = (f"blazepose-{name}" for name in ("detector", "landmarker", "palms", "hands"))
    images = "ddskel", "items", *blazepose
    passed = [row for row in rows if row["result"] == "ok"]
    assert [(row["network"], row["runtime"]) for row in passed] == [
        ("actions", "numba"),
        *((network, "onnxruntime") for network in ("actions", *images)),
    ]
    assert all(0 < row["error"] < 1e-3 and row["ms"] > 0 for row in passed)
    others = {(row["runtime"], row["result"]) for row in rows if row not in passed}
    assert others == {("tensorrt", "skipped"), ("cuda", "skipped")}


def test_a_crash_is_told_with_its_place_and_a_download_that_cannot_be_had_is_skipped(tmp_path):
    offline = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}
    env = with_onnxruntime(tmp_path, "import os; os.abort()") | offline
    done = edge("doctor", "--runtimes", "--json", env=env | {"XDG_CACHE_HOME": tmp_path}, status=1)
    rows = {(row["network"], row["runtime"]): row for row in json_lines(done.stdout)[1:]}
    crashed = rows["ddskel", "onnxruntime"]
    assert (
        crashed["why"] == "crashed while loading (Aborted)" and "onnxruntime.py" in crashed["log"]
    )
    assert rows["actions", "numba"]["result"] == "ok"
    assert rows["blazepose", "onnxruntime"]["result"] == "skipped"
    assert "faults in: onnxruntime" in done.stderr
