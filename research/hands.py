"""Measures how often a hand is found where a thing is taken or put down, and how well.

    python -m research.hands DATA [PART…]

The parts are `bare`, `gloves`, `empty` and `wrists`, and all of them by default.
"""

import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np

from calibration.camera import Mounting
from calibration.poses import Hand
from calibration.skeleton import WRISTS
from engines.pose.estimator import Estimate, PoseEstimator
from engines.pose.finders import FinderChoice
from engines.pose.frame import Frame
from engines.pose.opencv import cv2
from engines.runtimes.graph import open_graph
from nodes.capture.cameras.video.source import VideoSource
from research.four_cameras import HIPS, View, in_camera

MAX_DISTANCE = 0.15  # of the picture, from a label to a hand's nearest point
SKIN_YCRCB, GLOVE_RGB = ((30, 138, 85), (255, 175, 128)), (0.15, 0.35, 0.8)
MAX_EMPTY_CHANGE = 0.004  # the share of pixels in which an empty room differs from its first frame

shared = cache(open_graph)


def frames_of(path: Path, until: float = np.inf) -> Iterator[Frame]:
    """Yields the frames that a pipeline with the bundled model looks at."""
    frames = VideoSource(name="a", path=path, speed=None).for_model(10).stream()
    return takewhile(lambda frame: frame.t <= until, frames)


def estimates(frames: Iterable[Frame], hands: bool = True) -> Iterator[Estimate]:
    choice = FinderChoice("blazepose", hands=hands)
    return map(PoseEstimator(choice, Mounting(), opener=shared).estimate, frames)


def hands_in(estimate: Estimate) -> list[Hand]:
    return [hand for row in estimate.poses.hands or () for hand in row]


def gloved(frame: Frame) -> Frame:
    """Turns all that has the colour of skin blue, and keeps its shading."""
    planes, colour = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2YCrCb), frame.colour.copy()
    skin = cv2.inRange(planes, *SKIN_YCRCB) > 0
    colour[skin] = planes[skin][:, :1] * GLOVE_RGB
    return replace(frame, colour=colour)


def at_events(folder: Path, gloves: bool) -> Counter[str]:
    """Counts the labelled events of `train`, and those that have a hand at them."""
    events, counts = defaultdict(list), Counter[str]()
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        if row["file"].startswith("train/") and row["t"]:
            events[row["file"]].append(row)
    for file, rows in events.items():
        frames = frames_of(folder / file, until=max(float(row["t"]) for row in rows) + 0.1)
        seen = [
            (one.view.t, one.view.image.shape[1::-1], hands_in(one))
            for one in estimates(map(gloved, frames) if gloves else frames)
        ]
        for row in rows:
            _, size, hands = min(seen, key=lambda one: abs(one[0] - float(row["t"])))
            place = float(row["u"]), float(row["v"])
            gaps = [np.linalg.norm(hand.pixels / size - place, axis=1).min() for hand in hands]
            counts["events"] += 1
            if min(gaps, default=np.inf) < MAX_DISTANCE:
                hand = hands[np.argmin(gaps)]
                counts.update(found=1, measured=int(hand.is_measured))
                if row["hand"] in ("left", "right"):
                    counts.update(with_side=1, right_side=int(hand.side == row["hand"]))
            else:
                print(f"  none at {file} {row['t']} s; nearest {min(gaps, default=np.inf):.2f}")
    return counts


def in_empty_room(path: Path) -> Counter[str]:
    """Counts the frames that look like the first, and those of them that have a hand."""
    counts, first = Counter[str](), None
    for estimate in estimates(frames_of(path)):
        sample = estimate.view.image[::8, ::8].astype(int)
        first = sample if first is None else first
        if (abs(sample - first).max(axis=2) > 40).mean() < MAX_EMPTY_CHANGE:
            hands = hands_in(estimate)
            measured = any(hand.is_measured for hand in hands)
            counts.update(frames=1, with_hand=int(bool(hands)), with_measured=int(measured))
    return counts


def wrist_errors(view: View, hands: bool) -> float:
    """Returns the mean metres from the wrists to the reference, with the hips aligned."""
    joints = in_camera(list(estimates(view.frames, hands)))
    ours, truth = (x - x[:, HIPS].mean(axis=1, keepdims=True) for x in (joints, view.reference))
    return np.nanmean(np.linalg.norm(ours - truth, axis=2)[:, np.subtract(WRISTS, 3)])


def main(data: str, *parts: str) -> None:
    for part in parts or ("bare", "gloves", "empty", "wrists"):
        if part == "empty":
            print(part, dict(in_empty_room(Path(data, "video/one-by-one.mp4"))))
        elif part == "wrists":
            for number in (1, 2, 3, 4):
                view = View(Path(data, "video/four-cameras"), number)
                without, with_hands = (100 * wrist_errors(view, hands) for hands in (False, True))
                print(f"view {number}: wrists {without:.1f} cm, and with hands {with_hands:.1f}")
        else:
            print(part, dict(at_events(Path(data, "handling"), gloves=part == "gloves")))


if __name__ == "__main__":
    main(*sys.argv[1:])
