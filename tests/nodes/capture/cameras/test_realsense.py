import json
import logging
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from calibration.camera import Intrinsics, Mounting
from engines.errors import InputError
from engines.pose.frame import Frame
from nodes.capture.cameras import read_frames
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.source import Quiet
from research.synthetic.filming import write_folder
from tests.support.cameras.software_camera import SoftwareCamera, record, rs

realsense_sdk = pytest.importorskip("nodes.capture.cameras.realsense_sdk")  # once `rs` has loaded
pytestmark = pytest.mark.slow  # the SDK at times takes 10 s to close a recording

SMALL = Intrinsics(64, 48, 50, 51, 31, 23)


def numbered(count, colour=True):
    """Each image says which frame it belongs to."""
    return [
        Frame(
            i / 15,
            SMALL,
            np.full((48, 64), 1000 + i, np.uint16),
            0.001,
            np.full((48, 64, 3), (i, 100, 200), np.uint8) if colour else None,
        )
        for i in range(count)
    ]


def source(path=None, **settings):
    return RealSenseSource(name="camera", path=path, **settings)


@pytest.mark.parametrize("colour_lag", [0, 0.02, -0.02])
def test_a_recording_gives_every_frame_with_its_own_colour(tmp_path, colour_lag):
    frames = list(read_frames(record(tmp_path / "a.db3", numbered(40), colour_lag)))
    assert [frame.depth[0, 0] - 1000 for frame in frames] == list(range(40))
    assert [frame.colour[0, 0, 0] for frame in frames] == list(range(40))
    assert [frame.t for frame in frames] == pytest.approx(np.arange(40) / 15, abs=1e-5)
    assert (frames[0].camera, frames[0].depth_scale) == (SMALL, pytest.approx(0.001))


def test_blue_first_colour_is_turned_round(tmp_path):
    path = record(tmp_path / "a.db3", numbered(2), colour_format=rs.format.bgr8)
    assert next(read_frames(path)).colour[0, 0].tolist() == [200, 100, 0]


def test_yuyv_colour_is_decoded(tmp_path):
    red = np.tile(np.uint8([(81, 90), (81, 240)]), (48, 32, 1))
    frames = [replace(frame, colour=red) for frame in numbered(2)]
    path = record(tmp_path / "a.db3", frames, colour_format=rs.format.yuyv)
    assert next(read_frames(path)).colour[0, 0].tolist() == pytest.approx([255, 0, 0], abs=4)


def test_a_recording_can_be_left_while_the_sdk_waits_to_deliver(tmp_path):
    stream = source(record(tmp_path / "a.db3", numbered(60)), speed=1).stream()
    assert [frame.depth[0, 0] for frame in islice(stream, 4)] == [1000, 1001, 1002, 1003]
    stream.close()


def test_a_real_bag_plays_to_its_end(data):
    frames = list(read_frames(data / "formats" / "realsense-no-person.bag"))
    assert [(f.depth.shape, f.colour.shape) for f in frames] == [((480, 640), (480, 640, 3))] * 2
    assert frames[0].lens.from_depth[0, 3] == pytest.approx(0.015, abs=0.001)


def test_a_folder_is_read_in_natural_order(tmp_path):
    folder = write_folder(tmp_path, numbered(12), rate=4)
    (folder / "depth" / "._0.png").write_bytes(b"what macOS leaves behind")
    (folder / "camera.json").write_text((folder / "camera.json").read_text(), "utf-16")
    frames = [(f.t, f.depth[0, 0], f.colour[0, 0, 0]) for f in read_frames(folder)]
    assert frames == [(i / 4, 1000 + i, i) for i in range(12)]


@pytest.mark.parametrize(("colour", "finder"), [(True, "blazepose"), (False, "ddskel")])
def test_the_default_finder_follows_from_the_colour(tmp_path, colour, finder):
    frames = numbered(2, colour)
    for path in (record(tmp_path / "a.db3", frames), write_folder(tmp_path / "b", frames)):
        assert source(path).choice.name == finder


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def restate(folder, **changes):
    stated = json.loads((folder / "camera.json").read_text()) | changes
    (folder / "camera.json").write_text(json.dumps({k: v for k, v in stated.items() if v}))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: Image.new("L", (64, 48)).save(f / "depth/1.png"), r"1\.png is an 8-bit"),
        (lambda f: Image.new("RGB", (64, 48)).save(f / "depth/0.png"), "is a colour image"),
        (lambda f: Image.new("RGB", (32, 48)).save(f / "color/0.png"), "32×48 but .* 64×48"),
        (lambda f: Image.new("I;16", (5000, 48)).save(f / "depth/0.png"), "16 to 4096 pixels"),
        (lambda f: (f / "color/2.png").unlink(), "3 depth images but 2 colour"),
        (lambda f: (f / "depth").rename(f / "other"), "has no depth"),
        (lambda f: halve(f / "depth/2.png"), r"2\.png is cut off"),
        (lambda f: (f / "camera.json").unlink(), "no usable intrinsics"),
        (lambda f: halve(f / "camera.json"), "not JSON"),
        (lambda f: restate(f, fx=None), "fx: Field required"),
        (lambda f: restate(f, depth_scale=5000), "depth_scale: .* metres per unit"),
        (lambda f: restate(f, cx=320), "outside the 64×48 images"),
    ],
)
def test_a_bad_folder_is_refused_by_its_cause(tmp_path, spoil, cause):
    spoil(write_folder(tmp_path, numbered(3)))
    with pytest.raises(InputError, match=cause):
        list(read_frames(tmp_path))


