"""Makes the parts of the `status` message."""

from collections.abc import Mapping
from typing import cast

from engines.dest.card import Card
from engines.records import JournalStatus, ModelStatus, MqttStatus, NodeStatus, SourceStatus
from engines.stages.sink.interpreter import Interpreter
from nodes.sink.health.log import HealthLog
from nodes.storage.journal import ACTIONS, WORK, Journal
from nodes.transport.board import FORWARDED, Board


def of_journal(journal: Journal, fault: str | None) -> JournalStatus:
    return {
        "journal": journal.id,
        "last_seq": journal.last_seq,
        "epoch": journal.epoch,
        "last_epoch": journal.last_epochs[ACTIONS],
        "work_last_seq": journal.last[WORK],
        "work_last_epoch": journal.last_epochs[WORK],
        "journal_error": fault,
        "journal_damage": journal.damage,
    }


def of_model(card: Card, board: Board) -> ModelStatus:
    return {
        "name": card.name,
        "actions": card.actions,
        "rate": card.rate,
        "window": card.window,
        "delay": card.delay,
        "look_ahead": card.decoding.look_ahead / card.rate,
        "runtime": board.pipeline.runtime.decode() or None,
    }


def of_sources(
    interpreters: Mapping[str, Interpreter], health: HealthLog
) -> dict[str, SourceStatus]:
    sources = {}
    for name, one in interpreters.items():
        sources[name] = health.sources[name].status(len(one.events.people), one.events.clock.jumps)
        sources[name]["alerts"] = one.monitor.alerts
    return sources | {name: sensor.sensor_status() for name, sensor in health.sensors.items()}


def of_nodes(board: Board, latency: Mapping[str, float]) -> dict[str, NodeStatus]:
    return {
        name: {
            "pid": node.pid,
            "restarts": node.restarts,
            "frames": node.frames,
            "dropped": node.dropped,
            "latency": latency.get(name, 0.0),
        }
        for name, node in board.chain.items()
    }


def of_forwarding(board: Board) -> MqttStatus | None:
    if "mqtt" not in board.nodes:
        return None
    shown, up = board.forwarding, board.nodes["mqtt"].up
    why = shown.why.decode(errors="replace") if up else "its process is starting"
    state = "disconnected" if why else "connected"
    counts = {key: getattr(shown, key) for key in FORWARDED}
    return cast(MqttStatus, {"state": state, "why": why or None, **counts})
