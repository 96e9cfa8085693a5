from edge.report.work.handling import HandlingFigures
from edge.report.work.time_study import ProcedureTimes
from tests.support.people.shifts import cycle


def test_a_cycle_that_touches_a_gap_is_neither_timed_nor_a_pause():
    study, script = ProcedureTimes(HandlingFigures()), [("fill", 4), ("seal", 2)]
    study.add(cycle(0, script))
    study.add(cycle(20, [("fill", 9), (None, 8), ("seal", 9)], complete=False, partly_seen=True))
    study.add(cycle(60, [("fill", 9)], complete=False, partly_seen=True, reason="lost"))
    study.add(cycle(90, script, marks=[{"key": "Badge", "value": "Noor"}]))
    (row,) = study.procedures()
    assert (row["partly_seen"], row["broken_off"], row["max_seconds"]) == (2, 0, 6)
    assert [step["max_seconds"] for step in study.steps()] == [4, 2]
    assert [(c["seconds"], c["marks"]) for c in study.slowest()] == [(6, "")] * 2 + [(None, "")] * 2
    assert not list(study.pauses([]))
