"""The main job on the GPU: real recordings give the events that they give on the CPU."""

import pytest

from engines.dest.model import Model
from engines.runtimes.gpu.device import why_no_tensorrt
from tests.support.pipeline import replay

pytestmark = pytest.mark.gpu


def events_by_source(files, runtime):
    return sorted(replay(*files, "--runtime", runtime), key=lambda event: event["source"])


@pytest.mark.parametrize("runtime", ["tensorrt", "cuda"])
def test_real_work_gives_numbas_events_but_for_boundaries_that_move_by_a_step(data, runtime):
    if why := why_no_tensorrt():
        pytest.skip(f"needs a GPU: {why}")
    files = sorted((data / "uw-iom/test").glob("*.csv"))
    found, expected = events_by_source(files, runtime), events_by_source(files, "numba")
    assert len(expected) > 100 * len(files) > 0
    for key in "source", "person", "kind", "reason", "action":
        assert [event[key] for event in found] == [event[key] for event in expected]
    a_step = 1.001 / Model.open("warehouse").card.rate
    assert [e["t"] for e in found] == pytest.approx([e["t"] for e in expected], abs=a_step)
