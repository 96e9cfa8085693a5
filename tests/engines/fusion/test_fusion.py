from dataclasses import replace

import numpy as np
import pytest

from calibration.placement import Placement, Rig, rotation_from_angles
from calibration.poses import JOINT, MIRRORED, Poses
from engines.errors import InputError
from engines.fusion.detections import Detections
from engines.fusion.fusion import Fusion
from engines.fusion.registration import register
from research.synthetic.views import (
    ASIDE,
    absent,
    cameras_around,
    filmed,
    fuse,
    poor_views,
    rows,
    seen_from,
    take,
    together,
)

HERE = Placement()
BEHIND = Placement(rotation_from_angles(200, 15, -4), np.array([-1.0, 3.0, 2.0]), offset=-40.0)
WRIST = JOINT["left_wrist"]


def fused(views, placements):
    return fuse([Detections.of(view) for view in views], Rig(tuple(placements)))


def errors(poses, truth):
    """Metres, for each joint of each frame of one person."""
    nearest = np.abs(poses.t[:, None] - truth.t).argmin(axis=1)
    return np.linalg.norm(poses.xyz - truth.xyz[nearest], axis=2)


def changed(poses, frames, change):
    xyz = poses.xyz.copy()
    xyz[frames] = change(xyz[frames])
    return replace(poses, xyz=xyz)


def test_each_view_gives_the_arm_that_the_other_lacks_and_noise_falls():
    whole = take(40)
    poses, _ = fused(poor_views(whole), [HERE, ASIDE])
    assert set(poses.person) == {"1"}
    assert poses.t == pytest.approx(whole.t)
    misses = errors(poses, whole)[:90]  # before either is absent
    assert np.isfinite(misses).all()
    alone = errors(poor_views(whole)[0], whole)
    assert misses[:, :3].mean() < 0.8 * alone[:90, :3].mean()


def test_people_keep_their_numbers_whatever_each_sensor_calls_them():
    near, far = take(20, 1, person="a"), take(20, 2, person="b", at=(6, 0, 0))
    first = together(absent(near, 8, 20), absent(far, 0, 12))
    second = together(
        replace(far, person=["a"] * 200), absent(replace(near, person=["x"] * 200), 0, 5)
    )
    poses, fusion = fused([first, seen_from(ASIDE, second)], [HERE, ASIDE])
    assert set(poses.person) == {"1", "2"}
    for number, truth in (("1", near), ("2", far)):
        own = rows(poses, np.array(poses.person) == number)
        assert len(own) >= 195
        assert errors(own, truth).max() < 0.02
    assert not fusion.trouble


@pytest.mark.parametrize("swapped", [0, 1])
def test_swapped_sides_are_mended(swapped):
    whole = take(20)
    views = [whole, seen_from(ASIDE, whole)]
    views[swapped] = changed(views[swapped], slice(30, 150), lambda xyz: xyz[:, MIRRORED])
    assert errors(fused(views, [HERE, ASIDE])[0], whole).max() < 0.02


def test_a_view_that_disagrees_with_the_rest_is_outvoted():
    whole = take(10)
    wrong = changed(whole, (slice(20, 80), slice(4, 6)), lambda xyz: xyz + np.float32([0, 0, 0.4]))
    views = [wrong, seen_from(ASIDE, whole), seen_from(BEHIND, whole)]
    assert errors(fused(views, [HERE, ASIDE, BEHIND])[0], whole).max() < 0.03


def test_a_tracker_that_leaps_makes_no_second_person():
    whole = take(10)
    leaping = changed(whole, slice(40, 46), lambda xyz: 0.3 * xyz + 2)
    poses, _ = fused([leaping, seen_from(ASIDE, whole)], [HERE, ASIDE])
    assert set(poses.person) == {"1"}
    assert errors(poses, whole).max() < 0.02


def test_sensors_may_have_other_rates_and_phases():
    slow, fast = take(10), take(10, rate=30)
    late = rows(fast, np.arange(300) % 2 == 1)  # 15 Hz, and never at the first one's instants
    poses, _ = fused([slow, seen_from(ASIDE, late)], [HERE, ASIDE])
    assert poses.t[:100] == pytest.approx(slow.t)
    assert np.median(errors(poses[:100], slow)) < 0.003


