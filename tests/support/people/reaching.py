"""Made-up people who reach into a row of bins by a timetable, and what a monitor makes of them."""

import numpy as np

from calibration.poses import JOINT, Poses
from tests.support.people.shop_floor import Bench, assert_paired, poses_of, standing

BODY = standing(0.1).xyz[0]  # at (-1.2, 0), facing -X
CENTRES = {name: np.array([-1.65, 0.25 * n - 0.4, 1.1]) for n, name in enumerate("abcd")}
WRIST, ELBOW = JOINT["right_wrist"], JOINT["right_elbow"]
PACE = 2  # seconds from one reach to the next; each lasts 1


def timetable(script, start=2):
    """A letter for each reach, and a dot for each turn with none."""
    return [(start + PACE * turn, name) for turn, name in enumerate(script) if name in CENTRES]


def reaching(script, name="w", aside=0.0, start=2, seconds=None):
    """Someone who stands so many metres `aside`, in view from 0 until 4 s after their script."""
    seconds = seconds or start + PACE * len(script) + 4
    times = np.arange(round(seconds * 10)) / 10
    xyz = np.tile(BODY + np.float32([0, aside, 0]), (len(times), 1, 1))
    for t, which in timetable(script, start):
        rows = slice(round(t * 10), round(t * 10) + 10)
        xyz[rows, WRIST], xyz[rows, ELBOW] = CENTRES[which], CENTRES[which] + [0.25, 0, 0.1]
    return poses_of(times, xyz, name)


def rows_of(poses, rows, name=None):
    people = [name or poses.person[row] for row in rows]
    return Poses(poses.t[rows], people, poses.xyz[rows])


def between(poses, start=0.0, end=np.inf, name=None):
    return rows_of(poses, np.flatnonzero((poses.t >= start - 1e-6) & (poses.t < end - 1e-6)), name)


def together(*people):
    joined = Poses.join(people)
    return rows_of(joined, joined.t.argsort(kind="stable"))


def without(poses, start, end):
    """The source gives no frame between these times."""
    return together(between(poses, end=start), between(poses, end))


def hidden(poses, start, end, joints=slice(None)):
    """The frames go on, and do not show these joints."""
    copy = between(poses)
    copy.xyz[np.ix_((poses.t >= start) & (poses.t < end), np.arange(len(JOINT))[joints])] = np.nan
    return copy


def site(steps="abcd", **step_keys):
    bins = [{"name": n, "box": [list(at - 0.1), list(at + 0.1)]} for n, at in CENTRES.items()]
    steps = [{"bin": name, **step_keys} for name in steps]
    return {"bins": bins, "procedures": [{"name": "p", "steps": steps}]}


def bench(steps="abcd", **settings):
    return Bench(**site(steps) | settings)


def outline(run):
    """Each cycle's steps. Then `!` and those skipped, `?` and those unseen, or `~` if neither
    is why it is not complete.
    """

    def told(cycle):
        steps = "".join(step["name"] for step in cycle["steps"])
        notes = "".join(
            sign + "".join(cycle[key])
            for sign, key in (("!", "skipped"), ("?", "unseen"))
            if cycle[key]
        )
        assert not (notes and cycle["complete"])
        return steps + (notes or "~" * (not cycle["complete"]))

    assert_paired(run.of("alert"))
    raised = [
        a["step"] for a in run.of("alert") if (a["state"], a["cause"]) == ("raised", "skipped")
    ]
    assert sorted(raised) == sorted(step for cycle in run.of("cycle") for step in cycle["skipped"])
    return " ".join(map(told, run.of("cycle")))
