"""Answers catch-up requests from the journal."""

import sqlite3
from typing import Any

import msgpack

from nodes.storage.journal import ACTIONS, WORK, Journal

MAX_REPLY_EVENTS = 1000
OLDEST = -1  # as `since`: from the oldest event that is kept
USAGE = (
    'a request is the msgpack map {"since": N, "limit": M}, of whole numbers: N from -1, M from 0'
)

Reply = dict[str, Any]


def reply_to(request: bytes, journal: Journal) -> Reply:
    """The reply to one request. A bad request or a failing journal gives an `error` reply."""
    try:
        asked = msgpack.unpackb(request)
        since, limit, epoch = (
            asked["since"],
            asked.get("limit", MAX_REPLY_EVENTS),
            asked.get("epoch"),
        )
        stream = ACTIONS if asked.get("stream") is None else asked["stream"]
    except (ValueError, TypeError, KeyError):
        since = limit = epoch = None
        stream = ACTIONS
    reply: Reply = {"journal": journal.id, "epoch": journal.epoch}
    if stream not in (ACTIONS, WORK):
        return reply | {"error": f'`stream` is "{ACTIONS}" or "{WORK}"'}
    try:
        reply["first_seq"] = first = journal.first(stream)
        if type(since) is not int or type(limit) is not int or since < OLDEST or limit < 0:
            return reply | {"error": USAGE}
        if not isinstance(epoch, str | None):
            return reply | {"error": "`epoch` is text: that of the event whose seq is `since`"}
        if since == OLDEST:
            since, epoch = first - 1, None
        refusal = _refusal(journal, stream, first, since, epoch)
        return reply | (refusal or _events(journal, stream, since, min(limit, MAX_REPLY_EVENTS)))
    except sqlite3.Error as error:
        return reply | {"error": f"the journal cannot be read now ({error})", "retry": True}


def _refusal(
    journal: Journal, stream: str, first: int, since: int, epoch: str | None
) -> Reply | None:
    """The error for a reader whose last event this journal cannot go on from, if it is one."""
    epochs, last = journal.epochs(stream), journal.last[stream]
    if since < first - 1:
        cause = "damage or retention" if journal.damage else "retention"
        return _error(f"{cause} has removed the events before seq {first}", OLDEST)
    if since and epoch is not None and (since > last or epochs.of(since) != epoch):
        shared = epochs.shared({epoch: since}, last)
        return _error(
            f"this journal has gone back in time, as a restored backup does: it no longer holds "
            f"your event {since}, and has used seqs again",
            shared if first - 1 <= shared < since and shared else OLDEST,
        )
    if since > last:
        return _error(
            f"this journal ends at seq {last}, so {since} is of another journal, or this one has "
            "gone back in time",
            OLDEST,
        )
    return None


def _events(journal: Journal, stream: str, since: int, limit: int) -> Reply:
    """The events up to the first that is lost, or an error if that is the very next one."""
    events = journal.after(since, limit, stream)
    reached = events[0]["seq"] - 1 if events else journal.last[stream]
    if limit and reached > since:
        return _error(f"the journal has lost events {since + 1} to {reached} to damage", reached)
    return {"events": [event for seq, event in enumerate(events, since + 1) if event["seq"] == seq]}


def _error(cause: str, resume: int) -> Reply:
    cure = "for the oldest that is kept" if resume == OLDEST else "to go on from there"
    return {"error": f"{cause}; ask since {resume} {cure}", "resume": resume}
