"""What `edge top` knows of a pipeline, and how it lays that out."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from edge.display import printable
from edge.view.feed import Message
from engines.records import SourceStatus, StateMessage, StatusMessage

RATE_WINDOW = 5  # statuses, which come once a second
STATE_COLOURS = {"ok": "green", "degraded": "yellow", "no_signal": "red"}

Snapshot = dict[str, Any]


class Dashboard:
    """Follows a pipeline's topics, and gives a snapshot to draw."""

    def __init__(self) -> None:
        self._statuses: deque[tuple[float, StatusMessage]] = deque(maxlen=RATE_WINDOW + 1)
        self._people: dict[tuple[str, str], tuple[StateMessage, float]] = {}  # and since when

    def take(self, family: str, message: Message, now: float) -> None:
        if family == "status":
            if self._statuses and _sink_identity(message) != _sink_identity(self._statuses[-1][1]):
                self.forget()
            self._statuses.append((now, message))
            return
        who = message["source"], message["person"]
        if family == "state":
            last, since = self._people.get(who, (message, message["seen"]))
            same = last["action"] == message["action"]
            self._people[who] = message, since if same else message["seen"]
        elif message["kind"] == "end" and message["reason"] != "boundary":
            self._people.pop(who, None)

    def forget(self) -> None:
        self._statuses.clear()
        self._people.clear()

    def snapshot(self) -> Snapshot | None:
        """The newest status, with each node's `rate` and the `people`; once rates can be told."""
        if not self._statuses:
            return None
        (then, old), (now, new) = self._statuses[0], self._statuses[-1]
        if now - then < 0.5:
            return None
        nodes = {
            name: {**node, "rate": (node["frames"] - old["nodes"][name]["frames"]) / (now - then)}
            for name, node in new["nodes"].items()
        }
        people = [
            {**state, "lasted": state["seen"] - since}
            for _, (state, since) in sorted(self._people.items())
        ]
        return {**new, "nodes": nodes, "people": people}


def draw(snapshot: Snapshot) -> Group:
    model, nodes, sources = snapshot["model"], snapshot["nodes"], snapshot["sources"]
    title = Text.assemble(
        ("ready", "bold green") if snapshot["ready"] else ("not ready", "bold red"),
        printable(f"  {model['name']} on {model['runtime']}, {snapshot['last_seq']:,} events"),
    )
    faults = {
        "the journal cannot be written": snapshot["journal_error"],
        "recording has stopped": (snapshot["recording"] or {}).get("why"),
    }
    return Group(
        title,
        *(Text(printable(f"{what}: {why}"), "red") for what, why in faults.items() if why),
        _table("node >pid >frames/s >latency >dropped >restarts", map(_node, nodes.items())),
        _table("source state >people note", map(_source, sources.items())),
        _table("source person action >for >confidence", map(_person, snapshot["people"])),
    )


def _node(entry: tuple[str, Message]) -> list[str | Text]:
    name, node = entry
    faults = (Text(f"{node[k]:,}", "yellow" if node[k] else "") for k in ("dropped", "restarts"))
    latency = f"{node['latency'] * 1000:.2f} ms"
    return [name, str(node["pid"]), f"{node['rate']:,.1f}", latency, *faults]


def _source(entry: tuple[str, SourceStatus]) -> list[str | Text]:
    name, source = entry
    notes = [
        source["origin"] if source["origin"] != "live" else "",
        source["why"],
        f"{source['malformed']:,} malformed" if source["malformed"] else "",
    ]
    state = Text(printable(source["state"]), STATE_COLOURS.get(source["state"], ""))
    return [name, state, str(source["people"]), "; ".join(filter(None, notes))]


def _person(state: Message) -> list[str | Text]:
    names = (state[key] for key in ("source", "person", "action"))
    return [*names, f"{state['lasted']:.1f} s", f"{state['confidence']:.0%}"]


def _table(headings: str, rows: Iterable[list[str | Text]]) -> Group:
    """A heading that starts with > is set to the right."""
    columns = (
        Column(name.lstrip(">"), justify="right" if name[0] == ">" else "left", overflow="fold")
        for name in headings.split()
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:  # rich would read a plain string as markup
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return Group("", table)


def _sink_identity(status: StatusMessage) -> tuple[str, int, set[str]]:
    return status["journal"], status["nodes"]["sink"]["pid"], set(status["nodes"])
