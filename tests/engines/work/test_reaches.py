import numpy as np
import pytest

from engines.work.reaches.boxes import BinBox
from engines.work.reaches.hands import HandTracker, bin_during
from engines.work.settings import Bin

BOXES = [
    BinBox(Bin(name="screws", box=((0.3, 0.15, 0.15), (0, -0.15, -0.15)))),
    BinBox(Bin(name="nuts", box=((0.3, -0.15, -0.15), (0.6, 0.15, 0.15)))),
]
OUT, SCREWS, NUTS, NAN = -0.3, 0.15, 0.45, np.nan


def reaches(*path, noise=0.0, forearm=0.25):
    """The wrist goes along X, through these pairs of a time and a place."""
    hand, (times, places) = HandTracker("left", 0.1), np.transpose(path)
    steps = np.arange(round(times[-1] * 10) + 1) / 10
    wrists = np.random.default_rng(0).normal(0, noise, (len(steps), 3))
    wrists[:, 0] += np.interp(steps, times, places)
    found = []
    for t, wrist in zip(steps.tolist(), wrists, strict=True):
        found += hand.step(t, wrist.tolist(), (wrist - (forearm, 0, 0)).tolist(), BOXES)
    return [(f["bin"], round(f["t"], 1), round(f["duration"], 1)) for f in found + hand.leave()]


def test_a_reach_lasts_from_entering_to_leaving():
    assert reaches((0, OUT), (1, SCREWS), (2, SCREWS), (3, OUT)) == [("screws", 0.7, 1.7)]


def test_a_hand_that_turns_straight_back_has_reached():
    assert len(reaches((0, OUT), (0.5, 0.2), (1, OUT))) == 1


def test_a_bin_on_the_way_to_another_is_not_reached():
    found = reaches((0, OUT), (1.2, NUTS), (2, NUTS), (3.2, OUT), noise=0.005)
    assert [name for name, *_ in found] == ["nuts"]


def test_going_from_one_bin_to_the_next_is_two_reaches():
    found = reaches((0, SCREWS), (1, SCREWS), (1.2, NUTS), (2, NUTS))
    assert [name for name, *_ in found] == ["screws", "nuts"]


@pytest.mark.parametrize("edge", [0, 0.3])
def test_jitter_at_an_edge_gives_none_and_does_not_split_one(edge):
    assert not reaches((0, edge), (120, edge), noise=0.01)
    assert len(reaches((0, SCREWS), (1, SCREWS), (1.1, edge), (120, edge), noise=0.01)) == 1


def test_a_guessed_wrist_gives_none():
    assert not reaches((0, SCREWS), (3, SCREWS), forearm=0.7)
    assert not reaches((0, OUT), (0.1, NAN), (0.2, SCREWS), (0.3, NAN), (3, NAN))


def test_a_wrist_that_the_bin_hides_for_a_moment_is_still_in_it():
    hidden = (0, SCREWS), (1, SCREWS), (1.1, NAN)
    assert reaches(*hidden, (1.9, NAN), (2, SCREWS), (3, SCREWS)) == [("screws", 0, 3.1)]
    assert reaches(*hidden, (9, NAN)) == [("screws", 0, 1.1)]


def test_a_long_reach_that_holds_a_quick_one_still_names_the_bin_after_it():
    crate = BinBox(Bin(name="crate", box=((0, -0.2, -0.2), (0.9, 0.2, 0.2))))
    hand, found = HandTracker("left", 0.1), []
    for t in (np.arange(60) / 10).tolist():
        wrist = [np.interp(t, (1.7, 1.9, 2.1, 2.3), (0.1, NUTS, NUTS, 0.1)), 0, 0]
        found += hand.step(t, wrist, wrist, [BOXES[1], crate])
    assert [reach["bin"] for reach in found + hand.leave()] == ["nuts", "crate"]
    assert bin_during([hand], 4, 5) == "crate"