def test_the_result_is_the_same_in_whatever_turns_recordings_are_read():
    crowd = together(take(8, 1, person="a"), absent(take(8, 2, person="b", at=(4, 0, 0)), 0, 3))
    views = [Detections.of(crowd), Detections.of(seen_from(ASIDE, crowd))]
    fusion, parts = Fusion("ab", Rig((HERE, ASIDE))), []
    for first in range(0, len(crowd), 3):
        parts += [fusion.push(n, views[n][first : first + 3]) for n in (1, 0)]
    pieces = Poses.join(
        [part for part in [*parts, fusion.stop_waiting_for(0), fusion.stop_waiting_for(1)] if part]
    )
    whole, _ = fuse(views, Rig((HERE, ASIDE)))
    assert list(pieces.person) == list(whole.person)
    np.testing.assert_array_equal(pieces.xyz, whole.xyz)


def test_a_recording_whose_time_goes_back_is_left_out_with_the_reason():
    poses, fusion = fused([Poses.join([take(3), take(3)]), take(3)], [HERE, HERE])
    assert "sort its rows" in fusion.trouble
    assert errors(poses, take(3)).max() < 0.02


def test_colour_views_are_triangulated():
    whole = take(10)
    placements = cameras_around(whole, 0, 80)
    views = [filmed(one, whole, 1.15, seed) for seed, one in enumerate(placements)]
    poses, fusion = fuse(views, Rig(tuple(placements)))
    assert set(poses.person) == {"1"}
    assert np.median(errors(poses, whole)) < 0.015
    assert np.median(np.linalg.norm(views[0].located(placements[0]) - whole.xyz, axis=2)) > 0.5
    assert not fusion.trouble


@pytest.mark.parametrize("knocked", [0, 1])
@pytest.mark.parametrize("metres", [0.3, 1.5])
def test_a_knocked_sensor_is_noticed_and_nobody_is_counted_twice(knocked, metres):
    whole = take(40)
    views = [whole, seen_from(ASIDE, whole)]
    views[knocked] = changed(
        views[knocked], slice(100, None), lambda xyz: np.add(xyz, (metres, 0, 0))
    )
    assert not fused([view[:100] for view in views], [HERE, ASIDE])[1].trouble
    poses, fusion = fused(views, [HERE, ASIDE])
    assert f"{100 * metres:.0f} cm apart" in fusion.trouble
    assert set(poses.person) == {"1"}
    if metres > 1:
        assert f"as if {'ab'[knocked]} had been knocked" in fusion.trouble
        undisturbed, _ = fused([whole, seen_from(ASIDE, whole)], [HERE, ASIDE])
        assert errors(poses, undisturbed).max() < 0.001


def test_a_sensor_that_was_moved_while_nobody_was_there_is_noticed_and_left_out():
    whole = take(30)
    moved = replace(whole, xyz=whole.xyz + np.float32([2, 0, 0]))
    poses, fusion = fused(
        [whole, seen_from(ASIDE, whole), seen_from(BEHIND, moved)], [HERE, ASIDE, BEHIND]
    )
    assert "as if c had been knocked" in fusion.trouble
    assert set(rows(poses, poses.t > 15).person) == {"1"}


def test_two_people_in_two_views_are_no_knock():
    poses, fusion = fused([take(60, 1), take(60, 2, at=(5, 0, 0))], [HERE, HERE])
    assert list(poses.person) == ["1", "2"] * 600
    assert not fusion.trouble


