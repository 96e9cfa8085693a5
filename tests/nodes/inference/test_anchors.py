import os

import pytest

from engines.stages.inference.anchors import FIRST_SAVE_AFTER_S, Anchor
from engines.work.site import Site
from nodes.capture.cameras.video.source import VideoSource
from nodes.inference.backgrounds import BackgroundFiles
from nodes.station import Station
from research.synthetic.bumps import Camera, patterned_wall, turned

WALL = patterned_wall()
BUMPED = turned(WALL, pan=4)


def zoned(side):
    return Site.of({"zones": [{"name": "cell", "rectangle": [[0, 0], [side, side]]}]})


def started(folder, site, stations=(), **keys):
    source = VideoSource(name="door", url="rtsp://127.0.0.1/door", **keys)
    camera = Camera(None, anchored=False)
    for station in stations:
        vars(station)["rig"] = None  # of its calibration, an anchor needs only the date
    specs = [station.spec for station in stations]
    anchor = Anchor(source.spec, specs, camera.monitor.mount, BackgroundFiles(folder))
    anchor.configure(site)
    return camera, anchor


def run_once(*arguments, **keys):
    camera, anchor = started(*arguments, **keys)
    for seconds in (0.2, FIRST_SAVE_AFTER_S + 0.4):
        camera.show(WALL, seconds)
        anchor.save_if_due(camera.t)
    return camera, anchor


def is_moved_after_a_restart(frame, *arguments, **keys):
    return started(*arguments, **keys)[0].show(frame, 1)[-1].moved


@pytest.mark.parametrize("of_station", [False, True])
def test_a_restart_hides_no_bump_and_a_new_calibration_ends_it(tmp_path, of_station):
    (calibration := tmp_path / "calibration.json").write_text('{"height": 2, "tilt": 20}')
    station = Station(name="bench", sources=("door", "other"), calibration=calibration)
    keys = {"stations": [station]} if of_station else {"calibration": calibration}
    run_once(tmp_path, Site(), **keys)
    assert (tmp_path / "cameras/door.npz").stat().st_mode & 0o077 == 0
    assert not is_moved_after_a_restart(WALL, tmp_path, Site(), **keys)
    assert is_moved_after_a_restart(BUMPED, tmp_path, zoned(1), **keys)
    os.utime(calibration, (1, 1))
    assert not is_moved_after_a_restart(BUMPED, tmp_path, Site(), **keys)


def test_zones_that_are_drawn_anew_give_an_uncalibrated_camera_its_new_place(tmp_path):
    camera, anchor = run_once(tmp_path, zoned(1))
    assert camera.monitor.mount.anchored
    camera.show(BUMPED, 1)
    anchor.configure(zoned(1))
    assert camera.show(BUMPED, 0.2)[0].moved
    anchor.configure(zoned(2))
    assert not camera.show(BUMPED, 1)[-1].misplaced


def test_nothing_is_kept_of_a_camera_on_whose_place_nothing_depends(tmp_path):
    camera, _ = run_once(tmp_path, Site())
    assert not camera.monitor.mount.anchored
    assert not list(tmp_path.iterdir())


def test_a_damaged_file_is_named_and_the_place_is_learned_anew(tmp_path, caplog):
    run_once(tmp_path, zoned(1))
    file = tmp_path / "cameras/door.npz"
    file.write_bytes(file.read_bytes()[:1000])
    assert not is_moved_after_a_restart(BUMPED, tmp_path, zoned(1))
    assert "door.npz is damaged" in caplog.text
