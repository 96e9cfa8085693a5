"""A program that uses the GPU from threads: python -m tests.gpu.threaded_caller SCENARIO

It is a process of its own, since pycuda aborts one that breaks its rules.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from engines.ddskel.card import BUNDLED, GRAPH
from engines.dest.model import Model
from engines.runtimes import open_runtime
from engines.runtimes.graph import open_graph
from engines.runtimes.trials import inputs

MODEL, DDSKEL = Model.open("warehouse"), BUNDLED / GRAPH
FEATURES, SLOTS = inputs.features(MODEL.card), np.arange(inputs.PEOPLE, dtype=np.int32)


def in_a_new_thread(function, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def opened(name):
    runtime = open_runtime(name, MODEL)
    runtime.reserve(len(SLOTS))
    return runtime


def step(runtime, age):
    return runtime.step(SLOTS, np.full(len(SLOTS), age), FEATURES[age % len(FEATURES)])


def scores(name):
    runtime = opened(name)
    return [step(runtime, age).copy() for age in range(3)]


def at_once():
    """Each thread opens, uses and drops its own, as a station's readers do."""
    expected, names = scores("onnxruntime"), ["cuda", "tensorrt"] * 2
    with ThreadPoolExecutor(len(names)) as threads:
        for found in threads.map(scores, names):
            np.testing.assert_allclose(found, expected, atol=1e-2)


def handed_on():
    """Each call comes from another thread, as under a web server. Answers outlive their runtime."""
    for name in "cuda", "tensorrt":
        held = [in_a_new_thread(opened, name)]
        found = [in_a_new_thread(step, held[0], age) for age in range(3)]
        in_a_new_thread(held.clear)
        np.testing.assert_allclose(found, scores("onnxruntime"), atol=1e-2)

    held, images = [in_a_new_thread(open_graph, DDSKEL, "tensorrt")], inputs.images(DDSKEL)
    blank = {name: np.zeros_like(image) for name, image in images.items()}
    with ThreadPoolExecutor(2) as threads:
        people = [
            answer["person"].item() for answer in threads.map(held[0].run, [images, blank] * 2)
        ]
    assert [chance > 0.5 for chance in people] == [True, False] * 2, people
    held.clear()


def left_running():
    """The program ends while a daemon thread is at work, and a global holds a runtime."""
    global kept
    kept, stepping = opened("tensorrt"), threading.Event()

    def forever():
        runtime = opened("cuda")
        for age in count():
            step(runtime, age)
            stepping.set()

    threading.Thread(target=forever, daemon=True).start()
    assert stepping.wait(120)


if __name__ == "__main__":
    {"at-once": at_once, "handed-on": handed_on, "left-running": left_running}[sys.argv[1]]()
