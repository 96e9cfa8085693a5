"""Joints through a processor, for the tests of work records."""

import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import yaml

from calibration.poses import MAX_PEOPLE, Poses
from engines.dest.model import Model
from engines.processor import PacketProcessor
from engines.runtimes import open_runtime
from engines.runtimes.scorer import Scorer
from engines.simulation.packer import Packer
from engines.stages.packet import RESTART, STOP, Packet
from engines.stages.spec import SourceSpec
from engines.work.settings import Work
from engines.work.site import Site

NAME = "bench"


@cache
def opened(model):
    model = Model.open(str(model))
    return model, open_runtime("numba", model)


def poses_of(times, xyz, person="a"):
    return Poses(np.asarray(times, float), [person] * len(times), np.asarray(xyz, np.float32))


class Bench:
    """One source in a processor, whose wall clock is the data's time from the first frame on.

    Its records and saved state go through JSON, as in a journal.
    """

    def __init__(self, model="warehouse", zones=(), lost_after=1.0, origin="live", **settings):
        self._source = SourceSpec(NAME, origin, lost_after)
        (self._model, self._runtime), self._zones = opened(model), zones
        self.work, self._now = Work.model_validate(settings), 1e9
        self.records, self.saved, self.bins, self.changes = [], {}, {}, []
        self.restart()

    def restart(self):
        """As after a kill of the sink: only what was committed is left."""
        scorer, saved = Scorer(self._model.card, self._runtime), {NAME: self.saved}
        self._processor = PacketProcessor(
            [self._source], self._model, self._site(), scorer=scorer, saved=saved
        )
        return self.commit()

    def interrupt(self):
        """As after a kill of any other node."""
        return self._take(self._processor.push([Packet(NAME, 0, self._now, RESTART)]))

    def see(self, poses, rows=None):
        rows = rows or len(poses)
        for first in range(0, len(poses), rows):
            part = poses[first : first + rows]
            self._now = float(part.t[-1])
            self._take(self._processor.feed(NAME, part, float(part.t[0])))
        return self

    def watch(self, poses, items=(), rows=None):
        """As `see`, from a camera that looks for items. Each comes with the frame that saw it."""
        times = poses.t
        due = {}
        for item in (item for item in items if times[0] - 1e-6 <= item.seen <= times[-1] + 1e-6):
            frame = times[times.searchsorted(item.seen - 1e-6)]
            due.setdefault(times.searchsorted(frame, "right"), []).append(item)
        cuts = sorted({*range(0, len(poses), rows or len(poses)), *due, len(poses)})
        for first, end in pairwise(cuts):
            self._now = float(times[end - 1])
            packet = Packet(NAME, 0, float(times[first]), poses=poses[first:end])
            packet.items = due.get(end, ())
            self._take(self._processor.push([packet]))
        return self

    def lose_sight(self):
        return self._take(self._processor.silence(NAME, self._now + self._source.lost_after))

    def wait(self, seconds):
        self._now += seconds
        return self._take(self._processor.wait(self._now))

    def stop(self, items=None):
        """`items` are those that the camera decides only as it stops."""
        return self._take(self._processor.push([Packet(NAME, 0, self._now, STOP, items=items)]))

    def mark(self, key, value):
        return self._take(self._processor.mark(NAME, key, value, self._now)).of("mark")[-1]

    def reload(self, **settings):
        self.work = Work.model_validate(settings)
        return self._take(self._processor.reload(self._model, self._site()))

    def commit(self, everyone=False):
        """A sink saves the state behind each record, and everyone's now and then."""
        self._keep(self._processor.push([]).records)
        self.saved = through_json(self._processor.saved(MAX_PEOPLE * everyone).get(NAME, {}))
        return self

    @property
    def monitor(self):
        return self._processor.monitor(NAME)

    def of(self, kind):
        return [record for record in self.records if record["type"] == kind]

    def _site(self):
        return Site(**dict(self.work), zones=self._zones)

    def _take(self, output):
        updates = (update for packet in output.packets for update in packet.updates)
        self.changes += [change for *_, changes in updates for change in changes]
        self.bins |= {(event.person, event.t): event.bin for event in output.events if event.bin}
        self._keep(output.records)
        return self.commit()

    def _keep(self, records):
        """Blanks their identity, which differs from one processor to the next."""
        for record in records:
            self.records.append(through_json({**record, "journal": "", "seq": 0}))
            del self.records[-1]["epoch"]


def through_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


def packing(seconds, rate=10):
    times = np.arange(round(seconds * rate)) / rate
    return poses_of(times, Packer(0).perform(times)[0])


def ready_config():
    """The work that a first run follows."""
    config = yaml.safe_load((Path(__file__).parents[3] / "deploy/warehouse.yaml").read_text())
    return {key: config[key] for key in ("bins", "procedures", "rules")}


def standing(seconds, rate=10):
    """Someone who stands still at (-1.2, 0) and faces -X, for a test to move as it needs."""
    times = np.arange(round(seconds * rate)) / rate
    return poses_of(times, packing(1).xyz[[0] * len(times)])


def assert_paired(alerts):
    """Each is raised once and then cleared once."""
    raised = set()
    for alert in alerts:
        key = *(alert.get(k) for k in ("person", "rule", "step")), alert.get("raised", alert["t"])
        assert (key in raised) == (alert["state"] == "cleared"), alert
        raised ^= {key}
    assert not raised