TRAY = BinBox(Bin(name="tray", box=((-0.1, -0.1, -0.2), (0.1, 0.1, 0))))  # its top is at Z = 0
RATES = (8, 10, 12, 15, 25, 30, 60, 120)
PHASES = np.arange(7) / 70


def followed(path, rate, phase=0.0, noise=0.0, seconds=2.0):
    """`path` gives X and Z for times from the middle of the take. Steps fall at 10 Hz."""
    hand, found, step = HandTracker("left", 0.1), [], 0
    times = np.arange(round(seconds * rate)) / rate
    wrists = np.random.default_rng(round(phase * 1000)).normal(0, noise, (len(times), 3))
    wrists[:, ::2] += np.transpose(np.broadcast_arrays(*path(times - seconds / 2 - phase)))
    for t, wrist in zip(times.tolist(), wrists.tolist(), strict=True):
        hand.track(t, wrist, wrist)
        while step / 10 <= t + 1e-4:
            found += hand.step(step / 10, wrist, wrist, [TRAY])
            step += 1
    return found + hand.leave()


def quick_reaches(stay):
    """Ways to be in the tray for just so long."""

    def late(t):
        return 2 * np.abs(t) / stay  # 1 where the wrist crosses a wall

    def beyond(t):
        return (
            np.sign(t) * np.maximum(late(t) - 0.7, 0) / 0.3
        )  # it stands still for 70% of the stay

    return {
        "in and out": lambda t: (0, np.minimum(0.1 * (late(t) - 1), 0.4)),
        "a shallow dip": lambda t: (0, np.minimum(0.04 * (late(t) ** 2 - 1), 0.4)),
        "a dip on the way": lambda t: (0.3 * t, np.minimum(0.1 * (late(t) ** 2 - 1), 0.3)),
        "in at once": lambda t: (0, np.where(late(t + 1e-6) < 1, -0.1, 0.3)),
        "in by the side and out by the top": lambda t: (
            0.1 * np.minimum(beyond(t), 0), 0.1 * np.maximum(beyond(t), 0) - 0.1,
        ),
    }  # fmt: skip


@pytest.mark.parametrize("way", quick_reaches(0.2))
@pytest.mark.parametrize("stay", [0.2, 0.26, 0.33, 0.5])
def test_a_quick_reach_is_found_once_at_any_frame_rate_and_phase(way, stay):
    for rate in RATES:
        for phase in PHASES:
            found = followed(quick_reaches(stay)[way], rate, phase)
            assert len(found) == 1, (rate, phase)
            assert found[0]["t"] == pytest.approx(1 + phase - stay / 2, abs=0.13)
            assert found[0]["duration"] == pytest.approx(stay, abs=0.16)


def test_a_brief_stop_on_a_straight_path_is_a_reach():
    def path(t):
        return 1.5 * (t - np.clip(t, -0.08, 0.08)), -0.1

    assert all(len(followed(path, rate, phase)) == 1 for rate in (25, 30, 60) for phase in PHASES)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(lambda t: (0.5 * t, -0.1), id="slowly through"),
        pytest.param(lambda t: (0.8 * t, -0.1), id="through"),
        pytest.param(lambda t: (2 * t, -0.1), id="fast through"),
        pytest.param(lambda t: (0.4 * t - 0.05, 0.4 * t - 0.05), id="across a corner"),
        pytest.param(lambda t: (0.5 * np.sin(1.6 * t), 0.44 - 0.5 * np.cos(1.6 * t)), id="a swing"),
        pytest.param(lambda t: (0.3 - 0.9 * np.abs(t), -0.1), id="through and back"),
        pytest.param(lambda t: (0, np.where(np.abs(t) < 0.04, -0.1, 0.3)), id="a tracker's spike"),
    ],
)
def test_a_hand_that_only_passes_has_not_reached(path):
    assert not [(r, p) for r in RATES[1:] for p in PHASES if followed(path, r, p, noise=0.005)]


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_jitter_at_an_edge_is_no_quick_reach(rate):
    assert not followed(lambda t: (0, 0 * t), rate, noise=0.01, seconds=60)
