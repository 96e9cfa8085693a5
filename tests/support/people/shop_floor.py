"""Joints through the real recognizer and a WorkMonitor, with no pipeline around them."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from calibration.poses import Poses
from engines.dest.model import Model
from engines.dest.recognizer import ActionRecognizer
from engines.dest.scorer import Scorer
from engines.runtimes import open_runtime
from engines.simulation.packer import Packer
from engines.work.monitor import WorkMonitor
from engines.work.settings import Work


@cache
def opened(model):
    model = Model.open(str(model))
    return model.card, open_runtime("numba", model)


def poses_of(times, xyz, person="a"):
    return Poses(np.asarray(times, float), [person] * len(times), np.asarray(xyz, np.float32))


class Bench:
    """One source. What it commits goes through JSON, as in a journal."""

    def __init__(self, model="warehouse", zones=(), lost_after=1.0, **settings):
        self._lost_after = lost_after
        (self.card, self._runtime), self.zones = opened(model), zones
        self.work = Work.model_validate(settings)
        self.records, self.saved, self.bins, self.changes = [], {}, {}, []
        self.restart()

    def restart(self):
        """As after a kill: only what was committed is left."""
        scorer = Scorer(self.card, self._runtime)
        self._recognizer = ActionRecognizer(self.card, scorer, lost_after=self._lost_after)
        self.monitor = WorkMonitor("bench", "live", self.card, self.work, self.zones, self.saved)
        return self.commit()

    def see(self, poses, rows=None):
        rows = rows or len(poses)
        for first in range(0, len(poses), rows):
            self._take(poses[first : first + rows])
        return self

    def lose_sight(self):
        return self._take(None)

    def stop(self):
        self.lose_sight().monitor.close()
        return self.commit()

    def mark(self, key, value):
        record = self.monitor.mark(key, value, 1e9)
        self.commit()
        return record

    def reload(self, **settings):
        self.work = Work.model_validate(settings)
        self.monitor.configure(self.work, self.card, self.zones)
        return self.commit()

    def commit(self, everyone=False):
        new = [self.monitor.drain(), self.monitor.unsaved(1000 * everyone)]
        records, states = json.loads(json.dumps(new, allow_nan=False))
        self.records += records
        self.saved = {key: state for key, state in (self.saved | states).items() if state}
        return self

    def of(self, kind):
        return [record for record in self.records if record["type"] == kind]

    def _take(self, poses):
        scored, updates = self._recognizer.push(poses)
        self.changes += [change for *_, changes in updates for change in changes]
        self.bins |= self.monitor.take(poses, scored, updates)
        return self.commit()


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
