"""The parts of the `status` message. docs/events.md describes each key."""

from collections.abc import Mapping

from engines.dest.card import Card
from nodes.sink.health.log import HealthLog
from nodes.sink.source_events import Message
from nodes.sink.work.interpreter import Interpreter
from nodes.storage.journal import ACTIONS, WORK, Journal
from nodes.transport.board import FORWARDED, Board


def of_journal(journal: Journal, fault: str | None) -> Message:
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


def of_model(card: Card, board: Board) -> Message:
    return {
        "name": card.name,
        "actions": card.actions,
        "rate": card.rate,
        "window": card.window,
        "delay": card.delay,
        "look_ahead": card.decoding.look_ahead / card.rate,
        "runtime": board.notices.runtime.decode() or None,
    }


def of_sources(interpreters: Mapping[str, Interpreter], health: HealthLog) -> Message:
    sources = {
        name: {
            "state": health.sources[name].state(),
            "why": health.sources[name].why or None,
            "people": len(one.events.people),
            "origin": one.source.origin,
            "malformed": health.sources[name].malformed,
            "clock_jumps": one.events.clock.jumps,
            "alerts": one.monitor.alerts,
        }
        for name, one in interpreters.items()
    }
    return sources | {name: sensor.status() for name, sensor in health.sensors.items()}


def of_nodes(board: Board, latency: Mapping[str, float]) -> Message:
    return {
        name: {key: getattr(node, key) for key in ("pid", "restarts", "frames", "dropped")}
        | {"latency": latency.get(name, 0.0)}
        for name, node in board.chain.items()
    }


def of_forwarding(board: Board) -> Message | None:
    if "mqtt" not in board.nodes:
        return None
    shown, up = board.forwarding, board.nodes["mqtt"].up
    why = shown.why.decode(errors="replace") if up else "its process is starting"
    state = "disconnected" if why else "connected"
    counts = {key: getattr(shown, key) for key in FORWARDED}
    return {"state": state, "why": why or None, **counts}
