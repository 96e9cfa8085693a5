"""Commands whose output is full, or that are stopped while they owe a result."""

import os
import resource
import signal
import subprocess

import pytest

from tests.support.people.shifts import visit, write_journal
from tests.support.pipeline import EDGE, assert_whole, json_lines, until, work, write_take


@pytest.mark.parametrize("command", ["replay", "eval"])
def test_a_result_that_cannot_be_written_is_a_failure(tmp_path, command):
    take = write_take(tmp_path / "take.csv", *work(0, 20))
    with open("/dev/full", "w") as full:  # noqa: PTH123
        arguments = [*EDGE, command, take, "--json"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "cannot be written (No space" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_run_goes_on_while_its_output_is_full_and_then_prints_every_line_whole(pipeline):
    out, limit = pipeline.folder / "out", 2**27  # more than the journal and its reserve
    with out.open("wb") as file:
        file.truncate(limit - 100)
    config = pipeline.configure({"name": "station", "kind": "simulated", "people": 4})

    def allow(size, pid=0):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with out.open("ab") as file, (pipeline.folder / "log").open("a") as log:
        pipeline.process = subprocess.Popen(
            [*EDGE, "run", "--config", config, "--json"],
            stdout=file,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: allow(limit),
        )
    until(lambda: "standard output cannot be written" in pipeline.log)
    allow(2 * limit, pipeline.process.pid)
    until(lambda: "can be written again" in pipeline.log)
    pipeline.process.terminate()
    assert pipeline.process.wait() == 0
    with out.open() as file:
        file.seek(limit - 100)
        assert_whole(json_lines(file.read()))


def test_a_run_whose_log_is_full_too_still_restarts_its_nodes(pipeline):
    for name in ("out", "log"):
        (pipeline.folder / name).symlink_to("/dev/full")
    pipeline.start({"name": "station", "kind": "simulated"}, wait=False)

    def status(condition):
        def met():
            assert pipeline.process.poll() is None
            return (found := pipeline.status()) and found["ready"] and condition(found) and found

        return until(met)

    before = status(lambda found: found["last_seq"])
    os.kill(before["nodes"]["preprocess"]["pid"], signal.SIGKILL)
    status(lambda found: found["last_seq"] > before["last_seq"] + 1)
    pipeline.process.terminate()
    assert pipeline.process.wait() == 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_replay_says_so_and_writes_no_labels(tmp_path, number, status):
    take = write_take(tmp_path / "take.csv", *work(0, 120)[:2])
    command = [*EDGE, "replay", take, "--labels", "--speed", "2", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(number)
        assert_whole(json_lines(first + process.stdout.read()))
        assert process.wait() == status
    assert list(tmp_path.iterdir()) == [take]


def test_a_stopped_report_says_so(tmp_path):
    state = write_journal(tmp_path / "state", visit("a", 0, [("walk", 1)] * 5))
    (tmp_path / "sheets").mkdir()
    os.mkfifo(tmp_path / "sheets/spans.csv")  # with no reader, so that it cannot end
    command = [*EDGE, "report", state, "--csv", "sheets"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        until((tmp_path / "report.html").exists)
        process.terminate()
        assert process.wait() == 143
    assert not list(tmp_path.rglob(".*"))
