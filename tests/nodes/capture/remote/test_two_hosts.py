"""A real `edge capture` feeds a real pipeline over loopback."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from calibration.poses import Poses
from nodes.capture.remote.link import own_version
from nodes.storage.recordings.format import read_entries
from tests.nodes.transport.hands import assert_same, someone_with_hands
from tests.support.pipeline import until
from tests.support.ports import free_endpoint

# No source finds hands by itself, so this one is given some.
CAPTURE = """
import sys
from edge.cli import main
from nodes.capture.remote import link
from nodes.capture.sources.simulated import SimulatedSource
from tests.nodes.transport.hands import someone_with_hands

version, poses = sys.argv.pop(), someone_with_hands()
link.own_version = lambda: version
SimulatedSource.stream = lambda _: (poses[row : row + 1] for row in range(len(poses)))
main()
"""


@contextmanager
def capture(config, version):
    command = [sys.executable, "-c", CAPTURE, "capture", "--config", config, version]
    root = Path(__file__).parents[4]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_another_version_is_refused_and_the_same_one_gets_its_hands_recorded(pipeline):
    source = {"name": "bay", "kind": "simulated", "remote": {"endpoint": free_endpoint()}}
    pipeline.start(source, record={"path": "shift.mcap"})
    refusal = (
        f"the capture node runs edge 0.0.9, and the pipeline runs edge {own_version()}. "
        "Install the same version on both hosts"
    )
    with capture(pipeline.config, "0.0.9") as other:
        assert any(refusal in line for line in other.stderr)
        status = pipeline.until(lambda s: refusal in (s["sources"]["bay"]["why"] or ""))
        until(lambda: refusal in pipeline.log)
    assert status["sources"]["bay"]["state"] == "no_signal"
    assert status["nodes"]["sink"]["frames"] == 0

    sent = someone_with_hands()
    with capture(pipeline.config, own_version()):
        pipeline.until(lambda s: s["nodes"]["sink"]["frames"] == len(sent))
    assert pipeline.stop()
    entries = read_entries(pipeline.folder / "shift.mcap")
    assert_same(Poses.join([entry.poses for entry in entries if entry.poses]), sent)