def test_a_bad_recording_is_refused_before_any_node_starts(tmp_path):
    halve(record(tmp_path / "cut.db3", numbered(30)))
    record(tmp_path / "colour.db3", numbered(3), depth=False)
    record(tmp_path / "dark.db3", numbered(3, colour=False))
    blind = replace(numbered(1)[0], camera=replace(SMALL, fx=0, fy=0))
    record(tmp_path / "blind.db3", [blind])
    (tmp_path / "empty.bag").touch()
    causes = {
        "cut.db3": "cut off",
        "colour.db3": "no depth stream",
        "dark.db3": "no colour",
        "blind.db3": "no intrinsics",
        "empty.bag": "no RealSense recording",
        "absent.bag": "does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name} .*{cause}"):
            source(tmp_path / name, finder="blazepose").check()


@pytest.fixture
def usb(monkeypatch):
    """The devices that the SDK lists. It leaves out software devices, though it can run them."""
    plugged = []
    monkeypatch.setattr(rs, "context", lambda: SimpleNamespace(query_devices=lambda: plugged))
    return plugged


def first_frame(stream, camera):
    for sent, reading in zip(numbered(200), stream, strict=False):
        if isinstance(reading, Frame):
            return reading
        camera.send(sent)
    raise AssertionError("no frame came")


def test_with_no_camera_the_very_first_reading_says_so():
    assert "no RealSense camera" in next(source(serial="000000000000").stream()).why


def test_a_camera_is_chosen_by_serial_and_found_again_after_unplugging(usb, monkeypatch):
    monkeypatch.setattr(realsense_sdk, "REOPEN_AFTER_S", 0.5)
    other, ours, again = (SoftwareCamera(numbered(1)[0], serial=s) for s in ("01", "02", "02"))
    usb += [other.device, ours.device]
    assert "one of 01, 02" in next(source().stream()).why

    stream = source(serial="02").stream()
    assert first_frame(stream, ours).colour is not None
    usb.remove(ours.device)
    whys = (reading.why for reading in islice(stream, 100) if isinstance(reading, Quiet))
    assert any("no RealSense camera has serial 02" in why for why in whys)
    usb.append(again.device)
    assert first_frame(stream, again).camera == SMALL
    stream.close()


class Claiming(list):
    """The SDK's list with the RSUSB back end, where None is a camera that streams elsewhere."""

    def __getitem__(self, index):
        if (device := super().__getitem__(index)) is None:
            raise RuntimeError("failed to set power state")
        return device

    def __iter__(self):
        return (self[index] for index in range(len(self)))


def test_a_second_camera_opens_while_the_first_streams(monkeypatch):
    second = SoftwareCamera(numbered(1)[0], serial="02")
    plugged = Claiming([None, second.device])
    monkeypatch.setattr(rs, "context", lambda: SimpleNamespace(query_devices=lambda: plugged))
    assert "no free RealSense camera has serial 01" in realsense_sdk.why_not_found("01")
    assert "several cameras" in realsense_sdk.why_not_found(None)
    stream = source(serial="02").stream()
    assert first_frame(stream, second).camera == SMALL
    stream.close()


def test_an_sdk_that_is_too_old_for_a_db3_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(rs.pyrealsense2, "__version__", "2.56.5")
    halve(record(tmp_path / "a.db3", numbered(30)))
    with pytest.raises(InputError, match=r"cannot be read by librealsense 2\.56\.5"):
        next(read_frames(tmp_path / "a.db3"))


def test_a_camera_gives_no_colour_to_ddskel(usb):
    camera = SoftwareCamera(numbered(1)[0])
    usb.append(camera.device)
    stream = source(finder="ddskel").stream()
    assert first_frame(stream, camera).colour is None
    stream.close()


def test_an_uncalibrated_camera_is_level_with_a_warning(caplog):
    assert source().mounting == Mounting()
    assert "taken as level" in caplog.text


@pytest.mark.parametrize(
    ("finder", "tilt", "roll", "warned"),
    [
        ("blazepose", 30, 0, False),
        ("blazepose", 70, 0, True),
        ("ddskel", 50, 0, False),
        ("ddskel", 50, 40, True),
        ("ddskel", 90, 0, False),
        ("ddskel", -40, 0, True),
    ],
)
def test_a_mounting_that_the_finder_does_not_support_is_warned_of(
    tmp_path, caplog, finder, tilt, roll, warned
):
    (tmp_path / "c.json").write_text(json.dumps({"height": 2.5, "tilt": tilt, "roll": roll}))
    with caplog.at_level(logging.WARNING):
        source(finder=finder, calibration=tmp_path / "c.json").check()
    assert (f"{finder} supports tilts" in caplog.text) == warned
