import io
import sys

import pytest
from matplotlib import dates
from matplotlib.figure import Figure

import edge
from engines.records import RECORD_TYPES, fields_of
from tests.edge.api.comparing import SITE
from tests.support.people.shifts import MONDAY, alert, visit, write_journal

EMPTY = edge.Result([])


@pytest.fixture(scope="module")
def result():
    return edge.analyze(edge.sample_joints(35, work="packing"), config=SITE)


def test_a_row_joins_an_actions_start_and_end(result):
    starts, ends, actions = result.events[::2], result.events[1::2], result.actions
    assert actions[["action", "t", "time", "counted"]].to_numpy().tolist() == [
        [start.action, start.t, start.time, start.is_counted] for start in starts
    ]
    assert actions[["x", "y", "z"]].to_numpy().tolist() == [start.position for start in starts]
    assert list(actions.duration) == [end.duration for end in ends]
    assert list(actions.confidence) == [end.confidence for end in ends]
    assert list(actions.whole) == [False, *[True] * (len(ends) - 2), False]
    assert set(actions[actions.action == "pick_low"].bin) == {"parts"}


def test_an_action_with_no_end_yet_lasts_to_the_newest_frame(result):
    start = result.events[2]
    last = edge.Result(result.events[:3]).actions.iloc[-1]
    assert last.duration == pytest.approx(start.seen - start.t, abs=1e-5) and not last.whole


@pytest.mark.parametrize("kind", RECORD_TYPES)
def test_a_table_has_its_declared_columns_and_the_same_dtypes_with_no_row(result, kind):
    table, records = result.work(kind), [one for one in result.records if one["type"] == kind]
    assert set(table) == {field.name for field in fields_of(RECORD_TYPES[kind])}
    assert table.dtypes.to_dict() == EMPTY.work(kind).dtypes.to_dict()
    assert (table.t.dtype, table.seq.dtype) == (float, int)
    assert records or kind in ("mark", "item")  # joints alone give neither
    for row, record in zip(table.to_dict("records"), records, strict=True):
        assert all(row[key] == value for key, value in record.items() if value is not None)


def test_an_empty_result_has_a_table_a_plot_and_a_repr(result):
    assert EMPTY.actions.dtypes.to_dict() == result.actions.dtypes.to_dict()
    assert not EMPTY.plot(Figure().subplots()).collections
    assert repr(EMPTY) == "<edge.Result: 0 actions, 0 events, 0 records>"


def test_the_repr_counts_actions_and_records(result):
    assert f"pick_low {(result.actions.action == 'pick_low').sum()}" in repr(result)
    assert "cycle 3" in repr(result)


def test_an_unknown_type_suggests_the_nearest(result):
    with pytest.raises(edge.InputError, match="did you mean 'cycle'"):
        result.work("cycles")


def test_the_timeline_has_a_bar_for_each_action(result):
    ax = result.plot(Figure().subplots())
    *bars, alerts = ax.collections
    spans = sorted(tuple(path.get_extents().intervalx) for one in bars for path in one.get_paths())
    actions = result.actions
    assert spans == list(zip(actions.t, actions.t + actions.duration, strict=True))
    assert list(alerts.get_offsets()[:, 0]) == list(
        result.work("alert").query("state == 'raised'").t
    )


def test_the_timeline_marks_items_in_the_lane_of_their_person_or_of_nobody():
    item = {"type": "item", "source": "bench", "time": 0.0}
    changes = [("1", "taken", 2.0), (None, "put", 5.0), ("1", "taken", 7.0)]
    records = [item | {"person": who, "change": change, "t": t} for who, change, t in changes]
    ax = edge.Result([], records).plot(Figure().subplots())
    drawn = [[(t, round(lane)) for t, lane in one.get_offsets()] for one in ax.collections]
    assert drawn == [[(2, 0), (7, 0)], [(5, 1)]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["bench/1", "bench"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["item taken", "item put"]


def test_a_stored_period_is_drawn_in_its_own_time_and_names_stay_text(tmp_path):
    events = visit("$\\bad{$", 0, [("$\\x$", 50), ("_walk", 50)])
    state = write_journal(tmp_path, events, work=alert(1, None, "stooping", person=None))
    ax = edge.read(state, start=MONDAY + 10, end=MONDAY + 60).plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO(), dpi=20)
    shown = [dates.num2date(x).timestamp() - MONDAY for x in ax.dataLim.intervalx]
    assert shown == pytest.approx([10, 60], abs=1e-3)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["bench/$\\bad{$", "bench"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["$\\x$", "_walk", "alert raised"]


def test_a_plot_with_no_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "edge.api.timeline", raising=False)
    with pytest.raises(edge.InputError, match=r"pip install '.\[plot\]'"):
        EMPTY.plot()
