"""The journal's SQL views, whose columns are the declared keys of each record.

docs/journal.md describes them. They need nothing newer than SQLite 3.37.
"""

from typing_extensions import get_type_hints

from engines.records import RECORD_TYPES, EventMessage, Visit

# An action's end is its person's next event. The `+` has SQLite look for that forwards from the
# start, where it lies near, and not in the index of all that source's events.
_ACTIONS = """
SELECT s.seq, e.seq AS end_seq, s.source, s.person, s.action, s.origin, s.zone, s.t, s.time,
    json_extract(e.event, '$.time') AS end_time, json_extract(e.event, '$.duration') AS duration,
    s.reason, json_extract(e.event, '$.reason') AS end_reason,
    coalesce(json_extract(e.event, '$.confidence'), s.confidence) AS confidence,
    s.position, json_extract(e.event, '$.bin') AS bin, coalesce(s.late, 0) AS late
FROM action_events AS s LEFT JOIN events AS e
    ON e.seq = (SELECT iif(kind = 'end', seq, NULL) FROM events_index
        WHERE seq > s.seq AND +source = s.source AND person = s.person ORDER BY seq LIMIT 1)
    AND iif(json_valid(e.event), json_extract(e.event, '$.action'), NULL) = s.action
WHERE s.kind = 'start'"""


def view_queries() -> dict[str, str]:
    """Each view's query, by its name."""
    views = {"action_events": _records("events", EventMessage, "kind"), "actions": _ACTIONS}
    for name, declaration in RECORD_TYPES.items():
        plural = f"{name}es" if name.endswith(("ch", "s")) else f"{name}s"
        views[plural] = f"{_records('work', declaration, 'type')} AND i.kind = '{name}'"
    visit = ", ".join(_column("visit.value", key) for key in get_type_hints(Visit))
    views["cycle_steps"] = f"""
SELECT c.seq, c.source, c.person, c.worker, c.origin, c.procedure, c.complete, c.time AS cycle_time,
    visit.key + 1 AS number, {visit}, c.time + (json_extract(visit.value, '$.t') - c.t) AS time
FROM cycles AS c, json_each(c.steps) AS visit"""
    return views


def _records(table: str, declaration: type, kind_key: str) -> str:
    """A query with a column for each declared key. It leaves out rows whose JSON is damaged."""
    indexed = {key: key for key in ("seq", "time", "source", "person")} | {kind_key: "kind"}
    columns = ",\n    ".join(
        f'i.{indexed[key]} AS "{key}"' if key in indexed else _column("r.event", key)
        for key in get_type_hints(declaration)
    )
    return f"""
SELECT {columns}
FROM {table}_index AS i JOIN {table} AS r ON r.seq = i.seq WHERE json_valid(r.event)"""


def _column(json: str, key: str) -> str:
    return f"json_extract({json}, '$.{key}') AS \"{key}\""
