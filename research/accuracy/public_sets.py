"""Cuts the whole-clip labels of three public sets into spans, by simple geometry.

    python -m research.accuracy.public_sets DATA OUT

The spans are model-labelled. Each says only what its clip's label and the joints make plain, and
is otherwise a partial label.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.poses import JOINT, STANDARD
from engines.dest.decoding.segmenter import WARM_UP_S
from engines.dest.features.tilt import level
from engines.dest.labels import is_partial
from research.accuracy.scoring import clip_rows, takes_in
from research.takes import write_take

SETS = ("nw-ucla", "kard", "hdm05")
UPRIGHT, CHANGING = "stand|walk", "stand|walk|bend|sit"

Labels = NDArray | str  # one for each row of a clip, or one for all


class Body:
    """One levelled clip. Heights are metres, smoothed over a quarter of a second."""

    def __init__(self, t: NDArray, xyz: NDArray) -> None:
        self.t, self.rows = t - t[0], np.arange(len(t))
        near = np.abs(self.t[:, None] - self.t) <= 0.13
        self._xyz = np.einsum("ab,bjc->ajc", near / near.sum(axis=1, keepdims=True), xyz)
        self.shoulders = self.pair("shoulder")[..., 2].mean(axis=1)

    def pair(self, joint: str) -> NDArray:
        return self._xyz[:, [JOINT[f"left_{joint}"], JOINT[f"right_{joint}"]]]

    def hands(self) -> NDArray:
        """Of the higher hand, over the shoulders."""
        return self.pair("wrist")[..., 2].max(axis=1) - self.shoulders

    def speed(self) -> NDArray:
        return np.linalg.norm(
            np.gradient(self.pair("hip").mean(axis=1)[:, :2], self.t, axis=0), axis=1
        )

    def dip(self) -> tuple[int, int, int, int] | None:
        """The rows at which the shoulders start down, are lowest, start up, and are up again."""
        lowest = self.shoulders.argmin()
        depths = [
            side.max() - self.shoulders[lowest]
            for side in np.split(self.shoulders, [lowest + 1])
            if len(side)
        ]
        if len(depths) < 2 or min(depths) < 0.08 or max(depths) < 0.15:
            return None
        over, before = self.shoulders - self.shoulders[lowest], self.rows <= lowest
        down = self.rows[before & (over > 0.8 * depths[0])][-1]
        low = self.rows[before & (over > 0.12 * depths[0])][-1] + 1
        rising = self.rows[~before & (over > 0.15 * depths[1])][0]
        return down, low, rising, self.rows[~before & (over > 0.85 * depths[1])][0]

    def spans(self, *parts: Any) -> NDArray:
        """Takes labels, with the row at which each gives way to the next between them."""
        return np.array(parts[::2], object)[
            np.searchsorted(np.maximum.accumulate(parts[1::2]), self.rows, "right")
        ]


def pick_up(body: Body) -> Labels:
    if not (dip := body.dip()):
        return ""
    down, low, rising, up = dip
    # Sooner than this they may be about to lie down, or too newly seen to be counted.
    low = min(max(low, *body.t.searchsorted([body.t[rising] - 0.5, WARM_UP_S + 0.33])), up)
    up = max(up + 1, body.t.searchsorted(body.t[low] + 0.7))
    return body.spans(UPRIGHT, down, "bend", low, "pick_low", up, "stand|walk|carry")


def put_down(body: Body) -> Labels:
    if not (dip := body.dip()):
        return ""
    down, low, rising, up = dip
    low, risen = max(low, body.t.searchsorted(body.t[rising] - 0.6)), (rising + up) // 2
    before = "stand|walk|carry"
    return body.spans(before, down, "bend|place_low", low, "place_low", risen, "bend", up, UPRIGHT)


def bend(body: Body) -> Labels:
    if not (dip := body.dip()):
        return "stand|bend"
    return body.spans("stand", dip[0], "bend", dip[3], "stand")


def sit_down(body: Body) -> Labels:
    over = (body.shoulders - body.shoulders.min()) / np.ptp(body.shoulders)
    top = over.argmax()
    if np.ptp(body.shoulders) < 0.15 or over[top:].min() > 0.2:
        return CHANGING
    seated = top + np.argmax(over[top:] < 0.3)
    return body.spans(
        UPRIGHT, body.rows[:seated][over[:seated] > 0.85][-1], CHANGING, seated, "sit"
    )


def stand_up(body: Body) -> Labels:
    body.shoulders = body.shoulders[::-1]
    labels = sit_down(body)
    return labels if isinstance(labels, str) else labels[::-1]


def lie_down(body: Body) -> Labels:
    trunk = (body.pair("shoulder") - body.pair("hip")).mean(axis=1)
    flat = np.abs(trunk[:, 2]) < 0.35 * np.linalg.norm(trunk, axis=1)
    down = body.shoulders < body.shoulders.min() + 0.2
    return np.where(flat & down, "lie", "stand|bend|sit|lie|unknown")


def walk(body: Body) -> Labels:
    return np.where(body.speed() > 0.35, "walk", UPRIGHT)


def carry(body: Body) -> Labels:
    """Most of these clips start by lifting the thing to the chest."""
    held = body.rows >= np.argmax(body.hands() > np.median(body.hands()) - 0.1)
    return np.where(held, np.where(body.speed() > 0.35, "carry", "carry|stand|walk"), "")


def gesture(body: Body) -> Labels:
    raised = body.hands() - min(body.hands().min(), -0.45)
    return np.where(
        raised > 0.25, "unknown", np.where(raised < 0.06, UPRIGHT, "stand|walk|unknown")
    )


def grab_high(body: Body) -> Labels:
    raised = (body.hands() - body.hands().min()) / np.ptp(body.hands())
    up, top = body.rows[raised > 0.15], body.rows[raised > 0.93]
    return body.spans(
        UPRIGHT, up[0], "reach_high", top[len(top) // 3], "pick_high", up[-1], "stand|carry"
    )


UNCUT = {
    "drop_trash": "not:pick_*|sit|lie",
    "toss_paper": "not:pick_high|place_high|sit|lie|carry",
    "take_umbrella": "somewhere:pick_low|pick_mid;stand|walk|bend|carry",
    "kick_forward": "somewhere:unknown;stand",
    "kick_sideways": "somewhere:unknown;stand",
    "kickLFront1Reps": "somewhere:unknown;stand",
    "throwBasketball": "somewhere:unknown;stand|walk|carry",
    "elbowToKnee1RepsLelbowStart": "unknown",
    "rotateArmsBothBackward1Reps": "unknown",
    "hopBothLegs1hops": "stand|walk|unknown",
    "squat1Reps": "bend|unknown",
    "jogLeftCircle4StepsRstart": "walk",
    "sneak2StepsLStart": "walk",
}
GESTURES = (
    "wave_sideways", "wave_high", "wave_both", "catch_cap", "throw_high", "draw_x", "draw_tick",
    "clap", "phone", "drink", "donning", "doffing", "throw",
)  # fmt: skip
RULES = {
    "pick_up_one_hand": pick_up, "pick_up_two_hands": pick_up, "depositFloorR": put_down,
    "bend": bend, "sit_down": sit_down, "stand_up": stand_up, "lieDownFloor": lie_down,
    "walk": walk, "walk_around": walk, "carry": carry, "grabHighR": grab_high,
} | dict.fromkeys(GESTURES, gesture)  # fmt: skip


def relabel(source: Path, out: Path) -> set[str]:
    (take,) = takes_in(source)
    xyz, labels = np.ascontiguousarray(take.xyz[:, : len(STANDARD)]), np.array(take.action, object)
    levelled = level(xyz)
    for rows in clip_rows(take):
        if (rule := RULES.get(labels[rows][0])) and len(labels[rows]) > 3:
            labels[rows] = rule(Body(take.t[rows], levelled[rows]))
        else:
            labels[rows] = "" if rule else UNCUT[labels[rows][0]]
    out.parent.mkdir(parents=True, exist_ok=True)
    write_take(out, take.t, xyz, labels.tolist())
    return set(labels)


def main(data: Path, out: Path) -> None:
    """Writes a folder for each set, and actions.csv for `--rename`."""
    labels = set()
    for name in SETS:
        for source in sorted((data / name / "train").glob("*.csv")):
            labels |= relabel(source, out / name / source.name)
    rows = (data / "uw-iom/warehouse-actions.csv").read_text().split()
    rows += [f"{label},{label}" for label in sorted(filter(is_partial, labels))]
    (out / "actions.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
