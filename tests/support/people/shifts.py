"""Journals of scripted work, whose figures can be worked out by hand."""

import base64
import csv
import gzip
import json
import re
from contextlib import closing
from itertools import count, islice

import numpy as np

from calibration.poses import Poses
from engines.work.ergonomics.assessor import Assessor
from engines.work.ergonomics.settings import ErgonomicsSettings
from nodes.storage.journal import Journal, Retention

MONDAY = 1772409600  # 2026-03-02 00:00 UTC


def visit(person, at, script, source="bench", last="lost"):
    """`script` has each action, its seconds and perhaps its zone. `last=None` leaves it open."""
    events = []
    for action, seconds, *zone in script:
        common = {"source": source, "person": person, "action": action, "origin": "live"}
        common |= {"confidence": 0.9, "position": None, "zone": zone[0] if zone else None}
        reason = "boundary" if events else "appeared"
        start = {"kind": "start", "reason": reason, "t": at, "time": MONDAY + at, "seen": at}
        at += seconds
        end = {"kind": "end", "reason": "boundary", "t": at, "time": MONDAY + at, "seen": at}
        events += [common | start, common | end | {"duration": seconds}]
    events[-1]["reason"] = last
    return events if last else events[:-1]


def record(kind, at, person="a", source="bench", **keys):
    common = {"type": kind, "source": source, "person": person, "worker": None, "origin": "live"}
    return common | {"t": at, "time": MONDAY + at} | keys


def cycle(at, script, skipped=(), **keys):
    """`script` has each step and its seconds, with None for a pause."""
    steps, t = [], at
    for name, seconds in script:
        steps += [{"name": name, "t": t, "duration": seconds}] if name else []
        t += seconds
    names = [step["name"] for step in steps]
    usual = {"procedure": "pack", "complete": not skipped, "reason": "finished", "marks": []}
    lists = {"skipped": list(skipped), "repeated": sorted({n for n in names if names.count(n) > 1})}
    return record("cycle", at, **usual | lists | {"duration": t - at, "steps": steps} | keys)


def alert(at, seconds, rule, **keys):
    """Its raising, and unless `seconds` is None its clearing."""
    raised = record("alert", at, rule=rule, state="raised", **{"text": "look"} | keys)
    if seconds is None:
        return [raised]
    when = {"t": at + seconds, "time": MONDAY + at + seconds, "raised": at, "duration": seconds}
    return [raised, raised | when | {"state": "cleared", "reason": "resolved"}]


def posture(at, script, **keys):
    """The records of someone who holds each of some bodies for its seconds, in its step."""
    assessor, found, steps = Assessor(ErgonomicsSettings(), 10), [], count()
    for body, seconds, *step in script:
        assessor.score_frames(Poses(np.zeros(1), ["a"], body[None]))
        for n in islice(steps, round(seconds * 10)):
            found += assessor.step("a", at + n / 10, 0, ("pack", *step) if step else None)
    return [record("posture", one["t"], **keys) | one for one in [*found, *assessor.leave("a")]]


def lift(at, rwl, load_kg=None, **keys):
    hands = {"horizontal": 0.4, "vertical": 0.3, "twist": 10.0}
    ends = {"origin_hands": hands, "destination_hands": hands, "assumed": {"grip": "good"}}
    index = load_kg / rwl if load_kg and rwl else None
    return record("lift", at, duration=4.0, rwl=rwl, load_kg=load_kg, index=index, **ends | keys)


def write_journal(folder, events, heard=(), outages=(), watches=(), work=(), degradations=()):
    folder.mkdir(exist_ok=True)
    with closing(Journal(folder, Retention(), durable=False)) as journal:
        journal.commit(sorted(events, key=lambda event: event["time"]), work)
        journal.checkpoint([], heard, outages, watches, degradations)
    return folder


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def page_text(folder):
    """The folder's report, with its tables unpacked and without its logo."""
    page = (folder / "report.html").read_text()
    packed = re.search(r'type="application/gzip">(.*?)<', page)[1]
    data = json.loads(gzip.decompress(base64.b64decode(packed)))
    return re.sub(r'base64,[^"]*', "", page.replace(packed, str(data)))


def column(rows, key, by):
    return {row[by]: float(row[key]) for row in rows if row[key]}
