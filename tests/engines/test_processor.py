import pytest

from engines.dest.model import Model
from engines.errors import InputError
from engines.processor import PacketProcessor
from engines.stages.inference.scorers import open_scorer
from engines.stages.spec import SourceSpec
from engines.work.site import Site
from tests.support.people.shop_floor import packing, ready_config

MODEL, SITE, WORK = Model.open("warehouse"), Site.of(ready_config()), packing(40)
BENCH = [SourceSpec("bench", "live")]


def story(*outputs):
    events = (event for output in outputs for event in output.events)
    return [(event.seq, event.kind, event.reason, event.action, event.t) for event in events]


def test_frames_one_at_a_time_give_what_they_give_at_once():
    whole, single = PacketProcessor(BENCH, MODEL, SITE), PacketProcessor(BENCH, MODEL, SITE)
    at_once = whole.feed("bench", WORK, 1e9), whole.close()
    in_turn = [
        single.feed("bench", WORK[row : row + 1], 1e9 + row / 10) for row in range(len(WORK))
    ]
    in_turn.append(single.close())
    assert story(*in_turn) == story(*at_once)
    one, other = (
        [record | {"journal": "", "epoch": ""} for output in outputs for record in output.records]
        for outputs in (in_turn, at_once)
    )
    assert one == other
    assert {"reach", "cycle"} <= {record["type"] for record in one}


def test_a_shared_scorer_and_no_work_monitor_change_no_event():
    usual, scorer = PacketProcessor(BENCH, MODEL, SITE), open_scorer(MODEL, "numba")[0]
    expected = story(usual.feed("bench", WORK), usual.close())
    for _ in range(2):
        processor = PacketProcessor(BENCH, MODEL, SITE, scorer=scorer, work=False)
        outputs = processor.feed("bench", WORK), processor.close()
        assert story(*outputs) == expected
        assert not any(output.records for output in outputs)


def test_a_silence_loses_people_and_a_stop_stops_them():
    processor = PacketProcessor(BENCH, MODEL)
    processor.feed("bench", WORK[:100])
    assert processor.silence("bench").events[-1].reason == "lost"
    processor.feed("bench", WORK[200:300])
    assert processor.stop("bench").events[-1].reason == "stopped"
    assert processor.close() == ([], [], [])


def test_a_mark_gives_its_record_and_a_bad_one_is_refused():
    processor = PacketProcessor(BENCH, MODEL)
    with pytest.raises(InputError, match="load_kg"):
        processor.mark("bench", "load_kg", "heavy")
    (record,) = processor.mark("bench", "order", "A-17", 1e9).records
    assert (record.type, record.seq, record.value, record.time) == ("mark", 1, "A-17", 1e9)


def test_a_reload_to_another_model_ends_the_open_action_at_the_next_frame():
    processor = PacketProcessor(BENCH, MODEL)
    processor.feed("bench", WORK[:100])
    assert not processor.reload(MODEL.with_delay(2), SITE).events
    after = processor.feed("bench", WORK[100:])
    ended, began = [event for event in after.events if event.reason != "boundary"]
    assert (ended.reason, ended.t, began.reason, began.t) == ("restart", 9.9, "appeared", 10.0)
    assert "reach" in {record.type for record in after.records}


def test_a_pass_that_was_saved_is_ended_by_the_next_processor():
    first = PacketProcessor(BENCH, MODEL, SITE)
    assert [r.type for r in first.feed("bench", WORK[:100]).records].count("cycle") == 0
    records = PacketProcessor(BENCH, MODEL, SITE, saved=first.saved()).close().records
    assert [record.complete for record in records if record.type == "cycle"] == [False]
