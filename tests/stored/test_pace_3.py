"""3/pace.json is a source's saved work state, after 12 lifts by one worker and 4 by another."""

import json
from pathlib import Path

import pytest

from engines.work.ergonomics.lifts.pace import Pace

SAVED = json.loads((Path(__file__).with_name("3") / "pace.json").read_text())


def test_the_counts_and_the_hours_go_on():
    pace = Pace.restore(dict(SAVED))
    assert pace.add("7", 0.0, 1.8e9 + 360, (0.5, 2.0)) == pytest.approx((13 / 15, 0.1))
    assert pace.add("8", 0.0, 1.8e9 + 360).lifts_per_minute == pytest.approx(5 / 15)
