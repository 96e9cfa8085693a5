"""The times in docs/keypoints.md: `python -m research.keypoints.speed DATA`."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack
import numpy as np
from numpy.typing import NDArray

import edge
from calibration.layouts import built_in
from nodes.capture.live_keypoints import LiveInput
from nodes.capture.sources.zmq import parse
from nodes.files.hints import KeypointHints
from research.accuracy.scoring import takes_in
from research.keypoints.views import COCO, View

RATE, HOUR = 10, 36_000  # frames a second, and in an hour


def print_steps(name: str, step: Callable[[int], object], count: int) -> None:
    times = []
    for frame in range(count):
        began = time.perf_counter()
        step(frame)
        times.append(1000 * (time.perf_counter() - began))
    print(f"{name}: median {np.median(times):.3f} ms, p99 {np.percentile(times, 99):.3f} ms")


def print_message(name: str, key: str, points: NDArray, **fields: str) -> None:
    """From a `zmq` message's bytes to standard joints."""
    named = (dict(zip(built_in()["coco"].order, each.tolist(), strict=True)) for each in points)
    sent = [msgpack.packb({"t": n / RATE, key: each, **fields}) for n, each in enumerate(named)]
    live = LiveInput(KeypointHints(), "a")
    print_steps(name, lambda n: list(live.convert([parse(sent[n])])), len(sent))


def print_processor(name: str, points: NDArray) -> None:
    with edge.Processor(layout="coco", runtime="numba") as processor:
        print_steps(name, lambda n: processor.push_joints(n / RATE, points[n]), len(points))


def print_replay(name: str, points: NDArray) -> None:
    with TemporaryDirectory() as folder:
        np.save(path := Path(folder, "hour.npy"), np.resize(points, (HOUR, *points.shape[1:])))
        command = [sys.executable, "-m", "edge", "replay", path, "--layout", "coco", "--rate", "10"]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"{name}: {time.perf_counter() - began:.1f} s")


def main(data: Path) -> None:
    (take,) = takes_in(data / "uw-iom/test/s12.csv")
    joints, keypoints = take.xyz[:, COCO], View().keypoints(take, np.random.default_rng(0))
    hidden = np.where(np.arange(17)[:, None] < 15, keypoints, 0)
    print_message("A message of 3D joints", "joints", joints)
    print_message("Keypoints with a person", "keypoints", keypoints, person="a")
    print_message("Keypoints, tracked and with no ankles", "keypoints", hidden)
    for name, points in (("3D joints", joints), ("keypoints", keypoints)):
        print_processor(f"Processor, {name}", points)
        print_replay(f"edge replay of an hour, {name}", points)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
