"""Items and the reaches of arms alone, from a journal to Prometheus."""

from contextlib import closing

from prometheus_client import generate_latest

from nodes.sink.metrics.exposition import Exposition, MetricValues
from nodes.storage.journal import WORK, Journal, Retention, Tail
from nodes.storage.journal.tail import announce
from nodes.transport.board import PipelineState
from tests.support.people.handwork import performed

STATUS = {"ready": True, "last_seq": 0, "sources": {}, "nodes": {}} | dict.fromkeys(
    ("journal_damage", "recording", "mqtt")
)


def test_items_and_empty_reaches_are_counted(tmp_path):
    pipeline = PipelineState()
    metrics = MetricValues(Tail(tmp_path, pipeline), Tail(tmp_path, pipeline, WORK))
    with closing(Journal(tmp_path, Retention(), durable=False)) as journal:
        journal.commit([], performed("", "a- a a- b+ x+").records)
        announce(journal, pipeline)
        metrics.note(STATUS)
    lines = generate_latest(Exposition(metrics)).decode().splitlines()
    assert {line for line in lines if line.startswith(("edge_items", "edge_empty"))} == {
        'edge_items_total{bin="a",change="taken",source="bench"} 2.0',
        'edge_items_total{bin="b",change="put",source="bench"} 1.0',
        'edge_items_total{bin="",change="put",source="bench"} 1.0',
        'edge_empty_reaches_total{bin="a",source="bench"} 1.0',
        'edge_empty_reaches_total{bin="b",source="bench"} 0.0',
    }
