"""A job of four steps whose times and angles are known."""

import numpy as np
import pandas as pd

from calibration.poses import STANDARD, Poses
from engines.study.result import TimedCycle, TimeStudy
from engines.study.tracks import RATE
from engines.work.templates.template import Template, TemplateStep
from research.study import tracks_of
from tests.support.people.figure import both, figure

# Each step goes from upright to its posture and back.
POSTURES = {
    "take": {"left_arm_elevation": 70},
    "stoop": {"trunk_flexion": 70, **both(knee_flexion=70, arm_elevation=50)},
    "shelve": {"right_arm_elevation": 150},
    "fit": both(elbow_flexion=110),
}
STEPS, STEP_S, CYCLE_S = list(POSTURES), 2.0, 8.0
COLUMNS = [f"{joint}_{axis}" for joint in STANDARD for axis in "xyz"]


def cycles(count, **seconds):
    """A script: each step with its seconds. `idle` and `walk` may be added to one."""
    return [(step, seconds.get(step, STEP_S)) for step in STEPS] * count


def joints(script, at=(0, 0), **body):
    """A labelled joints file's table. `body` is as for `figure`."""
    frames, labels = [], []
    for step, seconds in [("idle", 1), *script, ("idle", 1)]:
        for phase in np.arange(round(seconds * RATE)) / (seconds * RATE):
            share = np.sin(np.pi * phase) ** 2
            angles = {name: share * most for name, most in POSTURES.get(step, {}).items()}
            away = 3 * (1 - abs(2 * phase - 1)) * (step == "walk")
            frames.append(figure(at=(at[0] + away, at[1]), **angles, **body).ravel())
            labels.append(step)
    table = pd.DataFrame(np.array(frames, float), columns=COLUMNS)
    table += np.random.default_rng(0).normal(0, 0.001, table.shape)
    return table.assign(t=np.arange(len(table)) / RATE, action=labels)


def write_job(path, script, *, labelled=True, **body):
    joints(script, **body).drop(columns=[] if labelled else "action").to_csv(path, index=False)
    return path


def track_of(table, source="bench", person="1"):
    xyz = table[COLUMNS].to_numpy("f").reshape(len(table), -1, 3)
    poses = Poses(table.t.to_numpy(), [person] * len(table), xyz, levelled=True)
    (track,) = tracks_of(poses, source=source)
    return track


def timed(track, start, steps, **fields):
    """A pass with exactly these steps, each a number and its seconds."""
    starts = start + np.cumsum([0, *(seconds for _, seconds in steps)])
    record = {
        "type": "cycle", "t": start, "procedure": "job", "complete": True, "reason": "finished",
        "duration": float(starts[-1] - start), "skipped": [], "unseen": [], "repeated": [],
        "steps": [
            {"name": STEPS[number], "t": float(t), "duration": seconds}
            for (number, seconds), t in zip(steps, starts, strict=False)
        ],
    }  # fmt: skip
    return TimedCycle(record, track, [n for n, _ in steps], np.zeros(0, "f"), **fields)


def as_performed(script, table=None):
    """The study that a faultless search would give, so that its figures are exact."""
    track, found, t = track_of(joints(script) if table is None else table), [], 1.0
    for step, seconds in script:
        found += [(t, [])] * (step == STEPS[0])
        if step in STEPS:
            found[-1][1].append((STEPS.index(step), seconds))
        t += seconds
    return study_of([timed(track, *one) for one in found])


def study_of(passes, set_apart=()):
    steps = [TemplateStep(name=name, start=2 * number) for number, name in enumerate(STEPS)]
    template = Template(steps=steps, frames=[[0] * 18] * 2 * len(steps))
    return TimeStudy(list(dict.fromkeys(one.track for one in passes)), template, passes, set_apart)
