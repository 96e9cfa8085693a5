import pytest

from edge.bench import station
from engines.dest.model import Model


@pytest.mark.realtime
def test_a_station_is_measured_with_one_answer_for_each_person(tmp_path):
    model = Model.open("warehouse")
    row = station.measure(3, 2, model, "numba", 1.5, tmp_path)
    assert row["answers_a_second"] == pytest.approx(2 * model.card.rate, rel=0.4)  # not 6 times
    assert min(row["fusion_ms"], row["p50_ms"]) > 0