class TestLive:
    @staticmethod
    def run(arrivals, placements=(HERE, ASIDE), wait=0.3):
        """`arrivals` are (when, sensor, one frame). Gives the frames, and when each came out."""
        fusion, parts, times = Fusion("ab", Rig(placements), wait), [], []
        for now, sensor, frame in sorted(arrivals, key=lambda arrival: arrival[:2]):
            if poses := fusion.push(sensor, Detections.of(frame), now):
                parts.append(poses)
                times += [now] * len(poses)
        return Poses.join(parts), np.array(times), fusion

    @staticmethod
    def sent(sensor, view, when):
        return [(at, sensor, view[row : row + 1]) for row, at in enumerate(when)]

    def test_it_gives_what_its_recordings_give(self):
        whole, jitter = take(10), np.random.default_rng(0).uniform(0, 0.09, 100)
        views = [view[:90] for view in poor_views(whole)]
        when = whole.t[:90] + 1000
        live, _, _ = self.run(
            self.sent(0, views[0], when) + self.sent(1, views[1], when + jitter[:90])
        )
        np.testing.assert_array_equal(live.xyz, fused(views, [HERE, ASIDE])[0].xyz)

    def test_a_late_sensor_holds_the_others_up_by_the_wait_at_most(self):
        whole = take(10)
        late = self.sent(1, seen_from(ASIDE, whole), whole.t + 2 * (whole.t > 3))
        poses, times, fusion = self.run(self.sent(0, whole, whole.t) + late[:78])
        assert poses.t == pytest.approx(whole.t[: len(poses)])
        assert (times - poses.t).max() <= 0.3 + 0.1 + 1e-6  # it looks only as a frame comes
        assert errors(poses, whole).max() < 0.02
        assert "b comes too late" in fusion.trouble

    @pytest.mark.parametrize(("wait", "used"), [(0.3, False), (2.5, True)])
    def test_a_sensor_that_is_always_late_keeps_its_clock(self, wait, used):
        whole = take(30)
        blind = changed(whole, (slice(None), WRIST), lambda xyz: xyz * np.nan)
        late = self.sent(1, seen_from(ASIDE, whole), whole.t + 2)[:280]
        poses, _, fusion = self.run(self.sent(0, blind, whole.t) + late, wait=wait)
        assert set(poses.person) == {"1"}
        assert np.nanmax(errors(poses, whole)) < 0.03
        assert np.isfinite(poses.xyz[30:, WRIST]).mean() == used
        assert ("too late" in fusion.trouble) != used

    @pytest.mark.parametrize(
        "clock",
        [
            lambda t: t + 5000,
            lambda t: t + 0.7,
            lambda t: np.where(t < 30, t, t - 30),
            lambda t: 1.0005 * t + 77,
        ],
        ids=["restarted since the calibration", "began sooner", "restarts", "drifts"],
    )
    def test_a_clock_that_has_lost_its_offset_is_set_by_the_arrivals(self, clock):
        whole = take(60)
        seen = replace(seen_from(ASIDE, whole), t=clock(whole.t - ASIDE.offset))
        blind = changed(whole, (slice(None), WRIST), lambda xyz: xyz * np.nan)
        arrivals = self.sent(0, blind, whole.t) + self.sent(1, seen, whole.t + 0.15)
        poses, _, fusion = self.run(arrivals, (replace(HERE, delay=0), replace(ASIDE, delay=0.15)))
        assert set(poses.person) == {"1"}
        assert np.percentile(errors(poses, whole)[:, WRIST], 98) < 0.015
        assert not fusion.trouble


class TestRegistration:
    @staticmethod
    def placed(*views):
        return register("abc"[: len(views)], [Detections.of(view) for view in views]).rig.placements

    @staticmethod
    def assert_near(found, true, metres=0.03):
        assert found.offset == pytest.approx(true.offset, abs=0.03)
        assert found.position == pytest.approx(true.position, abs=metres)
        assert found.rotation == pytest.approx(true.rotation, abs=metres / 3)

    def test_a_sensor_is_placed_through_a_third(self):
        whole = take(90)
        last = seen_from(BEHIND, rows(whole, whole.t > 50))
        _, c, b = self.placed(rows(whole, whole.t < 40), last, seen_from(ASIDE, whole))
        self.assert_near(b, ASIDE)
        self.assert_near(c, BEHIND)

    def test_noise_swapped_sides_and_a_bystander_do_not_mislead_it(self):
        first, second = poor_views(take(40))
        second = changed(second, slice(100, 250), lambda xyz: xyz[:, MIRRORED])
        _, found = self.placed(together(first, take(50, 3, person="z", at=(4, 0, 0))), second)
        self.assert_near(found, ASIDE)
        assert found.error == pytest.approx(0.044, abs=0.01)  # the median of that noise, twice

    def test_a_colour_cameras_lens_is_found_with_its_place(self):
        whole = take(40)
        (true,) = cameras_around(whole, 30, fov=55)
        found = register("ab", [Detections.of(whole), filmed(true, whole)]).rig.placements[1]
        self.assert_near(found, true, metres=0.3)
        assert found.fov == pytest.approx(55, abs=3)

    @pytest.mark.parametrize(
        ("other", "told"),
        [
            (take(3), "too short"),
            (take(60, seed=5), "too little overlap"),
            (absent(take(60), 0, 60), "saw nobody"),
            (replace(take(60), xyz=take(60).xyz * 2), "units"),
        ],
    )
    def test_what_cannot_be_placed_is_refused(self, other, told):
        with pytest.raises(InputError, match=told):
            self.placed(take(60), other)
